"""Learn a file's functions and dependencies in a short-lived R, which may crash harmlessly."""

import inspect
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from simstudy.errors import InputError, suggest
from simstudy.study.worker.r.installation import require
from simstudy.study.worker.r.use import SCRIPTS, top_level_seed

_DEFAULTS = {"": inspect.Parameter.empty, "TRUE": True, "FALSE": False, "NULL": None}


class _Formal(inspect.Parameter):
    """A parameter whose name Python would refuse, such as `conf.level` or `lambda`."""

    def __init__(self, name: str, default: object) -> None:
        super().__init__("formal", self.POSITIONAL_OR_KEYWORD, default=default)
        self._name = name


@dataclass
class Description:
    """What a file holds, together with the files that it sources."""

    functions: dict[str, dict[str, str]] = field(default_factory=dict)  # defaults, by formal
    code: dict[Path, str] = field(default_factory=dict)  # without comments or layout
    texts: set[str] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)

    def signature(self, name: str) -> inspect.Signature:
        """A function's formals, and `rng`, from which R's generator is seeded."""
        formals = self.functions[name]
        parameters: list[inspect.Parameter] = [
            _Formal(formal, _DEFAULTS.get(default, default))
            for formal, default in formals.items()
            if formal not in ("...", "rng")
        ]
        parameters.append(inspect.Parameter("rng", inspect.Parameter.KEYWORD_ONLY, default=None))
        if "..." in formals:
            parameters.append(inspect.Parameter("_dots", inspect.Parameter.VAR_KEYWORD))
        # In R, a formal without a default may follow one that has it.
        return inspect.Signature(parameters, __validate_parameters__=False)


def describe(file: str, folder: Path, seed: int) -> Description:
    """Run a file, named from the config's folder. Raises `InputError` if that fails."""
    if not (folder / file).is_file():
        nearby = suggest(file, [path.name for path in folder.glob("*.[Rr]")])
        raise InputError(f"there is no file {file} beside the config. {nearby}")
    command = [require(), SCRIPTS / "describe.R", SCRIPTS / "load.R", (folder / file).resolve()]
    with tempfile.TemporaryDirectory() as scratch:
        (answer := Path(scratch, "answer")).touch()
        done = subprocess.run(
            [*map(str, command), str(top_level_seed(seed)), str(answer)],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        facts = [
            [bytes.fromhex(word).decode(errors="replace") for word in line.split(",")]
            for line in answer.read_text("ascii").splitlines()
        ]
    problem = [texts[0] for kind, *texts in facts if kind == "problem"]
    if ["end"] not in facts:
        problem = [f"R ended with status {done.returncode}", done.stderr[-2000:]]
    if problem:
        raise InputError("\n".join([f"running {file} failed:", *problem]).rstrip())
    found = Description()
    for kind, *texts in facts:
        if kind == "function":
            found.functions[texts[0]] = dict(zip(texts[1::2], texts[2::2], strict=True))
        elif kind == "code":
            found.code[Path(texts[0])] = texts[1]
        elif kind == "text":
            found.texts.update(texts)
        elif kind == "package":
            found.packages.update(texts)
    return found
