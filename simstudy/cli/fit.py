"""`simstudy fit`: robust regression on a data file."""

from typing import Annotated

from typer import Argument, Option

from simstudy._util.text import printable
from simstudy.cli.analysis import (
    Decimal,
    File,
    Json,
    Level,
    Na,
    Plot,
    Resamples,
    Seed,
    Separator,
    Sheet,
    check_plot,
    json_records,
    print_json,
    save_plot,
)


def fit(
    file: File,
    formula: Annotated[str, Argument(help='Such as "y ~ x1 + factor(group)".')],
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
    separator: Separator = None,
    decimal: Decimal = None,
    na: Na = None,
) -> None:
    """Fit a robust (MM) regression to a data file."""
    import numpy as np

    from simstudy.datafile import read_table
    from simstudy.robust import mm_regression
    from simstudy.robust.formula import converted_columns, label_columns, parse, required_columns
    from simstudy.robust.summary import COLUMNS

    check_plot(plot)
    parsed = parse(formula)
    table = read_table(
        file, required_columns(parsed), sheet=sheet, separator=separator, decimal=decimal, na=na
    )
    columns = required_columns(parsed, table.header)
    table.check_distinct(columns)
    frame = table.frame(columns, label_columns(parsed, columns), converted_columns(parsed))
    rng = np.random.default_rng(seed)
    found = mm_regression(
        formula, frame, breakdown=breakdown, efficiency=efficiency, starts=starts, rng=rng
    )
    summary = found.summary(method, interval=interval, level=level, resamples=resamples, rng=rng)
    summary.row_word = str(frame.index.name)
    if as_json:
        low = summary.downweighted
        print_json(
            response=found.model.response,
            rows=len(found.rows),
            left_out=frame.index.difference(found.rows, sort=False).tolist(),
            scale=found.scale,
            converged=found.converged,
            exact_fit=found.exact_fit,
            method=summary.method,
            level=level,
            coefficients=json_records(
                name=summary.names, **{k: getattr(summary, k) for k in COLUMNS}
            ),
            downweighted=json_records(
                **{summary.row_word: found.rows[low]},
                residual=found.residuals[low],
                weight=found.weights[low],
            ),
            flags=summary.flags,
            notes=[*table.notes, *found.model.notes],
        )
    else:
        print(*map(printable, table.notes), summary, sep="\n")
    if plot:
        save_plot(summary.plot(), plot)
