"""Libraries that a plain install leaves out."""

import importlib
from types import ModuleType

from wordurn._core.errors import InputError


def require_extra(module: str, extra: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(f"{purpose} need an extra: pip install 'wordurn[{extra}]'.") from None
