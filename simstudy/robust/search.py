"""The S estimator, by the fast-S search of Salibián-Barrera and Yohai (2006)."""

import numpy as np

from simstudy._util.arrays import Bools, Floats, Ints
from simstudy.robust.design import Design
from simstudy.robust.kernels import adopt_rows, descend, screen
from simstudy.robust.starts import elemental_starts

_KEEP = 5  # candidates taken to convergence
_MANY = 10  # coefficients, from which a random start is seldom free of bad rows
_THIN = 0.05  # leverage, against the rows that have a weight: about 20 of them or fewer
_MAX_ROUNDS = 20
_LARGE = 2000  # rows, past which the search runs on subsets
_SUBSETS = 5
_SUBSET_ROWS = 400  # or 10 for each coefficient


def s_estimate(
    design: Design, x: Floats, target: float, starts: int, rng: np.random.Generator
) -> tuple[Floats, bool]:
    """The fit (coefficients of z, then `a`) of least scale with sum(rho) = `target`.

    Also says whether it converged.
    """
    p, n = len(design.back), design.z.shape[1]
    # Where exactly `target` residuals are not 0, every small scale is a root: take the least.
    target *= 1 + 1e-12

    def search(z: Floats, x: Floats) -> Floats:
        candidates = elemental_starts(z, rng.random((starts, p)))
        if p >= _MANY:
            candidates = np.column_stack([candidates, _central_start(z, x)])
        return screen(z, candidates, target * z.shape[1] / n, _KEEP)

    def converge(z: Floats, fits: Floats) -> Bools:
        converged = np.empty(len(fits), bool)
        descend(z, fits, target * z.shape[1] / n, design.rounding, converged)
        return converged

    size = max(_SUBSET_ROWS, 10 * p)
    if n <= max(_LARGE, _SUBSETS * size):
        fits = search(design.z, x)
    else:  # every subset gets all the starts, and their best meet on the subsets' union
        drawn = rng.choice(n, (_SUBSETS, size), replace=False)
        subsets = [_completed(design.z[:p], rows, rng) for rows in drawn]
        found = np.vstack([search(design.z.take(rows, axis=1), x[rows]) for rows in subsets])
        union = design.z.take(np.unique(np.concatenate(subsets)), axis=1)
        fits = screen(union, found[:, :p].T.copy(), target * union.shape[1] / n, _KEEP)
        converge(union, fits)
        fits = fits[fits[:, p] > 0]  # the distinct minima
    converged = converge(design.z, fits)
    best = fits[:, p].argmax()
    fit, done = fits[best], converged.item(best)
    if p > 4 and np.count_nonzero(x) <= x.size - n / 2:  # there are dummies
        for _ in range(_MAX_ROUNDS):
            if fit[p] == np.inf or not _revisit_levels(design.z, fit):
                break
            done = converge(design.z, fit[None]).item()
    return fit, done


def _revisit_levels(z: Floats, fit: Floats) -> bool:
    """Try each rejected row whose fitted value rests on few others.

    Every start takes a row from each level of a factor. With many levels some of those rows are
    bad, and reweighting never leaves them. This moves one level at a time to its other rows.
    """
    x, p = z[:-1], len(z) - 1
    weights = np.maximum(1 - ((z[p] - fit[:p] @ x) * fit[p]) ** 2, 0) ** 2
    gram = (x * weights) @ x.T
    rejected = np.flatnonzero(weights == 0)
    own = x.take(rejected, axis=1)
    inverse = np.asarray(np.linalg.inv(_ridged(gram)), float)
    leverage = np.einsum("ij,ij->j", inverse @ own, own)
    thin = np.flatnonzero(leverage > _THIN)
    thin = thin[np.argsort(-leverage[thin], kind="stable")[: 20 * p]]
    return adopt_rows(z, fit, weights, inverse, rejected[thin])


@np.errstate(all="ignore")
def _central_start(z: Floats, x: Floats) -> Floats:
    """Least squares on the half of the rows that is nearest to the predictors' medians.

    With 30% bad leverage points and 20 coefficients, one random start in 1,250 misses them all.
    """
    p, n = len(z) - 1, len(x)
    columns = x.T.copy()
    offsets = abs(columns - np.partition(columns, n // 2)[:, n // 2, None])
    spread = np.partition(offsets, n // 2)[:, n // 2, None]
    squares = (offsets / np.where(spread > 0, spread, np.inf)) ** 2
    distance = (squares * squares).sum(axis=0)  # one far column must not drown among the others
    half = z.take(distance.argsort(kind="stable")[: (n + p + 1) // 2], axis=1)
    gram = half[:p] @ half.T
    return np.linalg.solve(_ridged(gram[:, :p]), gram[:, p])


def _ridged(gram: Floats) -> Floats:
    """Invertible even where the rows behind it lack a rare level."""
    return gram + np.diag(1e-10 * (1 + gram.diagonal()))


def _completed(x: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    """`rows`, and some of those that they represent badly, such as a factor's rare levels."""
    for _ in range(len(x)):
        # Rows of length 1, so that far leverage points do not count as badly represented.
        directions = x[:, rows] / np.maximum(np.linalg.norm(x[:, rows], axis=0), 1e-300)
        values, vectors = np.linalg.eigh(directions @ directions.T)
        thin = values < 5  # directions that fewer than about five rows support
        if not thin.any():
            break
        share = np.einsum("ij,ij->j", along := vectors[:, thin].T @ x, along)
        share /= np.maximum(np.einsum("ij,ij->j", x, x), 1e-300)
        share[rows] = 0
        if not len(missed := np.flatnonzero(share > 0.1)):
            break
        rows = np.append(rows, rng.permutation(missed)[: 10 * thin.sum()])
    return rows
