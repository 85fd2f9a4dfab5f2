"""From a grid of texts to columns of numbers and of labels."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simstudy._util.arrays import Floats, Ints
from simstudy.datafile.cells import (
    DOUBTFUL,
    LOGICAL,
    MISSING,
    NUMBER,
    NUMBERLIKE,
    evident_marks,
    folded,
)
from simstudy.errors import InputError, suggest

_TOTAL = re.compile(r"(grand |sub-?)?total(s|es)?\b|suma?\b", re.IGNORECASE)


@dataclass
class Table:
    name: str
    header: list[str]
    lines: Ints  # of each row, in the file
    cells: Any
    decimal: str | None  # if the user gave it
    usual: str | None  # for this kind of file
    notes: list[str]  # for the user: what was left out or chosen
    padded: dict[str, str] | None  # of a workbook: numbers given a 0 more, and how they showed
    row_names: list[str] | None = None  # as R saves them

    def has(self, name: str) -> bool:
        return folded(name) in map(folded, self.header)

    def _column(self, name: str) -> Any:
        found = [j for j, head in enumerate(self.header) if head == name]
        found = found or [j for j, head in enumerate(self.header) if folded(head) == folded(name)]
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns called {name!r}; rename them")
        if not found:
            raise InputError(f"{self.name} has no column {name!r}. {suggest(name, self.header)}")
        return self.cells[:, found[0]]

    def error(self, row: Any, name: str, problem: str) -> InputError:
        return InputError(f"{self.name}, line {self.lines[row]}, column {name}: {problem}")

    def is_numeric(self, name: str, wholly: bool = False) -> bool:
        """Whether a column is meant as numbers: a fair share of its cells look like them."""
        column = self._column(name)
        if wholly:  # plain numbers, and nothing else but gaps and marks such as `?`
            words = [x for x in set(column.tolist()) - set(MISSING) if re.search(r"\w", x)]
            return bool(words) and all(re.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+)?", x) for x in words)
        cells = [
            cell for cell in column[:: 1 + len(column) // 2000].tolist() if cell not in MISSING
        ]
        return 4 * sum(bool(NUMBERLIKE.fullmatch(cell)) for cell in cells) >= len(cells)

    def is_logical(self, name: str) -> bool:
        """Whether a column holds TRUE and FALSE, and nothing else but gaps."""
        words = set(self._column(name).tolist()).difference(MISSING)
        return bool(words) and words <= LOGICAL.keys()

    def texts(self, name: str) -> list[str]:
        cells: list[str] = self._column(name).tolist()
        return [self.padded.get(cell, cell) for cell in cells] if self.padded else cells

    def labels(self, name: str) -> Any:
        """Texts, with None for an empty cell."""
        cells = [unicodedata.normalize("NFC", cell) for cell in self.texts(name)]
        seen: dict[str, str] = {}
        for cell in dict.fromkeys(cells):
            if (first := seen.setdefault(folded(cell), cell)) != cell:
                problem = (
                    f"{cell!r} and {first!r} differ only in case or spacing; "
                    "spell them alike, or rename one if they are two groups"
                )
                raise self.error(cells.index(cell), name, problem)
        return np.array([cell or None for cell in cells], object)

    def numbers(self, name: str) -> Floats:
        """Finite numbers, with NaN for an empty cell or NA."""
        column = self._column(name)
        if self.is_logical(name):
            return np.array([LOGICAL.get(cell, np.nan) for cell in column.tolist()])
        rows = np.flatnonzero(~np.logical_or.reduce([column == text for text in MISSING]))
        texts = "\n".join(column[rows].tolist()).replace("\u2212", "-")
        cells = texts.split("\n") if len(rows) else []
        if len(cells) != len(rows):
            raise self.error(
                np.strings.find(column, "\n").argmax(), name, "a number has a line break"
            )
        mark = self._decimal_mark(name, cells, rows) if re.search("[.,]", texts) else "."
        values = np.full(len(column), np.nan)
        if re.search(f"[^-+0-9eE\n{mark}]", texts):  # thousands, or something that is no number
            self._check(name, cells, rows, mark)
            texts = re.sub(f"[^-+0-9eE\n{mark}]", "", texts)
        try:
            values[rows] = list(map(float, texts.replace(mark, ".").split()))
        except ValueError:
            self._check(name, cells, rows, mark)
        if np.isinf(values).any():
            raise self.error(np.isinf(values).argmax(), name, "the number is too large")
        self._refuse_totals(np.nan_to_num(values))
        return values

    @np.errstate(all="ignore")
    def _refuse_totals(self, values: Floats) -> None:
        """A row called a total that sums those above it or all the others, or that comes last."""
        above, others = values.cumsum() - values, values.sum() - values
        sums = (np.isclose(values, above, 0.005, 0) | np.isclose(values, others, 0.005, 0)) & (
            values != 0
        )
        for row in [*np.flatnonzero(sums)[:100], len(values) - 1]:
            for j, cell in enumerate(self.cells[row].tolist()):
                named = _TOTAL.match(cell) if sums[row] else _TOTAL.fullmatch(cell.rstrip(":"))
                if named and (sums[row] or (self.cells[:, j] == cell).sum() == 1):
                    raise InputError(
                        f"{self.name}, line {self.lines[row]}: this is a row of totals; delete it"
                    )

    def _check(self, name: str, cells: list[str], rows: Ints, mark: str) -> None:
        for row, cell in zip(rows, cells, strict=True):
            if not (NUMBER[mark].fullmatch(cell) and re.match(r"[-+]?[.,]?\d", cell)):
                hint = f" with the decimal mark {mark!r}" * bool(re.fullmatch(r"[-+\d.,]+", cell))
                raise self.error(row, name, f"{cell!r} is not a number{hint}")

    @cached_property
    def _marks_at_the_top(self) -> set[str]:
        return set(evident_marks(self.cells[:1000].ravel().tolist()))

    def _decimal_mark(self, name: str, cells: list[str], rows: Ints) -> str:
        """`1,234` alone does not tell: the user, its column or the kind of file must.

        Other columns may hold times or codes, so they can confirm the usual mark or cast doubt on
        it, and never overrule it.
        """
        own, workbook = next(evident_marks(cells), None), self.padded is not None
        if self.decimal or (own and not workbook):
            return self.decimal or str(own)
        others = self._marks_at_the_top
        mark = own or self.usual or min(others, default=".")
        # In a workbook, such a cell is text that was typed, and the real numbers tell nothing.
        agreed = not workbook and others <= {mark} and bool(self.usual or others)
        for row, cell in zip(rows, cells, strict=True):
            if not DOUBTFUL.fullmatch(cell):
                continue
            if not (agreed and (cell[-4] == mark or bool(self.usual and others))):
                problem = (
                    f"{cell!r} may be a decimal or thousands; "
                    "name the decimal mark with --decimal (in a config, `decimal`)"
                )
                raise self.error(row, name, problem)
        return mark

    def frame(self, names: Iterable[str], as_labels: Collection[str] = ()) -> pd.DataFrame:
        """Give the named columns, each with its type, and all the rows.

        Parameters
        ----------
        names : iterable of str
            The columns to read.
        as_labels : collection of str
            Those to read as factors even if they hold numbers.

        Returns
        -------
        DataFrame
            Numbers are floats with NaN, TRUE and FALSE are "boolean", texts are objects with None,
            and numbers read as factors are categorical. The index, "row", holds R's row names. If
            the file has none, it is called "line" and holds each row's line.
        """
        index = pd.Index(self.lines, name="line")
        if self.row_names is not None:
            index = pd.Index(self.row_names, name="row", dtype=object)
        columns = {name: self._typed(name, name in as_labels) for name in names}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(index))).set_axis(index)

    def _typed(self, name: str, as_label: bool) -> pd.Series:
        if self.is_logical(name):
            return pd.Series(self.numbers(name)).astype("boolean")
        if not self.is_numeric(name, wholly=as_label):
            return pd.Series(self.labels(name), dtype=object)
        numbers = pd.Series(self.numbers(name))
        if not as_label:
            return numbers
        factor = numbers.astype("category")
        levels = [int(x) if x.is_integer() else x for x in factor.cat.categories.tolist()]
        return factor.cat.rename_categories(pd.Index(levels, dtype=object))

    def select(
        self, names: Sequence[str], labels: Collection[str] = ()
    ) -> tuple[Ints, dict[str, Any]]:
        """The lines and columns of the rows with a value in each. `labels` are read as texts."""
        columns = {name: (self.labels if name in labels else self.numbers)(name) for name in names}
        empty = np.zeros(len(self.lines), bool)
        gappy = []
        for name, column in columns.items():
            gaps = np.equal(column, None) if name in labels else np.isnan(column)  # type: ignore[call-overload]
            empty |= gaps
            gappy += [name] * bool(gaps.any())
        if empty.all():
            raise InputError(f"{self.name} has no row with a value in each of {', '.join(names)}")
        if count := empty.sum():
            where = ", ".join(map(str, self.lines[empty][:10])) + ", ..." * int(count > 10)
            self.notes.append(
                f"Left out {count} of {len(empty)} rows with no value in {' or '.join(gappy)}, "
                f"on line {where}."
            )
        return self.lines[~empty], {name: column[~empty] for name, column in columns.items()}
