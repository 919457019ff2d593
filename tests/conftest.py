import os
from pathlib import Path

import matplotlib
import pytest

from thesis_lib.folders import cache

matplotlib.use("Agg")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests share the user's compiled kernels, but not the cache of downloads and fits."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUMBA_CACHE_DIR", os.environ.get("NUMBA_CACHE_DIR", str(cache() / "kernels")))
        patch.setenv("THESIS_LIB_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("THESIS_LIB_FITS", raising=False)
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of reference outputs and outside data, which is not part of the project."""
    if not (SHARED / "reference").is_dir():
        pytest.skip("the reference outputs of Mulan and CLUS are not in ../shared/reference")
    return SHARED


@pytest.fixture(scope="session")
def mirror():
    """The folder that stands in for the catalogue's downloads."""
    folder = os.environ.get("THESIS_LIB_MIRROR")
    if not folder or not Path(folder).is_dir():
        pytest.skip("THESIS_LIB_MIRROR does not name a folder with the catalogue's files")
    return Path(folder)
