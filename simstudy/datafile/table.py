"""From a grid of texts to columns of numbers and of labels."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simstudy._util.arrays import Floats, Ints
from simstudy._util.collation import collated
from simstudy.datafile import numeric
from simstudy.datafile.cells import (
    LOGICAL,
    MISSING,
    NUMBERLIKE,
    SPREADSHEET_ERROR,
    evident_marks,
    folded,
)
from simstudy.datafile.dialect import NAME_THE_SEPARATOR
from simstudy.datafile.grid import Grid, Texts
from simstudy.datafile.totals import are_sums, is_called_total
from simstudy.datafile.workbook import CHOOSE_THE_SHEET, cell_address
from simstudy.errors import InputError, suggest

_USUAL_DECIMAL = {",": ".", ";": ",", " ": ".", None: "."}  # by separator
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)([.,]\d+)?")
_SHORTEST_NUMBER = re.compile(r"0|-?[1-9]\d{0,14}|-?(0|[1-9]\d*)\.\d*[1-9]", re.ASCII)


@dataclass
class Table:
    """The cells of a data file, which are typed column by column as they are asked for.

    Attributes
    ----------
    name : str
        The file, as messages call it.
    notes : list of str
        What was left out or chosen, to be shown to the user.
    """

    name: str
    grid: Grid
    notes: list[str]
    decimal: str | None = None  # if the user gave it
    na: str | None = None  # if the user gave it
    separator: str | None = None  # of a text file
    padded: dict[str, str] | None = None  # of a workbook: numbers given a 0 more, and as shown
    sheet_with: Callable[[str], str | None] | None = None  # finds a column on another sheet

    @property
    def header(self) -> list[str]:
        """The names of the columns, less the row names."""
        return self.grid.header

    @property
    def lines(self) -> Ints:
        """Each row's line in the file."""
        return self.grid.lines

    def has(self, name: str) -> bool:
        """Whether there is such a column, in any letter case."""
        return folded(name) in self._positions

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for j, head in enumerate(self.header):
            positions.setdefault(folded(head), []).append(j)
        return positions

    def _position(self, name: str) -> int:
        alike = self._positions.get(folded(name), [])
        found = [j for j in alike if self.header[j] == name] or alike
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns called {name!r}; rename them")
        if not found:
            raise InputError(f"{self.name} has no column {name!r}. {self._where_else(name)}")
        return found[0]

    def _where_else(self, name: str) -> str:
        sheet = self.sheet_with(name) if self.sheet_with else None
        if sheet is not None:
            return f"It is on the sheet {sheet!r}; choose that {CHOOSE_THE_SHEET}."
        advice = suggest(name, self.header)
        if self.separator and (len(self.header) == 1 or re.search("[,;|]", "".join(self.header))):
            advice += f" If the columns were split wrongly, {NAME_THE_SEPARATOR}."
        return advice

    def _column(self, name: str) -> Texts:
        return self.grid.cells[:, self._position(name)]

    def error(self, row: int, name: str, problem: str) -> InputError:
        """An error that gives a cell's line and column."""
        return InputError(f"{self.name}, line {self.lines[row]}, column {name}: {problem}")

    def _refuse_spreadsheet_errors(self, name: str) -> None:
        column = self._column(name)
        for row in np.flatnonzero(np.strings.startswith(column, "#")).tolist():
            if SPREADSHEET_ERROR.fullmatch(column[row]):
                j = self._position(name) + (self.grid.row_names is not None)
                cell = f"the cell {cell_address(self.lines[row], j)}"
                raise self.error(row, name, f"{cell} holds {column[row]}; correct or empty it")

    def _refuse_empty(self, name: str) -> None:
        column = self._column(name)
        if numeric.is_gap(column).all() and not (self.na == "label" and (column == "NA").any()):
            raise InputError(f"{self.name}: the column {name!r} is empty")

    @cached_property
    def _quotes_everything(self) -> bool:
        return not (~self.grid.quoted & (self.grid.cells != "")).any()

    def _is_quoted(self, name: str) -> bool:
        """Whether the file marks a column as labels, by quoting it and not everything else."""
        column, quoted = self._column(name), self.grid.quoted[:, self._position(name)]
        if not quoted.any() or self._quotes_everything:
            return False
        if not (quoted | (column == "NA") | (column == "")).all():
            return False
        # A number such as "2,5" has its quotes only because it holds the separator.
        cells = set(column[quoted].tolist()) - {""}
        return not all(str(self.separator) in x and NUMBERLIKE.fullmatch(x) for x in cells)

    def is_numeric(self, name: str, wholly: bool = False) -> bool:
        """Whether a column is meant as numbers, or `wholly` holds plain ones, gaps and marks."""
        column = self._column(name)
        if not wholly:
            return numeric.looks_numeric(column)
        words = [x for x in set(column.tolist()).difference(MISSING) if re.search(r"\w", x)]
        return bool(words) and all(map(_PLAIN_NUMBER.fullmatch, words))

    def is_logical(self, name: str) -> bool:
        """Whether a column holds TRUE and FALSE, and nothing else but gaps."""
        column = self._column(name)
        present = column[~numeric.is_gap(column)]
        return len(present) > 0 and all(cell in LOGICAL for cell in present)

    def check_distinct(self, names: Iterable[str]) -> None:
        """Refuse two spellings, such as `y` and `Y`, that both match one column."""
        spelt: dict[int, str] = {}
        for name in filter(self.has, names):
            first = spelt.setdefault(self._position(name), name)
            if first != name:
                raise InputError(
                    f"{first} and {name} are one column of {self.name}; spell them alike"
                )

    def texts(self, name: str) -> list[str]:
        """A column's cells as they stand in the file."""
        self._refuse_spreadsheet_errors(name)
        cells: list[str] = self._column(name).tolist()
        return [self.padded.get(cell, cell) for cell in cells] if self.padded else cells

    def labels(self, name: str) -> NDArray[np.object_]:
        """Texts, with None for a missing one."""
        cells = [unicodedata.normalize("NFC", cell) for cell in self.texts(name)]
        labels = np.array(cells, object)
        gaps = self._missing_labels(name)
        labels[gaps] = None
        if self.grid.saved_by_r:  # its levels are what they are
            return labels
        seen: dict[str, str] = {}
        for cell in dict.fromkeys(labels[~gaps]):
            first = seen.setdefault(
                folded(unicodedata.normalize("NFKC", cell)).rstrip(".") or cell, cell
            )
            # Compatibility forms also join x² with x2, which may well be two groups.
            if first != cell and not any(c.isdigit() and not c.isdecimal() for c in first + cell):
                problem = (
                    f"{cell!r} and {first!r} differ only in case or spacing, or by a full stop; "
                    "spell them alike, or rename one if they are two groups"
                )
                raise self.error(cells.index(cell), name, problem)
        return labels

    def _missing_labels(self, name: str) -> NDArray[np.bool_]:
        column, quoted = self._column(name), self.grid.quoted[:, self._position(name)]
        gaps: NDArray[np.bool_] = column == ""
        if self.grid.saved_by_r:  # to R, "" is a label
            gaps &= ~quoted
        na = column == "NA"
        if self.na == "label" or not na.any():
            return gaps
        if self.na is None and self._is_quoted(name):
            na &= ~quoted
        elif self.na is None and not (self.is_numeric(name, wholly=True) or self.is_logical(name)):
            problem = (
                "NA may be a missing value or a label; "
                "say which with --na missing or --na label (in a config, `na`)"
            )
            raise self.error(int(na.argmax()), name, problem)
        gaps |= na
        return gaps

    def numbers(self, name: str) -> Floats:
        """Finite numbers, with NaN for an empty cell or NA, and 1 and 0 for TRUE and FALSE."""
        values = self._numbers(name)
        if np.isinf(values).any():
            row = int(np.isinf(values).argmax())
            raise self.error(row, name, f"{self._column(name)[row]!r} is not a finite number")
        return values

    def _numbers(self, name: str, advice: str = "") -> Floats:
        """Infinities pass. `advice` follows the error for text among numbers."""
        self._refuse_spreadsheet_errors(name)
        column = self._column(name)
        if self.is_logical(name):
            return np.array([LOGICAL.get(cell, np.nan) for cell in column.tolist()])
        try:
            values = numeric.parse_numbers(column, self._decimal_mark)
        except numeric.NotANumber as error:
            raise self.error(error.row, name, error.problem + advice) from None
        except numeric.CellProblem as error:
            raise self.error(error.row, name, error.problem) from None
        self._refuse_totals(values)
        return values

    def _refuse_totals(self, values: Floats) -> None:
        sums = np.flatnonzero(are_sums(values))[:100].tolist()
        totals = [row for row in sums if is_called_total(self.grid, row)]
        if totals or self._ends_in_totals:
            line = self.lines[totals[0] if totals else -1]
            raise InputError(f"{self.name}, line {line}: this is a row of totals; delete it")

    @cached_property
    def _ends_in_totals(self) -> bool:
        """Any column can show it, since a row of totals has means or rates in some."""
        if len(self.lines) < 3 or not is_called_total(self.grid, -1):
            return False
        for column in self.grid.cells.T:
            with suppress(numeric.CellProblem):
                values = numeric.parse_numbers(column, self._decimal_mark)
                # Small whole numbers, such as the row numbers 1, 2, 3, add up by chance.
                if are_sums(values)[-1] and abs(values[-1]) > len(values):
                    return True
        self.notes.append(f"Read line {self.lines[-1]} as data: it is not the sum of the others.")
        return False

    @cached_property
    def _marks_at_the_top(self) -> set[str]:
        cells = self.grid.cells[:1000]
        return set(evident_marks(cells.ravel().tolist()))

    def _decimal_mark(self, cells: list[str], rows: Ints) -> str:
        if self.decimal:
            return self.decimal
        if self.grid.saved_by_r and self.separator != ",":  # R marks no thousands
            return "." if any("." in cell for cell in cells) else ","
        usual, workbook = _USUAL_DECIMAL.get(self.separator), self.padded is not None
        return numeric.find_decimal_mark(cells, rows, usual, self._marks_at_the_top, workbook)

    def frame(
        self, names: Iterable[str], as_labels: Collection[str] = (), as_texts: Collection[str] = ()
    ) -> pd.DataFrame:
        """Give the named columns, each with its type, and all the rows.

        Parameters
        ----------
        names : iterable of str
            The columns to read.
        as_labels : collection of str
            Those to read as factors even if they hold numbers.
        as_texts : collection of str
            Those whose quoted numbers stay texts, where they would become a factor.

        Returns
        -------
        DataFrame
            Numbers are floats with NaN, TRUE and FALSE are "boolean", texts are objects with None,
            and numbers read as factors are categorical. The index, "row", holds R's row names. If
            the file has none, it is called "line" and holds each row's line.
        """
        index = pd.Index(self.lines, name="line")
        if self.grid.row_names is not None:
            index = pd.Index(self.grid.row_names, name="row", dtype=object)
        columns = {name: self._typed(name, name in as_labels, name in as_texts) for name in names}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(index))).set_axis(index)

    def _typed(self, name: str, as_label: bool, as_text: bool) -> pd.Series:
        self._refuse_empty(name)
        if self.is_logical(name):
            return pd.Series(self.numbers(name)).astype("boolean")
        if self._is_quoted(name):
            labels = pd.Series(self.labels(name), dtype=object)
            levels = labels.dropna().unique()
            if as_text or not any(map(NUMBERLIKE.fullmatch, levels)):
                return labels
            # The quotes settle that these are levels. As numbers, "01" would lose its spelling.
            if not all(map(_SHORTEST_NUMBER.fullmatch, levels)):
                return pd.Series(pd.Categorical(labels, collated(levels)))
            if not as_label:
                self.notes.append(f"Read {name} as a factor, because its numbers are in quotes.")
            return _numbered_factor(labels.astype(float))
        if not self.is_numeric(name, wholly=as_label):
            return pd.Series(self.labels(name), dtype=object)
        advice = "; write NA if the value is missing"
        if as_label:
            numbers = pd.Series(self._numbers(name, advice))
            texts = pd.Series(self.texts(name), dtype=object).where(numbers.notna(), None)
            # Labels such as 1.1 and 1.10, or long ids, may be one number and two groups.
            return texts if texts.nunique() > numbers.nunique() else _numbered_factor(numbers)
        term = name if name.isidentifier() else f"`{name}`"
        advice += f", or C({term}) in the formula if the column holds labels"
        return pd.Series(self._numbers(name, advice))

    def select(
        self, names: Sequence[str], labels: Collection[str] = ()
    ) -> tuple[Ints, dict[str, NDArray[np.generic]]]:
        """Give the rows that have a value in each of the named columns.

        Parameters
        ----------
        names : sequence of str
            The columns to read.
        labels : collection of str
            Those to read as texts. The others must hold numbers, or TRUE and FALSE.

        Returns
        -------
        lines : ndarray of int
            The line of each row that is kept. Those left out are told in `notes`.
        columns : dict of str to ndarray
            The values in those rows.
        """
        columns: dict[str, NDArray[np.generic]] = {}
        for name in names:
            self._refuse_empty(name)
            columns[name] = self.labels(name) if name in labels else self.numbers(name)
        gaps = {name: pd.isna(column) for name, column in columns.items()}
        empty = np.zeros(len(self.lines), bool)
        for missing in gaps.values():
            empty |= missing
        if empty.all():
            raise InputError(f"{self.name} has no row with a value in each of {', '.join(names)}")
        if empty.any():
            gappy = " or ".join(name for name in gaps if gaps[name].any())
            where = ", ".join(map(str, self.lines[empty][:10]))
            if empty.sum() > 10:
                where += ", ..."
            self.notes.append(
                f"Left out {empty.sum()} of {len(empty)} rows with no value in {gappy}, "
                f"on line {where}."
            )
        return self.lines[~empty], {name: column[~empty] for name, column in columns.items()}


def _numbered_factor(numbers: pd.Series) -> pd.Series:
    """Levels in the order of their numbers, and called 2, not 2.0."""
    factor = numbers.astype("category")
    levels = [int(x) if x.is_integer() else x for x in factor.cat.categories.tolist()]
    return pd.Series(pd.Categorical.from_codes(factor.cat.codes, pd.Index(levels, dtype=object)))
