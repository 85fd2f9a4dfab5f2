"""R's model formulas. `parse` reads the text once, and `build` applies it to a data frame."""

from simstudy.robust.formula.columns import converted_columns, label_columns, required_columns
from simstudy.robust.formula.matrices import build
from simstudy.robust.formula.syntax import parse

__all__ = ["build", "converted_columns", "label_columns", "parse", "required_columns"]
