from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which a plain clone does not have."""
    if not DATA.is_dir():
        pytest.skip("the public data sets are not beside this clone")
    return DATA


def pytest_generate_tests(metafunc):
    """A test that takes `model_case` runs for every built-in model."""
    if "model_case" in metafunc.fixturenames:
        from model_cases import BY_NAME

        metafunc.parametrize("model_case", BY_NAME.values(), ids=BY_NAME.keys())
