"""Replications as a DataFrame, in both directions."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy._util.arrays import Floats
from simstudy.errors import InputError, OptionError, suggest
from simstudy.measures.factors import check_factors, group_numbers
from simstudy.measures.registry import MEASURES
from simstudy.measures.summary import keys_of
from simstudy.store.block import ABSENT, FAILED, FLAGGED, OK, Block, Cell, Source, batches
from simstudy.store.failure import PROMISES, problems
from simstudy.store.rows import COLUMNS, THETA, VALUES

UNEXPLAINED = "the method gave no estimate of this"


def to_frame(source: Source) -> pd.DataFrame:
    parts = []
    stored = {name: name for name in VALUES} | {name: f"metric_{name}" for name in source.metrics}
    for cells in batches(source.cells, len(source.metrics)):
        block = source.read(cells, (*stored.values(), "message"))
        row, replication = np.nonzero(block.state != ABSENT)
        failed = block.state[row, replication] == FAILED
        message = np.array(block.messages, object)[block.message[row, replication]]
        message[failed & (message == "")] = UNEXPLAINED
        columns = {name: block[at][row, replication] for name, at in stored.items()}
        status = np.array(["ok", "failed"], object)[failed.astype(int)]
        keys = keys_of(source, cells).take(row)
        parts.append(
            keys.assign(replication=replication + 1, **columns, status=status, message=message)
        )
        parts[-1]["nominal"] = np.array([cell.level for cell in cells])[row]
    # `summarize` needs the level wherever it would take another.
    other = any(c.level != source.scenarios[c.scenario].get("level", 0.95) for c in source.cells)
    columns_in_order = [*source.factors, *COLUMNS, *source.metrics, *["nominal"] * other]
    if not parts:
        return pd.DataFrame(columns=columns_in_order)
    return pd.concat(parts, ignore_index=True)[columns_in_order]


class FrameSource:
    """A `Source` over any table of estimates. Columns that the store lacks are its factors."""

    def __init__(
        self, frame: pd.DataFrame, level: float, paired: bool, metrics: Sequence[str] = ()
    ) -> None:
        if named := [name for name in frame.index.names if name is not None and name not in frame]:
            frame = frame.reset_index(named)
        self.metrics = sorted(set(metrics))
        _check_metrics(frame, self.metrics)
        _check_columns(frame, self.metrics)
        names = [name for name in frame if name not in (*COLUMNS, "nominal", *metrics)]
        defaults = {"method": "method", "estimand": THETA}
        keys = frame[[*names, *(k for k in defaults if k in frame)]].reset_index(drop=True)
        keys = keys.assign(**{k: v for k, v in defaults.items() if k not in frame})
        codes = {name: _codes(keys[name]) for name in keys}
        self.factors: dict[str, list[Any]] = {str(name): codes[name][1] for name in names}
        factors = {str(name): codes[name][0] for name in names}
        within = [codes["estimand"][0], codes["method"][0]]
        numbers = None
        if "replication" in frame:
            numbers = pd.factorize(frame["replication"], sort=True, use_na_sentinel=False)[0]
        nominal = _nominal(frame, level)
        scenario = group_numbers(list(factors.values()), len(frame))
        cell = group_numbers([scenario, *within], len(frame))
        by_level = pd.factorize(nominal)[0]
        if group_numbers([cell, by_level], len(frame)).max() > cell.max():
            # One method has several levels, and each is a scenario of its own.
            scenario = group_numbers([scenario, by_level], len(frame))
            cell = group_numbers([scenario, *within], len(frame))
        check_factors(factors, [*within, by_level], numbers)
        self._order = np.argsort(cell, kind="stable")
        self._starts = np.searchsorted(cell[self._order], np.arange(cell.max() + 2))
        first = self._order[self._starts[:-1]]
        self._position = _positions(frame, scenario, cell)
        lengths = np.maximum.reduceat(self._position[self._order], self._starts[:-1]) + 1
        self.scenarios: list[dict[str, Any]] = [{} for _ in range(scenario.max() + 1)]
        self.cells = []
        for row, length in zip(first.tolist(), lengths.tolist(), strict=True):
            levels = {str(name): found[at[row]] for name, (at, found) in codes.items()}
            method, estimand = str(levels.pop("method")), str(levels.pop("estimand"))
            self.scenarios[scenario[row]] = levels
            self.cells.append(
                Cell(int(scenario[row]), method, estimand, float(nominal[row]), length)
            )
        shapes = {(cell.scenario, cell.estimand, cell.length) for cell in self.cells}
        if paired and "replication" not in frame and len({s[:2] for s in shapes}) < len(shapes):
            raise InputError(
                "methods differ in their rows, so pairing needs a `replication` column"
            )
        self._index = {cell: index for index, cell in enumerate(self.cells)}
        self._values = _values(frame)
        self._values |= {f"metric_{name}": _numbers(frame, name) for name in self.metrics}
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


def _check_metrics(frame: pd.DataFrame, metrics: Sequence[str]) -> None:
    for name in metrics:
        if name not in frame:
            hint = suggest(name, map(str, frame))
            raise OptionError("metrics", f"the table has no column {name!r}. {hint}")
        if (
            not isinstance(name, str)
            or name in (*COLUMNS, *MEASURES, "nominal")
            or name.startswith("median_")
            or name.endswith(("_mcse", "_difference"))
        ):
            raise OptionError("metrics", f"{name!r} could be taken for another result; rename it")


def _check_columns(frame: pd.DataFrame, metrics: Sequence[str]) -> None:
    if frame.empty or frame.columns.has_duplicates:
        raise InputError("the table needs at least one row, and no two columns of one name")
    if not {"estimate", "lower", "upper", "p_value", *metrics} & set(frame):
        hint = suggest("estimate", map(str, frame))
        raise InputError(f"the table has no `estimate` column, and `metrics=` names none. {hint}")
    for name in frame:
        if name not in COLUMNS and str(name).strip().lower() in COLUMNS:
            raise InputError(f"rename the column {name!r} to {str(name).strip().lower()!r}")
    if "truth" in frame or not {"estimate", "lower", "upper"} & set(frame):
        return
    message = "the table has no `truth` column, so there is no bias, MSE or coverage"
    for name in frame:
        if re.search(r"(?<![a-z])(true|truth)", str(name), re.IGNORECASE):
            raise InputError(f"{message}. If {name!r} is the truth, rename it; if not, add one.")
    warnings.warn(message, stacklevel=4)


def _nominal(frame: pd.DataFrame, default: float) -> Floats:
    """Each row's confidence level. A `level` column gives it only where it looks like one."""
    name = "nominal" if "nominal" in frame else "level"
    if name not in frame or (name == "level" and frame[name].dtype.kind not in "iuf"):
        return np.full(len(frame), default)
    given = _numbers(frame, name)
    if (percent := (given >= 50) & (given < 100)).any():
        first = given[percent][0]
        raise InputError(f"the level is {first:g}: give it as {first / 100:g}, or rename it")
    valid = (given > 0) & (given < 1)
    if name == "nominal" and (bad := ~valid & ~np.isnan(given)).any():
        raise InputError(f"nominal must be between 0 and 1, not {given[bad][0]:g}")
    return np.where(valid, given, default)


def _codes(column: "pd.Series[Any]") -> tuple[Any, list[Any]]:
    """Levels in order of appearance, or in a categorical's own order."""
    ordered = isinstance(column.dtype, pd.CategoricalDtype)
    try:
        codes, levels = pd.factorize(column, sort=ordered, use_na_sentinel=False)
    except (TypeError, NotImplementedError):  # lists, arrays or dicts go by how they are written
        codes, levels = pd.factorize(pd.Series([_written(level) for level in column]))
    return codes, ["NA" if pd.isna(level) is True else level for level in levels.tolist()]


def _written(level: Any) -> str:
    return str(level.tolist() if isinstance(level, np.ndarray) else level)


def _positions(frame: pd.DataFrame, scenario: Any, cell: Any) -> Any:
    """Each row's replication, numbered from 0 within its scenario."""
    if "replication" not in frame:
        return pd.Series(cell).groupby(cell).cumcount().to_numpy()
    number = pd.factorize(frame["replication"], use_na_sentinel=False)[0]
    if (twice := pd.Series(cell * (number.max() + 1) + number).duplicated().to_numpy()).any():
        row = frame.index[int(twice.argmax())]
        raise InputError(f"row {row} repeats a replication of its scenario, method and estimand")
    pair = group_numbers([scenario, number], len(frame))
    return pair - pd.Series(pair).groupby(scenario).transform("min").to_numpy()


def _numbers(frame: pd.DataFrame, name: str) -> Floats:
    numbers = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
    spelt_nan = frame[name].dtype.kind == "f"  # Arrow tells NaN from a missing value
    if not spelt_nan and (bad := np.isnan(numbers) & frame[name].notna().to_numpy()).any():
        row = int(bad.argmax())
        raise InputError(
            f"{name} is {frame[name].iloc[row]!r} in row {frame.index[row]}, not a number"
        )
    return numbers


def _values(frame: pd.DataFrame) -> dict[str, Any]:
    values = {name: _numbers(frame, name) for name in VALUES if name in frame}
    if ("lower" in values) != ("upper" in values):  # one-sided intervals
        given, absent, end = (
            ("lower", "upper", np.inf) if "lower" in values else ("upper", "lower", -np.inf)
        )
        values[absent] = np.where(np.isnan(values[given]), np.nan, end)
    return values


def _states(frame: pd.DataFrame, values: dict[str, Any]) -> Any:
    """Whether each row failed or is flagged, going by that row alone."""
    results = [values[name] for name in ("estimate", "lower", "p_value") if name in values]
    metrics = [column for name, column in values.items() if name.startswith("metric_")]
    failed = np.isnan([*results, *metrics]).all(axis=0)
    if metrics and ("status" in frame or np.isnan(results).all()):
        failed = np.zeros(len(frame), bool)  # a row may have only metrics, all undefined
    for _, broken in problems(values, promised={}):
        failed |= broken
    if "status" in frame:
        codes, labels = _codes(frame["status"])
        labels = [str(label).strip().lower() for label in labels]
        for label in set(labels) - {"ok", "failed"}:
            raise InputError(f"status must be 'ok' or 'failed', not {label!r}")
        failed |= (np.array(labels) == "failed")[codes]
    noted = (
        (frame["message"].astype(object).fillna("") != "").to_numpy()
        if "message" in frame
        else False
    )
    return np.where(failed, FAILED, np.where(noted, FLAGGED, OK)).astype(np.uint8)
