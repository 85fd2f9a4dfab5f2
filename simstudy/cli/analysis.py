"""Commands that analyse a user's own data file."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from simstudy._util.text import printable
from simstudy.errors import InputError, suggest

File = Annotated[str, Argument(help="A CSV or Excel file, or a shipped data set's name.")]
Level = Annotated[float, Option(help="The confidence level.")]
Resamples = Annotated[int, Option(help="Bootstrap resamples.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw to a .png, .pdf or .svg file.")]
Sheet = Annotated[str | None, Option(help="A workbook's sheet. [default: the first]")]
Decimal = Annotated[
    str | None, Option(metavar=".|,", help="The decimal mark, where it is unclear.")
]


def fit(
    file: File,
    formula: Annotated[str, Argument(help='Such as "y ~ x1 + C(group)".')],
    method: Annotated[
        str, Option(metavar="frb|av|bootstrap", help="How to make the inference.")
    ] = "frb",
    interval: Annotated[str, Option(metavar="bca|basic|percentile|normal")] = "bca",
    level: Level = 0.95,
    resamples: Resamples = 1999,
    breakdown: float = 0.5,
    efficiency: float = 0.95,
    starts: Annotated[int, Option(help="Random starts of the search.")] = 500,
    seed: Seed = 0,
    as_json: Json = False,
    plot: Plot = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
) -> None:
    """Fit a robust (MM) regression to a data file."""
    import numpy as np
    import pandas as pd

    from simstudy.datafile import read_table
    from simstudy.robust import mm_regression
    from simstudy.robust.formula import removed, variables
    from simstudy.robust.summary import COLUMNS

    _check_plot(plot)
    table = read_table(file, variables(formula, []), sheet=sheet, decimal=decimal)
    named, response = variables(formula, table.header), variables(formula.partition("~")[0], [])
    unused = {name: table.texts(name)[0] for name in removed(formula)}
    named = {name: factor for name, factor in named.items() if name not in unused}
    labels = [
        k
        for k, factor in named.items()
        if k not in response and not table.is_numeric(k, wholly=factor)
    ]
    lines, columns = table.select(list(named), labels)
    for name in (k for k, factor in named.items() if factor and k not in labels):
        whole = columns[name].astype(int)  # so that the level is called 2, not 2.0
        columns[name] = whole if (whole == columns[name]).all() else columns[name]
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(columns | unused, index=pd.Index(lines, name="line"))
    found = mm_regression(
        formula, frame, breakdown=breakdown, efficiency=efficiency, starts=starts, rng=rng
    )
    summary = found.summary(method, interval=interval, level=level, resamples=resamples, rng=rng)
    summary.row_word = "line"
    if as_json:
        low = summary.downweighted
        _print_json(
            rows=len(lines),
            scale=found.scale,
            converged=found.converged,
            exact_fit=found.exact_fit,
            method=summary.method,
            level=level,
            coefficients=_records(name=summary.names, **{k: getattr(summary, k) for k in COLUMNS}),
            downweighted=_records(
                line=lines[low], residual=found.residuals[low], weight=found.weights[low]
            ),
            flags=summary.flags,
            notes=table.notes,
        )
    else:
        print(*map(printable, table.notes), summary, sep="\n")
    if plot:
        _save(summary.plot(), plot)


def boot(
    file: File,
    statistic: Annotated[
        str, Option(help="mean, median, correlation, ...; a wrong name lists them.")
    ],
    columns: Annotated[str, Option(metavar="A,B", help="For least_squares, the response last.")],
    by: Annotated[
        str | None,
        Option(
            metavar="GROUP", help="One result for each group; for mean_difference, its two samples."
        ),
    ] = None,
    scheme: Annotated[str | None, Option(help="[default: nonparametric]")] = None,
    interval: Annotated[
        str | None, Option(metavar="bca|basic|percentile|normal|studentized")
    ] = None,
    level: Level = 0.95,
    resamples: Resamples = 9999,
    strata: Annotated[str | None, Option(metavar="COLUMN", help="Resample within these.")] = None,
    clusters: Annotated[str | None, Option(metavar="COLUMN", help="Resample these whole.")] = None,
    q: Annotated[float | None, Option(help="For quantile.")] = None,
    trim: Annotated[float | None, Option(help="For trimmed_mean.")] = None,
    component: Annotated[int | None, Option(help="For loadings and eigenvalue_share.")] = None,
    block_length: Annotated[int | None, Option(help="For the block schemes.")] = None,
    m: Annotated[int | None, Option(help="For m_out_of_n and subsampling.")] = None,
    rate: Annotated[float | None, Option(help="For m_out_of_n and subsampling.")] = None,
    family: Annotated[str | None, Option(help="For the parametric scheme.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
    plot: Plot = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
) -> None:
    """Bootstrap a statistic of a data file's columns."""
    import numpy as np

    from simstudy.cli.groups import read_groups
    from simstudy.resampling import bootstrap
    from simstudy.resampling.statistics import STATISTICS

    _check_plot(plot)
    if (statistic := statistic.lower().replace("-", "_")) not in STATISTICS:
        raise InputError(f"there is no statistic {statistic!r}. {suggest(statistic, STATISTICS)}")
    given: dict[str, Any] = {"q": q, "trim": trim, "component": component, "m": m, "rate": rate}
    given |= {"block_length": block_length, "family": family}
    options = {k: v for k, v in given.items() if v is not None}
    design = {k: v for k, v in {"strata": strata, "clusters": clusters}.items() if v}
    groups, notes = read_groups(
        file, columns, by, design, statistic == "mean_difference", sheet, decimal
    )
    rng, results = np.random.default_rng(seed), {}
    for title, (data, own) in groups.items():
        try:
            results[title] = bootstrap(
                data, statistic, scheme=scheme, resamples=resamples, rng=rng, **options, **own
            )
        except InputError as error:
            raise InputError(f"{title}: {error}") from None
    if as_json:
        records = []
        for title, result in results.items():
            ends = result.interval(interval, level)
            values = {k: getattr(result, k) for k in ("estimate", "se", "se_mcse", "bias")}
            names = result.names if np.ndim(result.estimate) else [statistic]
            components = _records(name=names, **values, lower=ends[0], upper=ends[1])
            kind = (interval or result.default_interval).lower()
            records.append(
                {"of": title, "interval": kind, "components": components, "flags": ends.flags}
            )
        _print_json(
            statistic=statistic, level=level, resamples=resamples, results=records, notes=notes
        )
    else:
        texts = [
            f"{statistic} of {printable(k)}\n{v.describe(interval, level)}"
            for k, v in results.items()
        ]
        print(*map(printable, notes), "\n\n".join(texts), sep="\n")
    if plot:
        from simstudy.resampling.plot import plot_distributions

        histograms = {
            title: result.histograms(interval, level, statistic)
            for title, result in results.items()
        }
        _save(plot_distributions(histograms), plot)


def _records(**columns: Any) -> list[dict[str, Any]]:
    """JSON has no NaN or infinity, so those become null."""
    import numpy as np

    rows = zip(*(np.ravel(column).tolist() for column in columns.values()), strict=True)
    return [
        {
            k: None if isinstance(v, float) and not math.isfinite(v) else v
            for k, v in zip(columns, row, strict=True)
        }
        for row in rows
    ]


def _print_json(**content: Any) -> None:
    print(json.dumps(content, indent=1))


def _check_plot(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--plot {path}: the file's name must end in .png, .pdf or .svg")


def _save(figure: Any, path: Path) -> None:
    from simstudy._util.plotting import render

    try:
        path.write_bytes(render(figure, path.suffix[1:].lower()))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
