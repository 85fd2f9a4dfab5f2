"""Users' labels and messages as text."""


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


def scenario_text(levels: "dict[str, bool | int | float | str]") -> str:
    """A scenario as `simstudy replay --scenario` takes it."""
    return ",".join(f"{name}={level_text(level)}" for name, level in levels.items())
