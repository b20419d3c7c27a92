"""A dict that cannot change. Unlike a mapping proxy, it can be pickled and written as JSON."""

from typing import NoReturn


class FrozenDict[K, V](dict[K, V]):
    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("A model does not change. Make a new one with the values that you want.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[dict[K, V]]]:
        return type(self), (dict(self),)
