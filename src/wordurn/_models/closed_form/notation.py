"""The two ways to write a derivation: plain text, and LaTeX."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from wordurn._core.text import printable

type Equation = tuple[str, str, str]  # a left side, a relation and a right side
type Section = tuple[str, list[Equation]]

_MOST_NUMBERS = 12
_SYMBOLS = {
    "∝": r"\propto ",
    "~": r"\sim ",
    "|": r"\mid ",
    "−": "-",
    "∏": r"\prod ",
    "Σ": r"\sum ",
    "½": r"\tfrac12 ",
    "ᵀ": r"^\top ",
    "Λ": r"\Lambda ",
    "…": r"\dots ",
    " ": r"\,",
}
_ESCAPES = {"\\": r"\backslash ", "^": r"\wedge ", "~": r"\sim ", " ": r"\ ", "<": "{<}"}


class Notation:
    """Plain text. Users' text must pass through `name`."""

    def __init__(self, digits: int) -> None:
        self.digits = digits

    def rougher(self) -> "Notation":
        return type(self)(min(self.digits, 7))

    def name(self, text: str) -> str:
        return printable(text)

    def symbols(self, template: str, *parts: str) -> str:
        return template.format(*parts)

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{exponent}"

    def number(self, value: float) -> str:
        return f"{value + 0.0:.{self.digits}g}"

    def numbers(self, values: ArrayLike) -> str:
        array = np.asarray(values)
        if not array.ndim:
            return self.number(float(array))
        if array.size <= _MOST_NUMBERS or len(array) < 4:
            return f"[{', '.join(map(self.numbers, array))}]"
        first, last = self.numbers(array[0]), self.numbers(array[-1])
        return self.symbols("[{}, …, {}]", first, last)

    def page(self, sections: Sequence[Section]) -> str:
        lines = []
        for title, own in sections:
            lines += [title, *(f"  {' '.join(filter(None, line))}" for line in own)]
        return "\n".join(lines)


class Latex(Notation):
    def name(self, text: str) -> str:
        def escaped(match: re.Match[str]) -> str:
            return _ESCAPES.get(match[0], f"\\{match[0]}")

        return r"\mathrm{" + re.sub(r"[\\{}$&#_%^~ <]", escaped, printable(text)) + "}"

    def symbols(self, template: str, *parts: str) -> str:
        template = "".join(_SYMBOLS.get(character, character) for character in template)
        return re.sub(r"\b(exp|log)\b", r"\\\1", template).format(*parts)

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{{{exponent}}}"

    def number(self, value: float) -> str:
        return re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", super().number(value))

    def numbers(self, values: ArrayLike) -> str:
        array = np.asarray(values)
        if array.ndim != 2 or array.size > _MOST_NUMBERS:
            return super().numbers(array)
        rows = r" \\ ".join(" & ".join(map(self.number, row)) for row in array.tolist())
        return rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}"

    def page(self, sections: Sequence[Section]) -> str:
        rows = []
        for title, own in sections:
            rows.append(rf"& \textbf{{{title}}}")
            rows += [rf"{left} & {self.symbols(relation)} {right}" for left, relation, right in own]
        return "$$\n\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}\n$$"


TEXT, LATEX = Notation(digits=10), Latex(digits=6)
