"""The command that finds the level of a factor at which a measure meets a target."""

import math
from typing import TYPE_CHECKING, Annotated

from typer import Option

from simstudy._util.text import level_text, printable
from simstudy.cli.studies import Config, Jobs, Out, Settings
from simstudy.errors import InputError, OptionError, RunError

if TYPE_CHECKING:
    import pandas as pd

_FLAGS = {
    "factor": "--for",
    "between": "--between",
    "target": "--target",
    "replications": "--replications",
}


def solve(
    config: Config,
    factor: Annotated[str, Option("--for", metavar="FACTOR", help="The factor to solve for.")],
    between: Annotated[
        tuple[float, float], Option(metavar="LOW HIGH", help="The range to search.")
    ],
    target: Annotated[str, Option(metavar="MEASURE=VALUE", help="Such as rejection=0.8.")],
    replications: Annotated[
        int | None,
        Option(help="For each row; four times as many halve the interval. [default: 24000]"),
    ] = None,
    whole: Annotated[
        bool | None,
        Option("--whole/--continuous", help="Whether the factor takes whole numbers only."),
    ] = None,
    out: Out = None,
    jobs: Jobs = None,
    settings: Settings = None,
) -> None:
    """Find the level of a factor, such as n, at which a measure meets a target."""
    from simstudy import api

    try:
        answer = api.solve(
            config,
            factor=factor,
            between=between,
            target=_target(target),
            out=out,
            replications=replications,
            whole=whole,
            jobs=jobs,
            overrides=settings or (),
        )
    except OptionError as error:
        raise OptionError(_FLAGS.get(error.option, error.option), error.problem) from None
    except KeyboardInterrupt:
        raise RunError("stopped. Finished work is stored: run the same command to go on.") from None
    print("\n".join(_lines(answer, factor, target)))


def _target(text: str) -> dict[str, float]:
    measure, _, value = text.partition("=")
    try:
        return {measure.strip(): float(value)}
    except ValueError:
        raise InputError(
            f"--target {text}: write it as MEASURE=VALUE, such as rejection=0.8"
        ) from None


def _lines(answer: "pd.DataFrame", factor: str, target: str) -> list[str]:
    names = [str(name) for name in answer]
    keys, whole = names[: names.index(factor)], answer.attrs["whole"]
    table = [[*keys, factor, "95% interval", "replications", "failures"]]
    if whole:
        table[0].append("use")
    notes = []
    for row in answer.to_dict("records"):
        labels = [printable(level_text(row[key])) for key in keys]
        estimate, interval, use = "-", "-", "-"
        if math.isfinite(row[factor]):
            digits = _digits(row["upper"] - row["lower"])
            estimate = f"{row[factor]:.{digits}f}"
            if math.isfinite(row["lower"]):
                interval = f"{row['lower']:.{digits}f} to {row['upper']:.{digits}f}"
            use = str(math.ceil(row[factor]))
        counts = f"{row['replications']:,}", f"{row['failures']:,}"
        table.append([*labels, estimate, interval, *counts])
        if whole:
            table[-1].append(use)
        if row["note"]:
            notes.append(f"{', '.join(labels)}: {row['note']}.")
    if whole and answer[factor].notna().any():
        notes.append(
            f"The curve through whole numbers meets {printable(target)} at the {factor} shown. "
            f"`use` rounds that up;\nround down if it is a smaller {factor} that does better."
        )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.rjust, cells, widths)) for cells in table] + notes


def _digits(width: float) -> int:
    """Enough decimals to show an interval's width to two figures, and at least one."""
    return max(1, 1 - math.floor(math.log10(width))) if width > 0 else 1
