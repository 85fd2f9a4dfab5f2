"""The order of a factor's levels."""

import unicodedata
from collections.abc import Iterable

_MARKS = "\t _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"  # in the order of Unicode's default collation
_LETTERS = str.maketrans({"ø": "o\u0338", "ł": "l\u0338", "đ": "d\u0338", "æ": "ae", "œ": "oe"})


def collated(texts: Iterable[str]) -> tuple[str, ...]:
    """Sort as R does in an English locale: by letter, then by accent, then lower case first."""

    def key(text: str) -> tuple[list[int], str, str]:
        folded = unicodedata.normalize("NFKD", text.casefold()).translate(_LETTERS)
        letters = [_rank(c) for c in folded if not unicodedata.combining(c)]
        return letters, folded, text.swapcase()

    return tuple(sorted(texts, key=key))


def _rank(character: str) -> int:
    if character in _MARKS:
        return _MARKS.index(character)
    return ord(character) + 1000 if character.isalnum() else len(_MARKS)
