"""Read YAML as people mean it, and remember the line of every entry.

PyYAML follows YAML 1.1, where `1e-3` is text, `NO` is false and `010` is 8, and it lets a
repeated key win. Here scalars follow YAML 1.2's core schema, and the usual slips are errors.
"""

import re
from itertools import pairwise
from typing import Any, ClassVar, NoReturn

import yaml

from simstudy.errors import InputError

MAX_BYTES = 1_000_000
MAX_DEPTH = 40
MAX_VALUES = 500_000  # once aliases are expanded

Place = tuple[Any, ...]  # the keys and indices that lead to an entry

_INTEGER = re.compile(r"[-+]?[0-9]+(_[0-9]+)*")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_WORDS: dict[str, Any] = {
    **{"": None, "~": None, "null": None, "true": True, "false": False},
    **{".inf": float("inf"), "+.inf": float("inf"), "-.inf": -float("inf"), ".nan": float("nan")},
}
# The mappings whose keys are names, where `null` and `true` are words. Other keys are labels of
# levels or a user's data, and are read as values are. "*" stands for any key or index.
_NAMED = (
    ("factors",),
    ("exclude", "*"),
    ("extra", "*"),
    ("scenarios", "*"),
    ("generator",),
    ("methods",),
    ("methods", "*"),
    ("methods", "*", "only"),
    ("report",),
    ("report", "labels"),
    ("report", "null_scenario"),
)
_LISTS_OF_NAMES = (("report", "rows", "*"), ("report", "columns", "*"), ("estimands", "*"))
_PLAIN = "plain"
_TAGS = {_PLAIN, *(f"tag:yaml.org,2002:{kind}" for kind in ("str", "seq", "map"))}


def _fail(mark: Any, problem: str) -> NoReturn:
    raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


class _Loader(yaml.SafeLoader):
    """Composes nodes only, tagging every unquoted scalar as plain and measuring as it goes."""

    yaml_implicit_resolvers: ClassVar[Any] = {None: [(_PLAIN, re.compile(""))]}  # type: ignore[misc]

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self.depth = 0
        self.measures: dict[int, tuple[int, int]] = {}  # each finished node's size and height

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark, alias = self.peek_event().start_mark, self.check_event(yaml.AliasEvent)  # type: ignore[no-untyped-call]
        self.depth += 1
        if self.depth > MAX_DEPTH:
            _fail(mark, f"entries are nested more than {MAX_DEPTH} deep")
        node: Any = super().compose_node(parent, index)
        self.depth -= 1
        if id(node) not in self.measures:
            if alias:
                _fail(mark, "this alias refers to an entry that contains it")
            inner = node.value if isinstance(node, yaml.SequenceNode) else []
            if isinstance(node, yaml.MappingNode):
                inner = [value for _, value in node.value]
            sizes, heights = zip((1, 0), *(self.measures[id(n)] for n in inner), strict=True)
            self.measures[id(node)] = sum(sizes), max(heights) + 1
            if sum(sizes) > MAX_VALUES or max(heights) > MAX_DEPTH:
                _fail(mark, f"aliases expand past {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        return node


def read_yaml(content: bytes, name: str, place: Place = ()) -> tuple[Any, dict[Place, int]]:
    """The document, and the line of each of its entries.

    `place` is where the document goes in a config, if it is not the whole of one.
    """
    if len(content) > MAX_BYTES:
        raise InputError(f"{name} is over {MAX_BYTES:,} bytes, the limit for a config")
    lines: dict[Place, int] = {}
    try:
        node = yaml.compose(content, _Loader)
        return (None if node is None else _build(node, place, lines)), lines
    except yaml.reader.ReaderError as error:
        line = content[: error.position].count(b"\n") + 1
        raise InputError(f"{name}, line {line}: this is not UTF-8 text; save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = str(error.problem)
        if "'\\t'" in problem:
            problem = "YAML allows no tabs here; use spaces"
        elif "mapping values are not allowed" in problem or "expected ':'" in problem:
            line = error.context_mark.line + 1 if error.context_mark else line
            problem = (
                "this is not `key: value`. Check the indentation and the space after each colon, "
                "here and on the line above; put quotes round text that has a colon"
            )
        elif error.context and error.context_mark:
            problem += f" ({error.context}, from line {error.context_mark.line + 1})"
        raise InputError(f"{name}, line {line}: {problem}") from None


def _build(node: Any, place: Place, lines: dict[Place, int]) -> Any:
    lines.setdefault(place, node.start_mark.line + 1)
    if node.tag not in _TAGS:
        _fail(node.start_mark, f"the tag {node.tag} is not supported")
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, place, lines)
    if isinstance(node, yaml.SequenceNode):
        _check_commas(node.value)
        return [_build(item, (*place, i), lines) for i, item in enumerate(node.value)]
    return _word(node, place, _LISTS_OF_NAMES)


def _word(node: Any, place: Place, names: tuple[Place, ...]) -> Any:
    """A scalar's value, or its text if it is quoted or `place` is one that holds names."""
    if node.tag != _PLAIN:
        return node.value
    if node.value.lower() in ("null", "true", "false") and any(_fits(place, at) for at in names):
        return node.value
    return _scalar(node)


def _fits(place: Place, pattern: Place) -> bool:
    if len(place) != len(pattern):
        return False
    return all(wanted in ("*", part) for part, wanted in zip(place, pattern, strict=True))


def _scalar(node: Any) -> Any:
    text: str = node.value
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if len(text) < 400 and _INTEGER.fullmatch(text):
        return int(text)
    if match := _FLOAT.fullmatch(text):
        number = float(text)
        return int(number) if match[3] and number.is_integer() and abs(number) < 2**53 else number
    if re.fullmatch(r"[-+]?[0-9]+(,[0-9]+)+", text):
        meant = text.replace(",", "" if re.fullmatch(r".?[1-9]\d*(,\d{3})+", text) else ".", 9)
        _fail(node.start_mark, f"{text} is not a number. Did you mean {meant}?")
    if "\u2212" in text and _FLOAT.fullmatch(meant := text.replace("\u2212", "-")):
        _fail(node.start_mark, f"{text} has a typographic minus. Did you mean {meant}?")
    if text[0] in "\u2018\u201c\xa0" or text[-1] == "\xa0":
        _fail(node.start_mark, f"{text!a} has curly quotes or a no-break space; type plain ones")
    return text


def _check_commas(items: list[Any]) -> None:
    """`[1,000]` is two numbers to YAML, and so are `[1,500, 2,500]` and `[0,25, 0,9]`."""
    gaps = [b.start_mark.index - a.end_mark.index for a, b in pairwise(items)]
    for (a, b), gap in zip(pairwise(items), gaps, strict=True):
        if gap == 1 and a.tag == b.tag == _PLAIN and re.fullmatch(r"-?\d+", a.value + b.value):
            spaced = max(gaps) > 1
            thousands = len(b.value) == 3 and a.value != "0"
            if re.match(r"0\d", b.value) or (spaced and (thousands or a.value == "0")):
                meant = a.value + ("" if thousands else ".") + b.value
                _fail(
                    a.start_mark,
                    f"{a.value},{b.value} reads as two numbers. Did you mean {meant}? "
                    "If they are two, put a space after the comma.",
                )


def _mapping(node: Any, place: Place, lines: dict[Place, int]) -> dict[Any, Any]:
    own: dict[Any, Any] = {}
    seen: dict[Any, int] = {}
    merges: list[Any] = []
    for key_node, value_node in node.value:
        mark = key_node.start_mark
        if not isinstance(key_node, yaml.ScalarNode):
            _fail(mark, "a key must be a word or a number")
        key = _word(key_node, place, _NAMED)
        if key in seen:
            _fail(mark, f"{key} is given twice, on lines {seen[key]} and {mark.line + 1}")
        seen[key] = lines[(*place, key)] = mark.line + 1
        if key == "<<":
            merges = value_node.value if isinstance(value_node, yaml.SequenceNode) else [value_node]
        elif value_node.value == "" and ":" in key_node.value:
            meant = key_node.value.replace(":", ": ", 1)
            _fail(mark, f"`{key}` needs a space after the colon. Did you mean `{meant}`?")
        elif value_node.value == "" and node.flow_style and key_node.value.isdigit():
            _fail(mark, f"`,{key_node.value}` starts a new entry; write numbers without commas")
        else:
            own[key] = _build(value_node, (*place, key), lines)
    inherited: dict[Any, Any] = {}
    for merge in merges:
        if not isinstance(merge, yaml.MappingNode):
            _fail(merge.start_mark, "`<<` merges mappings only")
        found: dict[Place, int] = {}
        for key, value in _mapping(merge, place, found).items():
            inherited.setdefault(key, value)
        lines.update({at: line for at, line in found.items() if at not in lines})
    return inherited | own
