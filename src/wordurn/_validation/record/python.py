"""Writes values and functions as the lines of a script that rebuilds them."""

import base64
import builtins
import copy
import inspect
import io
import keyword
import re
import symtable
import sys
import sysconfig
import textwrap
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from wordurn._core.arrays import Array

_MOST_INLINE, _MOST_LISTED = 8, 1000  # values
_MOST_PACKED = 400_000  # characters, in all
_MOST_TO_PACK = 8 * _MOST_PACKED  # bytes of one array
_ALIASES = {"np": "numpy", "pd": "pandas", "pm": "pymc", "pt": "pytensor.tensor", "wu": "wordurn"}
_UNPACK = """def unpack(text):
    return np.load(io.BytesIO(zlib.decompress(base64.b64decode(text))))"""


class CannotWrite(Exception):
    """Names what has no form in a script."""


@dataclass
class Script:
    """Each method gives an expression, and adds to `blocks` what that needs.

    An array is listed if it is short, packed if it is not huge, and otherwise read from a file.
    """

    blocks: list[str] = field(default_factory=list)
    imports: set[str] = field(default_factory=set)
    files: dict[str, Callable[[Path], object]] = field(default_factory=dict)  # how to write each
    _meanings: dict[str, object] = field(default_factory=dict)  # of the names that are taken
    _arrays: list[tuple[Array, str]] = field(default_factory=list)
    _n_packed: int = 0

    def name(self, wish: str) -> str:
        """An identifier like this one that is still free."""
        name = re.sub(r"\W", "_", wish, flags=re.ASCII)[:40]
        name = name if name[:1].isalpha() else f"v{name}"
        reserved = {*_ALIASES, *keyword.kwlist, *vars(builtins), "unpack", "io", "zlib", "base64"}
        while name in self._meanings or name in reserved:
            name += "_"
        self._meanings[name] = object()
        return name

    def define(self, wish: str, expression: str) -> str:
        name = self.name(wish)
        self.blocks.append(f"{name} = {expression}")
        return name

    def file(self, wish: str, suffix: str, write: Callable[[Path], object]) -> str:
        name = f"{self.name(f'{wish}_file').removesuffix('_file')}{suffix}"
        self.files[name] = write
        return repr(name)

    def array(self, given: Any, wish: str = "") -> str:
        """`given` may be lazy, and is read only if it goes into the text."""
        if given.dtype.kind not in "biuf":
            raise CannotWrite("an array that is not of numbers")
        wish = wish or f"c{len(self._arrays) + 1}"
        if given.nbytes > _MOST_TO_PACK:
            return self._from_file(given, wish)
        values = np.array(given)
        if not values.ndim:
            return _number(values.item())
        for known, name in self._arrays:
            if known.dtype == values.dtype and np.array_equal(known, values):
                return name
        is_usual = values.dtype.name in ("int64", "float64", "bool") and values.size
        dtype = "" if is_usual else f", {values.dtype.name!r}"
        if values.size > _MOST_INLINE and (values == values.flat[0]).all():
            return f"np.full({values.shape}, {_number(values.flat[0].item())}{dtype})"
        if values.size > _MOST_LISTED:
            name = self._packed(values, wish)
        else:
            listed = ", ".join(map(_number, values.ravel().tolist()))
            shape = f".reshape({values.shape})" if values.ndim > 1 else ""
            if values.size <= _MOST_INLINE:
                return f"np.array([{listed}]{dtype}){shape}"
            lines = textwrap.indent(textwrap.fill(listed, 84, break_on_hyphens=False), "    ")
            name = self.define(wish, f"np.array([\n{lines}\n]{dtype}){shape}")
        self._arrays.append((values, name))
        return name

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A failure takes back whatever was added."""
        before = {name: copy.copy(value) for name, value in vars(self).items()}
        try:
            yield
        except Exception:
            vars(self).update(before)
            raise

    def _packed(self, values: Array, wish: str) -> str:
        np.save(buffer := io.BytesIO(), values)
        text = base64.b64encode(zlib.compress(buffer.getvalue())).decode()
        if self._n_packed + len(text) > _MOST_PACKED:
            return self._from_file(values, wish)
        if not self._n_packed:
            self.imports |= {"import base64", "import io", "import zlib"}
            self.blocks.append(_UNPACK)
        self._n_packed += len(text)
        return self.define(wish, f'unpack("{text}")')

    def _from_file(self, values: Any, wish: str) -> str:
        def write(path: Path) -> None:
            with path.open("wb") as file:
                np.save(file, np.asarray(values))

        return self.define(wish, f"np.load({self.file(wish, '.npy', write)})")

    def value(self, value: Any, wish: str = "") -> str:
        if isinstance(value, np.ndarray | np.generic):
            return self.array(value, wish)
        if type(value) is float:
            return _number(value)
        if value is None or type(value) in (bool, int, str, range):
            return repr(value)
        if type(value) is dict:
            items = (f"{self.value(key)}: {self.value(each)}" for key, each in value.items())
            return f"{{{', '.join(items)}}}"
        if isinstance(value, list | tuple):
            listed = ", ".join(map(self.value, value))
            return f"[{listed}]" if isinstance(value, list) else f"({listed}{',' if value else ''})"
        if type(value) is partial:
            self.imports.add("import functools")
            return self.call("functools.partial", value.func, *value.args, **value.keywords)
        if name := getattr(value, "__name__", None):
            self._bind(name, value)
            return str(name)
        raise CannotWrite(f"an object of the class {type(value).__name__}")

    def call(self, function: str, /, *arguments: object, **options: object) -> str:
        texts = [*map(self.value, arguments)]
        texts += [f"{name}={self.value(value, name)}" for name, value in options.items()]
        return f"{function}({', '.join(texts)})"

    def _bind(self, name: str, value: Any) -> None:
        """Give a name the meaning that it has in a function of the user's."""
        usual = sys.modules.get(_ALIASES[name]) if name in _ALIASES else value
        if self._meanings.get(name, usual) is not value or not name.isidentifier():
            raise CannotWrite(f"the name {name}")
        if name in self._meanings:
            return
        self._meanings[name] = value
        own = getattr(value, "__name__", "")
        if isinstance(value, ModuleType):
            self.imports.add(_import(own, name))
        elif _is_installed(module := getattr(value, "__module__", "")) and own:
            if getattr(sys.modules[module], own, None) is not value:
                raise CannotWrite(own)
            self.imports.add(f"from {module} {_import(own, name)}")
        elif isinstance(function := getattr(value, "py_func", value), FunctionType):
            self._write_function(name, function)
        elif own:
            raise CannotWrite(own)
        else:
            self.blocks.append(f"{name} = {self.value(value)}")

    def _write_function(self, name: str, function: FunctionType) -> None:
        try:
            source = textwrap.dedent(inspect.getsource(function)).rstrip()
            table = symtable.symtable(source, "", "exec")
        except (OSError, SyntaxError):
            raise CannotWrite(f"the source of {name}") from None
        own = function.__code__.co_name
        if not own.isidentifier() or own != function.__name__:
            raise CannotWrite(f"the source of {name}")
        enclosed = inspect.getclosurevars(function).nonlocals
        for used in dict.fromkeys(_global_names(table)):
            if used in enclosed or used in function.__globals__:
                meaning = {**function.__globals__, **enclosed}[used]
                # A program's own text, such as a path or a key, is not for a report.
                if isinstance(meaning, str) and used not in enclosed:
                    raise CannotWrite(f"the text {used}")
                self._bind(used, meaning)
            elif used not in vars(builtins):
                raise CannotWrite(f"the value of {used}")
        if own != name and self._meanings.setdefault(own, function) is not function:
            raise CannotWrite(f"the name {own}")
        self.blocks.append(source if own == name else f"{source}\n\n{name} = {own}")

    def text(self) -> str:
        body = "\n\n".join(self.blocks)
        used = (alias for alias in _ALIASES if re.search(rf"\b{alias}\.", body))
        imports = self.imports | {_import(_ALIASES[alias], alias) for alias in used}
        return "\n".join(sorted(imports, key=lambda line: (line[0] == "f", line))) + f"\n\n{body}\n"


def _import(name: str, alias: str) -> str:
    return f"import {name}" if name == alias else f"import {name} as {alias}"


def _number(value: float) -> str:
    return (
        repr(value)
        if np.isfinite(value)
        else str(value).replace("inf", "np.inf").replace("nan", "np.nan")
    )


def _is_installed(module: Any) -> bool:
    if module not in sys.modules or module == "__main__":
        return False
    file = getattr(sys.modules[module], "__file__", None)
    folders = (sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))
    is_ours = module.partition(".")[0] == "wordurn"
    return is_ours or not file or any(Path(file).is_relative_to(folder) for folder in folders)


def _global_names(table: symtable.SymbolTable) -> Iterator[str]:
    for symbol in table.get_symbols():
        if symbol.is_global() and symbol.is_referenced():
            yield symbol.get_name()
    for child in table.get_children():
        yield from _global_names(child)
