"""`simstudy boot`: the bootstrap of a data file's columns."""

from functools import partial
from typing import Annotated, Any

from typer import Option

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
from simstudy.errors import InputError, suggest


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
    fixed: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Hold a parameter of the family; loc=free fits loc."),
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
    plot: Plot = None,
    sheet: Sheet = None,
    separator: Separator = None,
    decimal: Decimal = None,
    na: Na = None,
) -> None:
    """Bootstrap a statistic of a data file's columns."""
    import numpy as np

    from simstudy.cli.groups import read_groups
    from simstudy.datafile import read_table
    from simstudy.resampling import bootstrap
    from simstudy.resampling.statistics import STATISTICS

    check_plot(plot)
    if (statistic := statistic.lower().replace("-", "_")) not in STATISTICS:
        raise InputError(f"there is no statistic {statistic!r}. {suggest(statistic, STATISTICS)}")
    given: dict[str, Any] = {"q": q, "trim": trim, "component": component, "m": m, "rate": rate}
    given |= {"block_length": block_length, "family": family, "fixed": _parse_fixed(fixed)}
    options = {k: v for k, v in given.items() if v is not None}
    design = {k: v for k, v in {"strata": strata, "clusters": clusters}.items() if v}
    read = partial(read_table, file, sheet=sheet, separator=separator, decimal=decimal, na=na)
    groups, notes = read_groups(read, columns, by, design, statistic == "mean_difference")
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
            components = json_records(name=names, **values, lower=ends[0], upper=ends[1])
            kind = (interval or result.default_interval).lower()
            record: dict[str, object] = {"of": title, "interval": kind, "components": components}
            record |= {"flags": ends.flags, "dropped": result.dropped}
            if result.fitted:
                record["fitted"] = [
                    {name: np.asarray(value).tolist() for name, value in law.items()}
                    for law in result.fitted
                ]
            if kind == "studentized":
                record["error_source"] = result.error_source
            records.append(record)
        print_json(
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
        save_plot(plot_distributions(histograms), plot)


def _parse_fixed(words: list[str] | None) -> dict[str, float | None] | None:
    """`--fixed` may be repeated, and each may hold several settings with commas between."""
    if not words:
        return None
    fixed: dict[str, float | None] = {}
    for setting in ",".join(words).split(","):
        name, _, value = (part.strip() for part in setting.partition("="))
        if name in fixed:
            raise InputError(f"--fixed names {name} twice")
        try:
            fixed[name] = None if value.lower() == "free" else float(value)
        except ValueError:
            raise InputError(
                f"--fixed takes NAME=NUMBER or NAME=free, as in loc=0; not {setting!r}"
            ) from None
    return fixed
