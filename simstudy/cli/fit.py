"""`simstudy fit`: robust regression on a data file."""

from typing import Annotated

from typer import Argument, Option

from simstudy._util.text import printable
from simstudy.cli.analysis import (
    Decimal,
    File,
    Json,
    Level,
    Plot,
    Resamples,
    Seed,
    Sheet,
    check_plot,
    json_records,
    print_json,
    save_plot,
)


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

    check_plot(plot)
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
        print_json(
            rows=len(lines),
            scale=found.scale,
            converged=found.converged,
            exact_fit=found.exact_fit,
            method=summary.method,
            level=level,
            coefficients=json_records(
                name=summary.names, **{k: getattr(summary, k) for k in COLUMNS}
            ),
            downweighted=json_records(
                line=lines[low], residual=found.residuals[low], weight=found.weights[low]
            ),
            flags=summary.flags,
            notes=table.notes,
        )
    else:
        print(*map(printable, table.notes), summary, sep="\n")
    if plot:
        save_plot(summary.plot(), plot)
