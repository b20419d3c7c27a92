"""The installed version."""

from functools import cache
from importlib.metadata import version
from platform import python_version

__version__ = version("wordurn")


@cache
def software() -> str:
    """With the seed, these decide a run's draws."""
    others = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "Numba"))
    return f"wordurn {__version__} (Python {python_version()}, {others})"
