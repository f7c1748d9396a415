import pytest

from consensac.errors import InputError
from consensac.io.output import whole_file


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_replacing_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "out.csv", tmp_path / "link.csv"
    path.touch(0o600)
    link.symlink_to(path)
    with whole_file(link) as temporary:
        temporary.write_text("new")
    assert link.is_symlink() and path.read_text() == "new" and path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_safe_under_any_name(link, tmp_path):
    source, alias = tmp_path / "in.csv", tmp_path / "alias.csv"
    source.touch()
    getattr(alias, link)(source)
    with pytest.raises(InputError, match="will not write over the input"), whole_file(alias, [source]):
        pass


@pytest.mark.parametrize(("name", "cause"), [("missing/out.csv", "no folder"), (".", "not a file")])
def test_impossible_outputs_are_named(name, cause, tmp_path):
    with pytest.raises(InputError, match=cause), whole_file(tmp_path / name):
        pass
