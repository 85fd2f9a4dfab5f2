"""Keep credentials, and the paths of the user's machine, out of what is written."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

MASK = "***"
_PASSWORD = r"pass(?:word|wd|phrase)|pwd|secret|(?:api|access|private|secret)[_-]?key|credentials?"
_SECRET_NAME = re.compile(rf"(?:.*[_.-])?(?:{_PASSWORD})|.*password", re.IGNORECASE)
_TOKEN_NAME = re.compile(r"(?:.*[_.-])?token", re.IGNORECASE)
_SHORTEST_TOKEN = 12  # `token: word` is more likely a statistical option than a credential
_IN_TEXT = re.compile(
    rf"""(
        ://[^\s/:@]*:(?=\S*@)                         # the user of a URL
      | (?<![a-z])(?:{_PASSWORD}|password|token)['"]?\s*=\s*['"]?  # a setting
      | (?:{_PASSWORD})['"]?:\ ['"]?                  # an entry of a mapping
      | \bBearer\ (?=\S{{{_SHORTEST_TOKEN}}})
    )((?<=:)\S*(?=@)|[^\s;&,'"}}]+)""",
    re.IGNORECASE | re.VERBOSE,
)
_ABSOLUTE = re.compile(
    r"""(?<![^\s'"=(\[,])(?:\w+:///?(?=/))?(?:/|[A-Za-z]:\\+)(?:[^\s/\\'"]+[/\\]+)+"""
)


def redacted_text(text: str, folder: Path | None = None, secrets: Collection[str] = ()) -> str:
    """A text with its credentials masked and its absolute paths shortened.

    Paths inside `folder` become relative to it, and other paths keep only their last name.
    `secrets` are masked wherever they appear.
    """
    for secret in secrets:
        text = text.replace(secret, MASK)
    text = _IN_TEXT.sub(rf"\1{MASK}", text)
    if "/" not in text and "\\" not in text:
        return text
    for place, short in ((folder, ""), (Path.home(), f"~{os.sep}")):
        if place is not None and place.parent != place:
            start = re.escape(f"{place}{os.sep}")
            text = re.sub(rf"(?<![\w.~-]){start}", short.replace("\\", r"\\"), text)
            text = re.sub(rf"(?<![\w.~-]){re.escape(str(place))}(?![\w.-])", short[:1] or ".", text)
    return _ABSOLUTE.sub(".../", text)


def _is_secret(name: object, value: Any) -> bool:
    if isinstance(value, bool) or not isinstance(value, str | int):
        return False
    if _TOKEN_NAME.fullmatch(str(name)):
        return len(str(value)) >= _SHORTEST_TOKEN
    return bool(_SECRET_NAME.fullmatch(str(name)))


def redacted(value: Any, folder: Path | None = None, name: object = "") -> Any:
    """The same for every text in plain data. The value of a key such as `password` is masked."""
    if isinstance(value, Mapping):
        return {redacted(k, folder): redacted(item, folder, k) for k, item in value.items()}
    if isinstance(value, list):
        return [redacted(item, folder, name) for item in value]
    if _is_secret(name, value):
        return MASK
    return redacted_text(value, folder) if isinstance(value, str) else value


def secrets_in(value: Any, name: object = "") -> Iterator[str]:
    """The credentials in plain data, which an error's message might quote out of context."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from secrets_in(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item, name)
    elif _is_secret(name, value):
        yield str(value)
    elif isinstance(value, str):
        yield from (match[2] for match in _IN_TEXT.finditer(value))
