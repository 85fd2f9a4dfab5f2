"""The page's sentences: the findings, and a methods paragraph in ADEMP order."""

import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from simstudy._util.text import level_text
from simstudy.measures.registry import MEASURES, Z95
from simstudy.report import published
from simstudy.report.tables import POLICIES, named_level, number, replications_text, suitable_digits

if TYPE_CHECKING:
    from simstudy.report.results import Results


def _listed(items: Iterable[Any], most: int = 12) -> str:
    texts = [level_text(item) for item in items]
    if len(texts) > most:
        texts[most - 1 :] = [f"{len(texts) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(texts[:-1]), *texts[-1:])))


def _span(rows: pd.DataFrame, name: str) -> str:
    ends = rows.iloc[[int(rows[name].argmin()), int(rows[name].argmax())]].to_dict("records")
    low, high = (number(end[name], suitable_digits([end], name)) for end in ends)
    return low if low == high else f"{low} to {high}"


def findings(results: "Results") -> list[str]:
    summary, lines = results.summary(), list(results.caveats)
    keys = [key for key in (*results.study.factors, "estimand") if summary[key].nunique() > 1]
    for method in results.store.methods:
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
        names = results.measures
        for name in names if rows[names].notna().any(axis=None) else ("bias", "empirical_se"):
            if name != "coverage" and len(known := rows.dropna(subset=name)):
                parts.append(f"{MEASURES[name].title} {_span(known, name)}")
        for column, verb in (("failures", "failed"), ("flagged", "flagged")):
            if count := rows[column].sum():
                parts.append(f"{count:,} of {rows.replications.sum():,} estimates {verb}")
        lines.append(f"{method}: {'; '.join(parts) or 'no measure can be computed'}.")
    if (reference := results.layout.reference) and "coverage_difference" in (
        paired := results.compare()
    ):
        for other, rows in paired.groupby("method", sort=False):
            parts = []
            for name, what in (("coverage", "coverage"), ("width", "mean width"), ("mse", "MSE")):
                value, margin = rows[f"{name}_difference"], Z95 * rows[f"{name}_difference_mcse"]
                margin = margin.mask(value.abs() == math.inf, 0)
                if (value.abs() > 0).any():
                    parts.append(
                        f"{what} is higher in {(value > margin).sum()} "
                        f"and lower in {(value < -margin).sum()}"
                    )
            if parts:
                lines.append(
                    f"{other} against {reference}, paired, of {len(rows)} cells: "
                    f"{'; '.join(parts)}."
                )
    if results.study.published:
        lines += published.agreement(results.published(), results.study)
    return lines


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"({', '.join(f'{key} = {_value(item)}' for key, item in value.items())})"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value[:12]))}{', ...' * (len(value) > 12)}]"
    return level_text(value)


def _call(spec: Mapping[str, Any], description: str) -> str:
    options = {key: value for key, value in spec.items() if key != "use"}
    text = f"{spec['use']} {_value(options)}" if options else spec["use"]
    return f"{text}: {description.rstrip('.')}" if description else text


def methods_paragraph(results: "Results") -> dict[str, str]:
    """Aims, data, estimands, methods and performance measures (Morris, White and Crowther 2019)."""
    study, summary = results.study, results.summary()
    config, count = study.config, len(study.scenarios)
    methods = [
        f"{k}, by {_call(spec, study.descriptions.get(k, ''))}."
        for k, spec in config["methods"].items()
    ]
    factors = []
    for name, labels in study.factors.items():
        given = config["factors"][name]
        values = given if isinstance(given, dict) else {}
        texts = [f"{x} {_value(values[str(x)])}" if str(x) in values else x for x in labels]
        factors.append(f"{name} over {_listed(texts)}")
    design = (
        f" The study varies {'; '.join(factors)}, in {count:,} scenario{'s' * (count > 1)}."
        if factors
        else ""
    )
    target = config["replications"]
    stopping = ""
    if isinstance(target, dict):
        title = MEASURES[target["measure"]].title
        stopping = (
            f", run until the Monte Carlo standard error of {title} was at "
            f"most {target['mcse']:g} or the number reached {target['max']:,}"
        )
    levels = _listed(f"{100 * level:g}%" for level in summary["nominal"].unique())
    return {
        "Aims": config.get("aim")
        or f"To assess {_listed(summary['method'].unique())} by simulation.",
        "Data": "Data sets come from "
        f"{_call(config['generator'], study.descriptions.get('', ''))}.{design} "
        f"Each scenario has {replications_text(summary)} replications{stopping}, from seed "
        f"{config['seed']}, and every method sees the same data sets.",
        "Estimands": f"{_listed(summary['estimand'].unique())}.",
        "Methods": " ".join(methods) + f" Intervals and tests are at the {levels} level.",
        "Performance measures": "The table gives "
        f"{_listed(MEASURES[name].title for name in results.measures)}, "
        "with Monte Carlo standard errors. "
        f"{POLICIES[results.layout.failures] * bool(summary['failures'].any())}",
    }
