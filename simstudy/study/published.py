"""Read the file of published values that a config names."""

import csv
from pathlib import Path

from simstudy.layout import MEASURES
from simstudy.store.manifest import Level
from simstudy.text import level_text


def read_published(path: Path, factors: dict[str, list[Level]]) -> list[dict[str, Level]]:
    labels = {name: {level_text(x): x for x in levels} for name, levels in factors.items()}
    with path.open(newline="") as file:
        return [
            {k: float(v) if k in MEASURES else labels.get(k, {}).get(v, v) for k, v in row.items()}
            for row in csv.DictReader(file)
        ]
