"""Replications as a DataFrame, in both directions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.errors import InputError, suggest
from simstudy.measures.summary import keys_of
from simstudy.store.block import ABSENT, FAILED, FLAGGED, OK, Block, Cell, Source, batches
from simstudy.store.failure import PROMISES, problems
from simstudy.store.rows import COLUMNS, THETA, VALUES

UNEXPLAINED = "the method gave no estimate of this"


def to_frame(source: Source) -> pd.DataFrame:
    parts = []
    for cells in batches(source.cells):
        block = source.read(cells, (*VALUES, "message"))
        row, replication = np.nonzero(block.state != ABSENT)
        failed = block.state[row, replication] == FAILED
        message = np.array(block.messages, object)[block.message[row, replication]]
        message[failed & (message == "")] = UNEXPLAINED
        columns = {name: block[name][row, replication] for name in VALUES}
        status = np.array(["ok", "failed"], object)[failed.astype(int)]
        keys = keys_of(source, cells).take(row)
        parts.append(
            keys.assign(replication=replication + 1, **columns, status=status, message=message)
        )
        parts[-1]["nominal"] = np.array([cell.level for cell in cells])[row]
    # `summarize` needs the level wherever it would take another.
    other = any(c.level != source.scenarios[c.scenario].get("level", 0.95) for c in source.cells)
    columns_in_order = [*source.factors, *COLUMNS, *["nominal"] * other]
    if not parts:
        return pd.DataFrame(columns=columns_in_order)
    return pd.concat(parts, ignore_index=True)[columns_in_order]


class FrameSource:
    """A `Source` over any table of estimates. Columns that the store lacks are its factors."""

    def __init__(self, frame: pd.DataFrame, level: float, paired: bool) -> None:
        if frame.empty or frame.columns.has_duplicates:
            raise InputError("the table needs at least one row, and no two columns of one name")
        if not {"estimate", "lower", "upper", "p_value"} & set(frame):
            raise InputError(
                f"the table has no `estimate` column. {suggest('estimate', map(str, frame))}"
            )
        for name in frame:
            if name not in COLUMNS and str(name).strip().lower() in COLUMNS:
                raise InputError(f"rename the column {name!r} to {str(name).strip().lower()!r}")
        names = [name for name in frame if name not in (*COLUMNS, "nominal")]
        defaults = {"method": "method", "estimand": THETA}
        keys = frame[[*names, *(k for k in defaults if k in frame)]].reset_index(drop=True)
        keys = keys.assign(**{k: v for k, v in defaults.items() if k not in frame})
        codes = {name: _codes(keys[name]) for name in keys}
        self.factors: dict[str, list[Any]] = {str(name): codes[name][1] for name in names}
        scenario = _groups([codes[name][0] for name in names], len(frame))
        cell = _groups([scenario, codes["estimand"][0], codes["method"][0]], len(frame))
        self._order = np.argsort(cell, kind="stable")
        self._starts = np.searchsorted(cell[self._order], np.arange(cell.max() + 2))
        first = self._order[self._starts[:-1]]
        if len(first) == len(frame) > 20 and names:
            raise InputError(
                f"every row is a scenario of its own: drop those of {names} that are not factors"
            )
        self._position = _positions(frame, scenario, cell)
        lengths = np.maximum.reduceat(self._position[self._order], self._starts[:-1]) + 1
        self.scenarios: list[dict[str, Any]] = [{} for _ in range(scenario.max() + 1)]
        self.cells = []
        for row, length in zip(first.tolist(), lengths.tolist(), strict=True):
            levels = {str(name): found[at[row]] for name, (at, found) in codes.items()}
            method, estimand = str(levels.pop("method")), str(levels.pop("estimand"))
            self.scenarios[scenario[row]] = levels
            own = float(frame["nominal"].iloc[row]) if "nominal" in frame else levels.get("level")
            if isinstance(own, int | float) and 50 <= own < 100:
                raise InputError(f"the level is {own}: give it as {own / 100:g}, or rename it")
            nominal = own if isinstance(own, float) and 0 < own < 1 else level
            self.cells.append(Cell(int(scenario[row]), method, estimand, nominal, length))
        shapes = {(cell.scenario, cell.estimand, cell.length) for cell in self.cells}
        if paired and "replication" not in frame and len({s[:2] for s in shapes}) < len(shapes):
            raise InputError(
                "methods differ in their rows, so pairing needs a `replication` column"
            )
        self._index = {cell: index for index, cell in enumerate(self.cells)}
        self._values = _values(frame)
        self._state = _states(frame, self._values)

    def read(self, cells: Sequence[Cell], columns: Sequence[str]) -> Block:
        block = Block(len(cells), max(cell.length for cell in cells))
        indices = [self._index[cell] for cell in cells]
        groups = [self._order[self._starts[i] : self._starts[i + 1]] for i in indices]
        rows = np.concatenate(groups)
        offsets = np.arange(len(cells)) * block.state.shape[1]
        where = np.repeat(offsets, list(map(len, groups))) + self._position[rows]
        block.state.ravel()[where] = self._state[rows]
        for name in self._values.keys() & {*columns, *PROMISES}:
            block.put(name, where, self._values[name][rows])
        block.apply_failure_rule("message" in columns)
        return block


def _codes(column: "pd.Series[Any]") -> tuple[Any, list[Any]]:
    """Levels in order of appearance, or in a categorical's own order."""
    ordered = isinstance(column.dtype, pd.CategoricalDtype)
    codes, levels = pd.factorize(column, sort=ordered, use_na_sentinel=False)
    return codes, ["NA" if pd.isna(level) else level for level in levels.tolist()]


def _groups(codes: list[Any], rows: int) -> Any:
    group = np.zeros(rows, np.int64)
    for code in codes:
        group = pd.factorize(group * (code.max() + 1) + code, sort=True)[0]
    return group


def _positions(frame: pd.DataFrame, scenario: Any, cell: Any) -> Any:
    """Each row's replication, numbered from 0 within its scenario."""
    if "replication" not in frame:
        return pd.Series(cell).groupby(cell).cumcount().to_numpy()
    number = pd.factorize(frame["replication"], use_na_sentinel=False)[0]
    if (twice := pd.Series(cell * (number.max() + 1) + number).duplicated().to_numpy()).any():
        row = frame.index[int(twice.argmax())]
        raise InputError(f"row {row} repeats a replication of its scenario, method and estimand")
    pair = _groups([scenario, number], len(frame))
    return pair - pd.Series(pair).groupby(scenario).transform("min").to_numpy()


def _values(frame: pd.DataFrame) -> dict[str, Any]:
    values = {}
    for name in (name for name in VALUES if name in frame):
        numbers = pd.to_numeric(frame[name], errors="coerce")
        if (bad := (numbers.isna() & frame[name].notna()).to_numpy()).any():
            row = int(bad.argmax())
            raise InputError(
                f"{name} is {frame[name].iloc[row]!r} in row {frame.index[row]}, not a number"
            )
        values[name] = numbers.to_numpy(float, na_value=np.nan)
    if ("lower" in values) != ("upper" in values):  # one-sided intervals
        given, absent, end = (
            ("lower", "upper", np.inf) if "lower" in values else ("upper", "lower", -np.inf)
        )
        values[absent] = np.where(np.isnan(values[given]), np.nan, end)
    return values


def _states(frame: pd.DataFrame, values: dict[str, Any]) -> Any:
    """Whether each row failed or is flagged, going by that row alone."""
    results = [values[name] for name in ("estimate", "lower", "p_value") if name in values]
    failed = np.isnan(results).all(axis=0)
    for _, broken in problems(values, promised={}):
        failed |= broken
    if "status" in frame:
        codes, labels = _codes(frame["status"])
        labels = [str(label).strip().lower() for label in labels]
        for label in set(labels) - {"ok", "failed"}:
            raise InputError(f"status must be 'ok' or 'failed', not {label!r}")
        failed |= (np.array(labels) == "failed")[codes]
    noted = (
        (frame["message"].notna() & (frame["message"] != "")).to_numpy()
        if "message" in frame
        else False
    )
    return np.where(failed, FAILED, np.where(noted, FLAGGED, OK)).astype(np.uint8)
