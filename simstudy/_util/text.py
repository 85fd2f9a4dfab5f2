"""Users' labels and messages as text."""

from collections.abc import Iterable, Mapping, Sequence


def printable(text: str) -> str:
    """One line, with control characters spelt out: a terminal would obey them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)


def level_text(level: object) -> str:
    """A factor's level as a config would spell it."""
    if isinstance(level, float):
        return repr(float(level)).removesuffix(".0")
    return str(level).lower() if isinstance(level, bool) else str(level)


def scenario_text(levels: Mapping[str, object]) -> str:
    """A scenario as `simstudy replay --scenario` takes it."""
    return ",".join(f"{name}={level_text(level)}" for name, level in levels.items())


def number_table(names: Sequence[str], columns: Mapping[str, Iterable[float | str]]) -> str:
    """Aligned columns of numbers, a row for each name."""
    texts = [["", *map(printable, names)]]
    for head, values in columns.items():
        texts.append([head, *(v if isinstance(v, str) else f"{v:z.6g}" for v in values)])
    widths = [max(map(len, column)) for column in texts]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
        for row in zip(*texts, strict=True)
    )
