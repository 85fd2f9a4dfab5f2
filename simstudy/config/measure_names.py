"""Check the measures that a config names. Metrics are known only once its functions have run."""

from collections.abc import Iterable

from simstudy.config.layout import FIGURES
from simstudy.config.schema import Config, Precision
from simstudy.config.yamlfile import Place
from simstudy.errors import suggest
from simstudy.measures.registry import measure_names


def named_measures(config: Config) -> list[tuple[Place, str]]:
    """List each measure that a config names, with its place."""
    layout = config.report
    named: list[tuple[Place, str]] = [
        (("report", "measures", index), name) for index, name in enumerate(layout.measures or ())
    ]
    for index, name in enumerate(layout.figures or ()):
        if name not in FIGURES:
            named.append((("report", "figures", index), name))
    if isinstance(config.replications, Precision):
        named.append((("replications", "measure"), config.replications.measure))
    return named


def check_measures(config: Config, metric_names: Iterable[str]) -> tuple[Place, str] | None:
    """Find the first measure or figure that a config names and that its study does not have.

    Parameters
    ----------
    config : Config
        The config.
    metric_names : iterable of str
        The metrics that any scenario and method has given, without the prefix `metric_`.

    Returns
    -------
    tuple or None
        The place and the problem, as `Origin.error` takes them, or None if all is well.
    """
    known = measure_names(sorted(metric_names))
    for place, name in named_measures(config):
        if name not in known:
            choices = [*FIGURES, *known] if "figures" in place else known
            return place, f"{name!r} is unknown. {suggest(name, choices)}"
    return None


def may_have_metrics(config: Config) -> bool:
    """Tell whether any function of the study is the user's own. No built-in gives metrics."""
    uses = [spec.use for spec in (config.generator, *config.methods.values())]
    is_scored = config.score is not None
    return is_scored or any(not isinstance(use, str) or ":" in use for use in uses)
