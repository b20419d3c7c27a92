"""Boilerplate: lines that many documents repeat, such as a footer or a notice of copyright."""

from array import array
from collections.abc import Iterable, Iterator

import numpy as np

from wordurn._corpus.words import has_letter

# A shorter line repeats by chance, as the last word of a wrapped paragraph does.
_MIN_CHARACTERS = 10


def _lines(text: str) -> set[str]:
    """None in a text of one line: if that repeats, it is a duplicate."""
    if "\n" not in text:
        return set()
    lines = map(str.strip, text.split("\n"))
    return {line for line in lines if len(line) >= _MIN_CHARACTERS and has_letter(line)}


class LineCounter:
    """Counts the different documents that hold each line, by hashes and not by the lines."""

    def __init__(self) -> None:
        self._lines, self._owners = array("q"), array("q")
        self._n_documents = 0

    def watch(self, texts: Iterable[str]) -> Iterator[str]:
        for text in texts:
            self._n_documents += bool(text)
            if lines := _lines(text):
                self._lines.extend(map(hash, lines))
                self._owners.extend([hash(text)] * len(lines))
            yield text

    @property
    def threshold(self) -> int:
        """A fiftieth of the documents, and at least 5; or 3, if that is half of them."""
        return max(3, min(5, (self._n_documents + 1) // 2), -(-self._n_documents // 50))

    def repeated(self) -> dict[int, int]:
        """The hash of each line of boilerplate, commonest first, and its number of documents."""
        lines, owners = np.array(self._lines), np.array(self._owners)
        # Copies of one document count once, or all of its lines would be boilerplate.
        _, firsts = np.unique(lines * 31 + owners, return_index=True)
        hashes, counts = np.unique(lines[firsts], return_counts=True)
        common = np.flatnonzero(counts >= self.threshold)
        common = common[np.argsort(-counts[common])]
        return dict(zip(hashes[common].tolist(), counts[common].tolist(), strict=True))


def spell_out(repeated: dict[int, int], texts: Iterable[str]) -> dict[str, int]:
    """The lines behind the hashes, commonest first."""
    found: dict[str, int] = {}
    for text in texts:
        if len(found) == len(repeated):
            break
        found |= {line: repeated[hash(line)] for line in _lines(text) if hash(line) in repeated}
    return dict(sorted(found.items(), key=lambda item: (-item[1], item[0])))
