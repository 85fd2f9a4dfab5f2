"""The options and the output that `fit` and `boot` share."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from simstudy.errors import InputError

File = Annotated[str, Argument(help="A CSV or Excel file, or a shipped data set's name.")]
Level = Annotated[float, Option(help="The confidence level.")]
Resamples = Annotated[int, Option(help="Bootstrap resamples.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw to a .png, .pdf or .svg file.")]
Sheet = Annotated[str | None, Option(help="A workbook's sheet. [default: the first visible]")]
Decimal = Annotated[
    str | None, Option(metavar=".|,", help="The decimal mark, where it is unclear.")
]
Na = Annotated[
    str | None, Option(metavar="missing|label", help="What NA means among labels, where unclear.")
]
Separator = Annotated[
    str | None,
    Option(help="Between fields, where it is unclear: ',', ';', '|', tab, space or none."),
]


def json_records(**columns: Any) -> list[dict[str, Any]]:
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


def print_json(**content: Any) -> None:
    print(json.dumps(content, indent=1))


def check_plot(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--plot {path}: the file's name must end in .png, .pdf or .svg")


def save_plot(figure: Any, path: Path) -> None:
    from simstudy._util.plotting import render

    try:
        path.write_bytes(render(figure, path.suffix[1:].lower()))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
