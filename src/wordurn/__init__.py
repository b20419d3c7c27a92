"""Bayesian text models that prove their answers.

The public names are listed in ``__init__.pyi`` and loaded on first use.
"""

import importlib.util

import lazy_loader

__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
if not importlib.util.find_spec("sklearn"):  # `help` and `import *` load every listed name.
    __all__.remove("sklearn")
__dir__ = __all__.copy
