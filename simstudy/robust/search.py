"""The S estimator, by the fast-S search of Salibián-Barrera and Yohai (2006)."""

import numpy as np

from simstudy.arrays import Floats
from simstudy.robust.design import Design
from simstudy.robust.kernels import descend, screen
from simstudy.robust.starts import elemental_starts

_KEEP = 5  # candidates taken to convergence
_SUBSET = 2000  # rows that the search looks at, unless there are many coefficients


def s_estimate(
    design: Design, target: float, starts: int, rng: np.random.Generator
) -> tuple[Floats, bool]:
    """The fit (coefficients of z, then `a`) of least scale with sum(rho) = `target`.

    Also says whether it converged.
    """
    p, n = len(design.back), design.z.shape[1]
    # Where exactly `target` residuals are not 0, every small scale is a root: take the least.
    target *= 1 + 1e-12
    size = max(_SUBSET, 20 * p)
    z = design.z if n <= size else _subset(design.z, size, rng)
    share = z.shape[1] / n
    fits = screen(z, elemental_starts(z, rng.random((starts, p))), target * share, _KEEP)
    converged = np.empty(len(fits), bool)
    descend(z, fits, target * share, design.rounding, converged)
    if n > size:
        fits = fits[fits[:, p] > 0]  # the distinct minima
        descend(design.z, fits, target, design.rounding, converged)
    best = fits[:, p].argmax()
    return fits[best], converged.item(best)


def _subset(z: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Random rows, with those that they represent badly, such as a factor's rare levels."""
    x = z[:-1]
    rows = rng.choice(z.shape[1], size, replace=False)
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
    return np.ascontiguousarray(z[:, rows])
