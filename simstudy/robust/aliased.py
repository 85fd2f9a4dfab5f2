"""A fit with columns that are combinations of earlier ones. As in R, they get no coefficient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np

from simstudy._util.arrays import Bools, Floats, Seed
from simstudy.errors import InputError
from simstudy.resampling.result import BootstrapResult
from simstudy.robust.fit import MMFit
from simstudy.robust.frb import ScaleTerm, influence_values
from simstudy.robust.inference import Estimates, named
from simstudy.robust.summary import COLUMNS, Summary

ALIASED = "aliased (constant, or a combination of earlier columns), so the coefficient is missing"
_UNDETERMINED = "this needs an aliased coefficient, so the data do not determine it"
_CONDITIONAL = "this holds only if the aliased coefficients are taken to be 0"
_TOLERANCE = 1e-7


@dataclass(repr=False, eq=False)
class AliasedFit(MMFit):
    """An `MMFit` with NaN for each aliased coefficient. The others come from a fit without them."""

    _reduced: MMFit
    _kept: Bools
    _aliases: Floats  # (kept, aliased): each aliased column in terms of the kept ones
    _sizes: Floats  # of each column, so that tolerances are free of units

    @property
    def se(self) -> Floats:
        return _widened(self._reduced.se, self._kept)

    @cached_property
    def flags(self) -> tuple[str, ...]:
        return (*named(self.names, ~self._kept, ALIASED), *self._reduced.flags)

    @property
    def influence(self) -> Floats:
        return _widened(self._reduced.influence, self._kept)

    def frb(
        self, resamples: int = 999, *, scale_term: ScaleTerm = "exact", rng: Seed = None
    ) -> BootstrapResult:
        result = self._reduced.frb(resamples, scale_term=scale_term, rng=rng)
        influence = influence_values(self._reduced._linearisation(), scale_term)
        return self._with_all(result, _widened(influence.T, self._kept))

    def bootstrap(self, resamples: int = 999, *, rng: Seed = None) -> BootstrapResult:
        return self._with_all(self._reduced.bootstrap(resamples, rng=rng), self.influence)

    def _with_all(self, result: BootstrapResult, influence: Floats) -> BootstrapResult:
        return self._guard(
            BootstrapResult(
                self.coef,
                _widened(result.replicates, self._kept),
                names=self.names,
                dropped=result.dropped,
                influence=partial(np.asarray, influence),
            )
        )

    def _withheld(self) -> dict[int, str]:
        places = np.flatnonzero(self._kept).tolist()
        lone = {places[j]: reason for j, reason in self._reduced._withheld().items()}
        return lone | dict.fromkeys(np.flatnonzero(~self._kept).tolist(), ALIASED)

    def _estimates(self) -> Estimates:
        return self._reduced._estimates()

    def _estimable(self, matrix: Floats) -> Bools:
        """Which combinations would be the same whichever columns had been set aside."""
        excess = matrix[:, ~self._kept] - matrix[:, self._kept] @ self._aliases
        reach = (abs(matrix) / self._sizes).max(axis=1, keepdims=True)
        return np.asarray((abs(excess) <= _TOLERANCE * reach * self._sizes[~self._kept]).all(1))

    def _combined(self, matrix: Floats) -> Floats:
        return np.where(self._estimable(matrix), matrix[:, self._kept] @ self._reduced.coef, np.nan)

    def _summary(
        self,
        matrix: Floats | None,
        names: Sequence[str],
        method: str,
        interval: str,
        level: float,
        resamples: int,
        rng: Seed,
    ) -> Summary:
        summarise = partial(
            self._reduced._summary,
            method=method,
            interval=interval,
            level=level,
            resamples=resamples,
            rng=rng,
        )
        if matrix is None:
            known, flags = self._kept, named(names, ~self._kept, ALIASED)
            part = summarise(None, self._reduced.names)
        else:
            estimable = self._estimable(matrix)
            known = estimable | ~matrix[:, ~self._kept].any(axis=1)
            flags = named(names, ~known, _UNDETERMINED)
            flags += named(names, known & ~estimable, _CONDITIONAL)
            if not known.any():
                raise InputError(flags[0])
            part = summarise(matrix[known][:, self._kept], list(compress(names, known)))
        summary = replace(part, names=names, flags=flags + part.flags)
        for column in COLUMNS:
            setattr(summary, column, _widened(getattr(part, column), known))
        return summary


def with_aliased(reduced: MMFit, x: Floats, names: Sequence[str], kept: Bools) -> AliasedFit:
    """Give a fit to the `kept` columns of `x` a place for every column."""
    if reduced.model.intercept:
        x = np.column_stack([np.ones(len(x)), x])
        names, kept = ["Intercept", *names], np.append(True, kept)
    sizes = np.where(x.any(axis=0), abs(x).max(axis=0), 1)
    aliases = np.linalg.lstsq(x[:, kept] / sizes[kept], x[:, ~kept])[0] / sizes[kept, None]
    return AliasedFit(
        names=tuple(names),
        coef=_widened(reduced.coef, kept),
        covariance=_widened(_widened(reduced.covariance, kept).T, kept).T,
        scale=reduced.scale,
        s_coef=_widened(reduced.s_coef, kept),
        residuals=reduced.residuals,
        weights=reduced.weights,
        converged=reduced.converged,
        model=reduced.model,
        _design=reduced._design,
        _refit=reduced._refit,
        _linear=reduced._linear,
        _reduced=reduced,
        _kept=kept,
        _aliases=aliases,
        _sizes=sizes,
    )


def _widened(values: Floats, kept: Bools) -> Floats:
    """Spread the last axis over all the places, with NaN in the others."""
    wide = np.full((*values.shape[:-1], len(kept)), np.nan)
    wide[..., kept] = values
    return wide
