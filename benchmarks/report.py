"""Summarising large stores. Their rows are written directly, in parts as a run leaves them."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import heading, process, row
from simstudy.store.folder import locked
from simstudy.store.manifest import Entry, Scenario, Study
from simstudy.store.rows import VALUES, Details, Label, Rows
from simstudy.store.writer import Writer

SUMMARY = (
    "import simstudy, sys; assert simstudy.load(sys.argv[1]).summary().replications.sum() == %d"
)
FRAME = """
import numpy as np, pandas as pd, simstudy
i, e = np.arange(1_000_000), np.random.default_rng(0).normal(size=1_000_000)
columns = dict(k=i % 100, method=i // 100 % 4, truth=0.0, estimate=e, lower=e - 2, upper=e + 2)
simstudy.summarize(pd.DataFrame(columns))
"""


def fill(folder: Path, scenarios: int, methods: int, replications: int) -> None:
    rng = np.random.default_rng(0)
    with locked(folder):
        writer = Writer(folder, print)
        views = []
        for k in range(scenarios):
            entries = {f"M{m}": Entry(key=f"{k}-{m}", level=0.95) for m in range(methods)}
            views.append(Scenario(levels={"k": k}, replications=replications, methods=entries))
            for start in range(1, replications + 1, 50_000):
                numbers = np.arange(start, min(start + 50_000, replications + 1))
                for entry in entries.values():
                    e, se = rng.normal(size=len(numbers)), 0.5 + rng.random(len(numbers))
                    values = dict(zip(VALUES, [0 * e, e, se, e - 2 * se, e + 2 * se], strict=False))
                    details, labels = Details([(start, start + len(e))]), [Label("", "theta", True)]
                    writer.add(
                        Rows(entry.key, details, labels, 0 * numbers, numbers, values, se < 0, None)
                    )
                    writer.save_if_due()
        factors = {"k": list(range(scenarios))}
        writer.save()
        writer.record(
            Study(name="s", command=[], config={}, factors=factors, scenarios=views), {}, {}
        )


def main() -> None:
    heading("Every measure, whole process", "rows", "scenarios", "methods", "seconds", "MB")
    for shape in (
        (100, 10, 10**4),
        (10_000, 10, 100),
        (1, 1, 10**7),
        (100, 10, 10**5),
        (1, 10, 10**7),
    ):
        with tempfile.TemporaryDirectory() as folder:
            fill(Path(folder), *shape)
            rows = int(np.prod(shape))
            row(f"{rows:,}", *shape[:2], *process([sys.executable, "-c", SUMMARY % rows, folder]))
    row("1,000,000, in a DataFrame", 100, 4, *process([sys.executable, "-c", FRAME]))
