import os
from pathlib import Path

import pytest

# check_estimator skips its array API check without this, which SciPy reads on import.
os.environ["SCIPY_ARRAY_API"] = "1"


@pytest.fixture(scope="session")
def book_folder():
    """The folder with the book's data. Tests never download it."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SKLEARN_GAMLR_DATA") or default)
    if not (folder / "ames_design.npz").exists():
        stop = pytest.fail if os.environ.get("SKLEARN_GAMLR_REQUIRE_DATA") else pytest.skip
        stop(f"The book's data and model matrices are not in {folder}.")
    return folder


@pytest.fixture
def in_this_thread():
    import dask  # Here, so that nothing can import SciPy before the variable above is set.

    with dask.config.set(scheduler="synchronous"):
        yield
