import pytest

from consensac.cli import main


@pytest.fixture
def command(capsys):
    """Run `consensac` in this process, and give its exit status and all that it printed."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return ending.value.code, "".join(capsys.readouterr())

    return run
