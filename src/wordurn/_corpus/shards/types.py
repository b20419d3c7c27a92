"""Each column of metadata gets one type for all parts, from the code that types a whole table.

Every part types its own values together with the same examples from all parts. If that changes
how the examples read, as 25/04/2001 changes 03/04/2001, its values join them and all begin again.
So no machine holds a whole column.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import pandas as pd

from wordurn._core.errors import warn
from wordurn._core.parallel import Cluster
from wordurn._corpus.metadata import storable, storable_column
from wordurn._corpus.readers.cells import column_from
from wordurn._corpus.readers.request import Request
from wordurn._corpus.shards.parts import PartFacts, RawPart, facts_of

type Examples = Mapping[str, list[Any]]

SHAPES, EXAMPLES = 1_000, 1_000  # of a column, to begin with

_DIGITS, _WORDS = re.compile(r"\d+"), re.compile(r"[^\W\d]{6,}")


def typed_parts(
    cluster: Cluster, raw: list[Any], facts: list[PartFacts], request: Request
) -> tuple[list[Any], list[str]]:
    """A future for each part with its metadata typed, and the notes on that."""
    names = list(dict.fromkeys(name for each in facts for name in each.types))
    untyped = [name for name in names if not _has_one_type(name, facts)]
    found = [cluster.submit(_examples_of, part, untyped) for part in raw]
    examples = cluster.reduce(_joined_examples, found).result()
    while True:  # A part whose values have joined a column's examples cannot change it again.
        typing = cluster.share(_Typing(request, facts[0], names, examples))
        typed = [cluster.submit(_Typing.apply, typing, part) for part in raw]
        said = [each for each in cluster.map(facts_of, zip(typed)) if each is not None]
        changers = {name: n for n, each in enumerate(said) for name in each.changed}
        if not changers:
            break
        more = {name: cluster.submit(_distinct_in, raw[n], name) for name, n in changers.items()}
        examples = examples | {name: examples[name] + own.result() for name, own in more.items()}
    for doubt in list(dict.fromkeys(doubt for each in said for doubt in each.doubts))[:10]:
        warn(f"Across the parts, {doubt}")
    return typed, list(dict.fromkeys(note for each in said for note in each.notes))[:10]


def _has_one_type(name: str, facts: list[PartFacts]) -> bool:
    kinds = {each.types.get(name, object) for each in facts}
    return len(kinds) == 1 and not pd.api.types.is_object_dtype(kinds.pop())


def _values(raw: RawPart, name: str) -> list[Any]:
    return raw.metadata[name].tolist() if name in raw.metadata else [None] * len(raw.metadata)


def _distinct(values: Iterable[Any]) -> dict[str, Any]:
    """By their spelling, since a list has no hash, and 1, 1.0 and True have the same."""
    return {repr(value): value for value in values}


def _distinct_in(raw: RawPart, name: str) -> list[Any]:
    return list(_distinct(_values(raw, name)).values())


def _varied(values: Iterable[Any]) -> list[Any]:
    """The first distinct values, and the first of each shape, such as 0/0/0, 0-0-0 or NA."""
    distinct, shapes = _distinct(values), dict[str, str]()
    for key in distinct:
        shapes.setdefault(_DIGITS.sub("0", _WORDS.sub("a", key[:40])), key)
        if len(shapes) == SHAPES:  # Numbers and dates have far fewer.
            break
    return [distinct[key] for key in dict.fromkeys([*islice(distinct, EXAMPLES), *shapes.values()])]


def _examples_of(raw: RawPart, names: list[str]) -> Examples:
    return {name: _varied(_values(raw, name)) for name in names}


def _joined_examples(*parts: Examples) -> Examples:
    return {name: _varied(chain(*(part[name] for part in parts))) for name in parts[0]}


@dataclass(frozen=True)
class _Typing:
    request: Request
    first: PartFacts  # It names the ids for all.
    names: list[str]
    examples: Examples

    def _column(self, request: Request, name: str, values: list[Any]) -> pd.Series:
        column = pd.Series(values, dtype=object)
        if name == self.first.index_name:
            return storable_column(column)
        return column_from(request, self.first.origin, name, column, self.first.id_name)

    def apply(self, raw: RawPart | None) -> RawPart | None:
        if raw is None:  # It was read again, and has changed. `Agreement.shard` says so.
            return None
        table, changed = raw.metadata.reindex(columns=self.names), []
        request, unheard = (replace(self.request, notes=[], doubts=[]) for _ in range(2))
        for name, examples in self.examples.items():
            column = self._column(request, name, examples + _values(raw, name))
            table[name] = column.array[len(examples) :]
            if not column.iloc[: len(examples)].equals(self._column(unheard, name, examples)):
                changed.append(name)
        facts = raw.facts._replace(notes=request.notes, doubts=request.doubts or [])
        return RawPart(raw.tokens, storable(table), facts._replace(changed=tuple(changed)))
