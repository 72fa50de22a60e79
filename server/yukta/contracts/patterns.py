"""Lists of names in which one that ends in `*` stands for all that begin with the rest."""

from collections.abc import Iterable, Iterator

ANY = "*"


def is_pattern(name: str) -> bool:
    return name.endswith(ANY)


class Patterns(frozenset[str]):
    """It iterates over what was written, and contains what that matches."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._lengths = sorted({len(name) - 1 for name in self if is_pattern(name)}, reverse=True)
        self.are_exact = not self._lengths

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or (isinstance(name, str) and self.closest(name) is not None)

    def closest(self, name: str) -> str | None:
        return next(self.matching(name), None)

    def matching(self, name: str) -> Iterator[str]:
        """The most specific first."""
        has = super().__contains__
        if has(name):
            yield name
        yield from filter(has, (name[:length] + ANY for length in self._lengths if length <= len(name)))

    def overlaps(self, others: "Patterns") -> bool:
        return any(name in others for name in self) or any(name in self for name in others)
