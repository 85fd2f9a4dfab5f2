"""Fit a formula: build its design, set aliased columns aside, and fit the rest as arrays."""

from collections.abc import Callable
from itertools import compress

import numpy as np

from simstudy.errors import InputError
from simstudy.robust.aliased import with_aliased
from simstudy.robust.design import independent_columns
from simstudy.robust.fit import MMFit, Model
from simstudy.robust.formula import build, parse


def fit_formula(
    formula: str, data: object, intercept: bool, fit_arrays: Callable[..., MMFit]
) -> MMFit:
    """Do the work of `mm_regression` for a formula, where `fit_arrays` does it for arrays."""
    built = build(parse(formula), data, intercept)
    kept = independent_columns(built.x, built.intercept)
    if len(built.y) <= kept.sum() + built.intercept:
        raise InputError(
            f"a fit needs more rows than coefficients: there are {len(built.y)} rows for "
            f"{len(kept) + built.intercept}. {' '.join(built.notes)}".strip()
        )
    fit = fit_arrays(
        np.ascontiguousarray(built.x[:, kept]),
        built.y - built.offset,
        intercept=built.intercept,
        names=list(compress(built.names, kept)),
    )
    fit.model = Model(
        built.intercept,
        rows=built.rows,
        left_out=len(built.left_out),
        encode=built.encode,
        response=built.response,
        offset=built.offset,
        notes=built.notes,
    )
    return fit if kept.all() else with_aliased(fit, built.x, built.names, kept)
