"""Where the package finds what it ships, and where it keeps what it can rebuild."""

import os
from pathlib import Path
from typing import Literal

import platformdirs

PACKAGE = Path(__file__).resolve().parent


def bundled(name: Literal["data", "figures", "notebooks"]) -> Path:
    """A shipped folder, to be read only: inside a wheel, or beside the package in a checkout."""
    in_wheel = PACKAGE / "bundled" / name
    return in_wheel if in_wheel.is_dir() else PACKAGE.parent / name


def cache() -> Path:
    """The folder for downloads, kernels and fits: ``THESIS_LIB_CACHE``, or the user's cache."""
    return Path(os.environ.get("THESIS_LIB_CACHE") or platformdirs.user_cache_path("thesis_lib"))


def fit_cache() -> Path:
    """The folder for finished fits. ``THESIS_LIB_FITS`` moves it and leaves the downloads."""
    return Path(os.environ.get("THESIS_LIB_FITS") or cache() / "fits")
