"""The page's sentences: the findings, and a methods paragraph in ADEMP order."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from simstudy._util.text import level_text
from simstudy.measures.curves import grid_of
from simstudy.measures.registry import Z95, definition
from simstudy.measures.summary import measures_in
from simstudy.report.cells import rounded
from simstudy.report.overview import Overview
from simstudy.report.tables import (
    POLICIES,
    named_level,
    off_size,
    replications_text,
    suitable_digits,
)


def _listed(items: Iterable[Any], most: int = 12) -> str:
    texts = [level_text(item) for item in items]
    if len(texts) > most:
        texts[most - 1 :] = [f"{len(texts) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(texts[:-1]), *texts[-1:])))


def _span(rows: pd.DataFrame, name: str) -> str:
    ends = rows.iloc[[int(rows[name].argmin()), int(rows[name].argmax())]].to_dict("records")
    low, high = (rounded(end[name], suitable_digits([end], name)).text for end in ends)
    return low if low == high else f"{low} to {high}"


def _size_and_power(rows: pd.DataFrame) -> list[str]:
    parts = []
    for level, at_level in rows.groupby("nominal", sort=False):
        null, other = at_level[at_level["is_null"]], at_level[~at_level["is_null"]]
        found = []
        if len(null):
            verdict = "within Monte Carlo error of \u03b1"
            if off := sum(map(off_size, null.to_dict("records"))):
                verdict = f"beyond Monte Carlo error of \u03b1 in {off} of {len(null)} cells"
            found.append(f"size {_span(null, 'rejection')} ({verdict})")
        if len(other):
            found.append(f"power {_span(other, 'rejection')}")
        parts.append(f"at \u03b1 = {1 - float(str(level)):.6g}, {_listed(found)}")
    return parts


def findings(overview: Overview) -> list[str]:
    """Say how each method did, in a sentence for each."""
    summary, lines = overview.summary, []
    keys = [key for key in (*overview.factors, "estimand") if summary[key].nunique() > 1]
    for method in overview.methods:
        rows, parts = summary[summary["method"] == method], []
        if len(covered := rows.dropna(subset="coverage")):
            low, high = (
                (covered.coverage_upper < covered.nominal),
                (covered.coverage_lower > covered.nominal),
            )
            verdicts = [
                f"{w} nominal in {c.sum()} of {len(c)} cells"
                for w, c in (("below", low), ("above", high))
                if c.any()
            ]
            parts.append(
                f"covers {_span(covered, 'coverage')}, "
                f"{_listed(verdicts) or 'within Monte Carlo error of nominal'}"
            )
            if low.any() and keys:
                worst = covered.iloc[int((covered.coverage - covered.nominal).argmin())]
                parts[-1] += f" (lowest at {', '.join(named_level(k, worst[k]) for k in keys)})"
        names = list(overview.measures)
        for name in names if rows[names].notna().any(axis=None) else ("bias", "empirical_se"):
            if name == "rejection" and "is_null" in rows:
                parts += _size_and_power(rows.dropna(subset=name))
            elif name != "coverage" and len(known := rows.dropna(subset=name)):
                parts.append(f"{definition(name).title} {_span(known, name)}")
        for column, verb in (("failures", "failed"), ("flagged", "flagged")):
            if count := rows[column].sum():
                parts.append(f"{count:,} of {rows.replications.sum():,} estimates {verb}")
        lines.append(f"{method}: {'; '.join(parts) or 'no measure can be computed'}.")
    return lines


def paired_findings(compared: pd.DataFrame) -> list[str]:
    """Say how each method differs from the reference, given their paired comparison."""
    lines = []
    for (other, reference), rows in compared.groupby(["method", "reference"], sort=False):
        parts = []
        differences = [name for name in measures_in(rows) if name.endswith("_difference")]
        for name in (difference.removesuffix("_difference") for difference in differences):
            value, margin = rows[f"{name}_difference"], Z95 * rows[f"{name}_difference_mcse"]
            margin = margin.mask(value.abs() == math.inf, 0)
            if (value.abs() > 0).any():
                parts.append(
                    f"{definition(name).title} is higher in {(value > margin).sum()} "
                    f"and lower in {(value < -margin).sum()}"
                )
        if parts:
            lines.append(
                f"{other} against {reference}, paired, of {len(rows)} cells: {'; '.join(parts)}."
            )
    return lines


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"({', '.join(f'{key} = {_value(item)}' for key, item in value.items())})"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value[:12]))}{', ...' * (len(value) > 12)}]"
    return level_text(value)


def _call(spec: Mapping[str, Any], description: str) -> str:
    options = {key: value for key, value in spec.items() if key not in ("use", "repeatable")}
    text = f"{spec['use']} {_value(options)}" if options else spec["use"]
    return f"{text}: {description.rstrip('.')}" if description else text


def methods_paragraph(
    overview: Overview, config: Mapping[str, Any], descriptions: Mapping[str, str]
) -> dict[str, str]:
    """Aims, data, estimands, methods and performance measures (Morris, White and Crowther 2019)."""
    summary, count = overview.summary, overview.scenario_count
    methods = [
        f"{k}, by {_call(spec, descriptions.get(k, ''))}." for k, spec in config["methods"].items()
    ]
    factors = []
    if together := list(overview.together):
        combinations = summary[together].drop_duplicates().to_numpy(object).tolist()
        listed = _listed(f"({', '.join(map(level_text, levels))})" for levels in combinations)
        factors.append(f"({', '.join(together)}) together over {listed}")
    for name, labels in overview.factors.items():
        if name in together:
            continue
        given = config.get("factors", {}).get(name)
        values = given if isinstance(given, dict) else {}
        texts = [f"{x} {_value(values[str(x)])}" if str(x) in values else x for x in labels]
        factors.append(f"{name} over {_listed(texts)}")
    design = (
        f" The study varies {'; '.join(factors)}, in {count:,} scenario{'s' * (count > 1)}."
        if factors
        else ""
    )
    if setup := config.get("setup"):
        design += f" Each scenario is prepared once, by {_call(setup, '')}."
    if score := config.get("score"):
        methods.append(f"Results are scored by {_call(score, '')}.")
    estimands = f"{_listed(summary['estimand'].unique())}."
    if (grid := grid_of(summary["estimand"].unique())) is not None:
        estimands = f"A curve, at {len(grid)} points from {grid.min():g} to {grid.max():g}."
    elif estimands == "theta." and summary[["empirical_se", "bias", "width"]].isna().all(axis=None):
        estimands = "None: the methods give no estimates."
    target = config["replications"]
    stopping = ""
    if isinstance(target, dict):
        title = definition(target["measure"]).title
        stopping = (
            f", run until the Monte Carlo standard error of {title} was at "
            f"most {target['mcse']:g} or the number reached {target['max']:,}"
        )
    pairing = ", and every method sees the same data sets"
    if config["generator"].get("repeatable") is False:
        pairing = ""
    levels = _listed(f"{100 * level:g}%" for level in summary["nominal"].unique())
    return {
        "Aims": config.get("aim")
        or f"To assess {_listed(summary['method'].unique())} by simulation.",
        "Data": "Data sets come from "
        f"{_call(config['generator'], descriptions.get('', ''))}.{design} "
        f"Each scenario has {replications_text(summary)} replications{stopping}, from seed "
        f"{config['seed']}{pairing}.",
        "Estimands": estimands,
        "Methods": " ".join(methods) + f" Intervals and tests are at the {levels} level.",
        "Performance measures": "The table gives "
        f"{_listed(definition(name).title for name in overview.measures)}, "
        "with Monte Carlo standard errors. "
        f"{POLICIES[overview.failures] * bool(summary['failures'].any())}",
    }
