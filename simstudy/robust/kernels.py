"""The compiled loops over Tukey's bisquare loss. They call each other, so they share a file.

`z` is `Design.z`: p predictors and then y, a column for each observation. A scale `sigma` with
tuning constant `c` travels as `a = 1 / (c sigma)`. Many small problems (starts, resamples) lie side
by side in the innermost dimension, their "lanes", so that loops vectorise across them. A "system"
is the packed lower triangle of a (p + 1)-square matrix whose last row is the right-hand side.
"""

import numpy as np

from simstudy._util.arrays import Bools, Floats, Ints
from simstudy._util.jit import helper, kernel, precompile

_LANES = 128
_ROWS = 512  # rows at a time, to stay in cache
_TILE = 192  # products at a time, likewise
_SINGULAR = 1e-12  # smallest pivot, relative to its diagonal entry
_TOLERANCE = 1e-9  # on a step's change to the fitted values, relative to c sigma
_SAME_BASIN = 3e-3  # in the same units: a candidate this near to a minimum ends there
_TRUST = 0.2  # in the same units: a longer Newton step could land in another basin
_MAX_STEPS = 1000
_HUGE = 1e300


@helper
def _t(r: float, a: float) -> float:
    """The bisquare in one number: rho = 1 - t^3, weight = t^2, psi' = t (5t - 4)."""
    t = 1 - (r * a) ** 2
    return t if t > 0 else 0.0


@helper
def _scale_step(a: float, t2: float, t3: float, n: int, target: float) -> float:
    """One Newton step on sum(rho) = target, given the sums of t^2 and t^3 at `a`.

    The sum is concave in a^2, so steps from below never overshoot. From above, the step is taken
    on the reciprocals, which keeps it positive.
    """
    total, slope = n - t3, max(3 * (t2 - t3), 1e-12)
    gap = (target - total) / slope
    ratio = 1 + gap if gap > 0 else max(target / (target - gap * total), 0.01)
    return min(a * float(np.sqrt(ratio)), _HUGE)


@helper
def _sums(r: Floats, a: float) -> tuple[float, float]:
    t2 = t3 = 0.0
    for i in range(len(r)):
        t = _t(r[i], a)
        t2 += t * t
        t3 += t * t * t
    return t2, t3


@helper
def _m_scale(r: Floats, a: float, target: float, limit: float) -> float:
    """Solve the scale equation from `a`. Past `limit` the residuals are rounding: an exact fit."""
    for _ in range(_MAX_STEPS):
        t2, t3 = _sums(r, a)
        previous, a = a, _scale_step(a, t2, t3, len(r), target)
        if a >= limit and previous >= limit:
            return _HUGE
        if abs(a - previous) < 1e-7 * a:  # quadratic convergence: the next step would be 1e-14
            break
    return a


@helper
def _subtract_fit(z: Floats, gamma: Floats, y: Floats, out: Floats) -> None:
    for first in range(0, len(y), _ROWS):
        part, source = out[first : first + _ROWS], y[first:]
        for i in range(len(part)):
            part[i] = source[i]
        for j in range(len(gamma)):
            column, factor = z[j, first:], gamma[j]
            for i in range(len(part)):
                part[i] -= factor * column[i]


@helper
def _normal_equations(z: Floats, weight: Floats, score: Floats, out: Floats) -> None:
    """One system, in lane 0: sum(weight z z') against sum(score z)."""
    p = len(z) - 1
    for entry in range(len(out)):
        out[entry, 0] = 0.0
    for first in range(0, len(weight), _ROWS):
        entry = 0
        for j in range(p):
            w, zj = weight[first : first + _ROWS], z[j, first:]
            for k in range(j + 1):
                zk, total = z[k, first:], 0.0
                for i in range(len(w)):
                    total += w[i] * zj[i] * zk[i]
                out[entry, 0] += total
                entry += 1
            s, total = score[first:], 0.0
            for i in range(len(w)):
                total += s[i] * zj[i]
            out[p * (p + 1) // 2 + j, 0] += total


@helper
def _weighted_systems(z: Floats, weights: Floats, out: Floats) -> None:
    """Add each lane's least-squares system to `out`: products of z's rows times `weights`."""
    n, lanes = weights.shape
    tile = min(len(out), _TILE)
    part = np.empty((tile, lanes))
    for first in range(0, n, _ROWS // 2):
        block = weights[first : first + _ROWS // 2]
        products = np.empty((tile, len(block)))
        j = k = 0
        for entry in range(0, len(out), tile):
            sums = out[entry : entry + tile]
            for e in range(len(sums)):
                zj, zk, product = z[j, first:], z[k, first:], products[e]
                for i in range(len(block)):
                    product[i] = zj[i] * zk[i]
                j, k = (j + 1, 0) if k == j else (j, k + 1)
            np.dot(products[: len(sums)], block, part[: len(sums)])
            for e in range(len(sums)):
                for lane in range(lanes):
                    sums[e, lane] += part[e, lane]


@helper
def _solve_systems(g: Floats, x: Floats, ok: Bools) -> None:
    """Solve each lane's system `g` into `x` by LDL', destroying `g`.

    `ok` is false where the matrix is not positive definite; those directions get 0.
    """
    p, lanes = x.shape
    for lane in range(lanes):
        ok[lane] = True
    for j in range(p):
        diagonal = g[j * (j + 3) // 2]
        for lane in range(lanes):
            x[j, lane] = _SINGULAR * (abs(diagonal[lane]) + 1)
    for j in range(p):
        pivot = g[j * (j + 3) // 2]
        for lane in range(lanes):
            usable = pivot[lane] > x[j, lane]
            ok[lane] &= usable
            pivot[lane] = 1 / pivot[lane] if usable else 0.0
        for i in range(j + 1, p + 1):
            gij = g[i * (i + 1) // 2 + j]
            for k in range(j + 1, min(i + 1, p)):
                gik, gkj = g[i * (i + 1) // 2 + k], g[k * (k + 1) // 2 + j]
                for lane in range(lanes):
                    gik[lane] -= gij[lane] * gkj[lane] * pivot[lane]
    for j in range(p - 1, -1, -1):
        right, pivot, xj = g[p * (p + 1) // 2 + j], g[j * (j + 3) // 2], x[j]
        for i in range(j + 1, p):
            gij, xi = g[i * (i + 1) // 2 + j], x[i]
            for lane in range(lanes):
                right[lane] -= gij[lane] * xi[lane]
        for lane in range(lanes):
            xj[lane] = right[lane] * pivot[lane]


@helper
def _lane_scales(r: Floats, a: Floats, target: float, least: int) -> None:
    """Step each lane's scale toward its root: `least` times, then until the best has settled."""
    n, lanes = r.shape
    t2, t3 = np.empty(lanes), np.empty(lanes)
    for step in range(1, _MAX_STEPS):
        for lane in range(lanes):
            t2[lane] = t3[lane] = 0.0
        for i in range(0, n - 1, 2):  # two rows a pass halve the traffic to the sums
            one, two = r[i], r[i + 1]
            for lane in range(lanes):
                t, u = _t(one[lane], a[lane]), _t(two[lane], a[lane])
                t2[lane] += t * t + u * u
                t3[lane] += t * t * t + u * u * u
        for lane in range(lanes if n % 2 else 0):
            t = _t(r[n - 1, lane], a[lane])
            t2[lane] += t * t
            t3[lane] += t * t * t
        for lane in range(lanes):
            t2[lane] = _scale_step(a[lane], t2[lane], t3[lane], n, target)
        best = change = 0.0
        for lane in range(lanes if step >= least else 0):
            if t2[lane] > best:
                best, change = t2[lane], t2[lane] - a[lane]
        for lane in range(lanes):
            a[lane] = t2[lane]
        if step >= least and abs(change) <= 0.1 * best:
            break


@kernel
def screen(z: Floats, starts: Floats, target: float, keep: int) -> Floats:
    """Take one reweighting step from each start; return the `keep` of least scale, best first.

    Each row of the result is p coefficients and then `a`.
    """
    (p, count), n = starts.shape, z.shape[1]
    kept = np.zeros((min(keep, count), p + 1))
    guess = 0.0  # from y's units at first, and then from the best scale so far
    for i in range(n):
        guess = max(guess, abs(z[p, i]))
    guess = min(4 / guess, _HUGE)
    for first in range(0, count, _LANES):
        lanes = min(_LANES, count - first)
        gamma, a, r = np.empty((p + 1, lanes)), np.empty(lanes), np.empty((n, lanes))
        for j in range(p):
            part = starts[j, first:]
            for lane in range(lanes):
                gamma[j, lane] = part[lane]
        for lane in range(lanes):
            gamma[p, lane], a[lane] = -1.0, guess
        np.dot(z.T, gamma, r)
        _lane_scales(r, a, target, 2)
        for i in range(n):
            for lane in range(lanes):
                r[i, lane] = _t(r[i, lane], a[lane]) ** 2
        system, ok = np.zeros(((p + 1) * (p + 2) // 2, lanes)), np.empty(lanes, np.bool_)
        _weighted_systems(z, r, system)
        _solve_systems(system, gamma[:p], ok)
        for lane in range(lanes):
            for j in range(0 if ok[lane] else p):
                gamma[j, lane] = starts[j, first + lane]
        np.dot(z.T, gamma, r)
        for lane in range(lanes):  # only lanes near the bar matter, and from there one step does
            a[lane] = max(a[lane], kept[-1, p])
        _lane_scales(r, a, target, 1)
        bar = kept[-1, p]
        for lane in range(lanes):
            place = len(kept) if a[lane] > bar else 0
            while place > 0 and a[lane] > kept[place - 1, p]:
                place -= 1
                for j in range(p + 1):
                    if place + 1 < len(kept):
                        kept[place + 1, j] = kept[place, j]
                    kept[place, j] = gamma[j, lane] if j < p else a[lane]
        guess = 0.6 * kept[0, p]
    return kept


@kernel
def descend(z: Floats, fits: Floats, target: float, rounding: Floats, converged: Bools) -> None:
    """Take each row of `fits` (coefficients, then `a`) down to a local minimum, in place.

    With `target` > 0 this is the S step, which solves for the scale as it goes; with 0 it is the
    M step, at a fixed scale. Each step blends Newton's with reweighting, which cannot go uphill,
    and leans to reweighting whenever a step fails. A fit that runs into an earlier one's minimum
    gets `a` = 0, and an exact fit gets infinity.
    """
    p, n = len(z) - 1, z.shape[1]
    r, weight, trial = np.empty(n), np.empty(n), np.empty(n)
    system, step = np.empty(((p + 1) * (p + 2) // 2, 1)), np.empty((p, 1))
    ok = np.empty(1, np.bool_)
    for index in range(len(fits)):
        gamma, a = fits[index, :p], min(fits[index, p], _HUGE)
        _subtract_fit(z, gamma, z[p], r)
        caution, moved, converged[index] = 0.25, True, False
        for _ in range(_MAX_STEPS):
            if target > 0 and moved:
                noise = 1 / _HUGE
                for j in range(p):
                    noise += rounding[j] * abs(gamma[j])
                a = _m_scale(r, min(a, 1 / noise), target, 1 / noise)
                if a == _HUGE:
                    a, converged[index] = np.inf, True
                for other in range(index):
                    distance = 0.0
                    for j in range(p):
                        distance += ((gamma[j] - fits[other, j]) * a) ** 2
                    if distance < _SAME_BASIN**2 and a <= fits[other, p]:
                        a, converged[index] = 0.0, True
            if converged[index]:
                break
            before = 0.0
            for i in range(n):
                t = _t(r[i], a)
                before += t * t * t
                weight[i] = t * (t - 4 * (1 - caution) * (1 - t))
                trial[i] = t * t * r[i]
            _normal_equations(z, weight, trial, system)
            _solve_systems(system, step, ok)
            length = 0.0
            for j in range(p):
                length += (step[j, 0] * a) ** 2
            moved = caution == 1 or (ok[0] and length < _TRUST**2)
            if moved:
                _subtract_fit(z, step.ravel(), r, trial)
                moved = caution == 1 or _sums(trial, a)[1] >= before * (1 - 1e-13)
            if moved:
                for j in range(p):
                    gamma[j] += step[j, 0]
                r, trial = trial, r
                converged[index] = length < _TOLERANCE**2
                caution = caution / 4 if caution > 0.1 and length > 1e-4 else 0.0
            else:
                caution = min(1.0, max(4 * caution, 1 / 16))
        fits[index, p] = a


@kernel
def adopt_rows(z: Floats, fit: Floats, weight: Floats, inverse: Floats, rows: Ints) -> bool:
    """Shift the fit of each row's level until it passes through that row, where this lowers rho.

    `inverse` is of the Gram matrix under `weight`. The level is found as the rows whose fitted
    values answer most to this one, so any coding of a factor will do.
    """
    p, n, moved = len(z) - 1, z.shape[1], False
    r, trial, zeros, sums = np.empty(n), np.empty(n), np.zeros(n), np.empty(p)
    _subtract_fit(z, fit[:p], z[p], r)
    best = _sums(r, fit[p])[1]
    for index in range(len(rows)):
        row = rows[index]
        if _t(r[row], fit[p]) > 0:  # an earlier shift took it in
            continue
        for j in range(p):
            sums[j] = -z[j, row]
        _subtract_fit(z, np.dot(inverse, sums), zeros, trial)
        most = 0.0
        for i in range(n):
            most = max(most, trial[i] if weight[i] > 0 else 0.0)
        for j in range(p):
            total = 0.0
            for i in range(n):
                total += z[j, i] * weight[i] * (trial[i] > most / 2)
            sums[j] = total
        step, along = np.dot(inverse, sums), 0.0
        for j in range(p):
            along += step[j] * z[j, row]
        for j in range(p):
            step[j] *= r[row] / along
        _subtract_fit(z, step, r, trial)
        kept = _sums(trial, fit[p])[1]
        if kept > best + 1e-6:
            r, trial = trial, r
            best, moved = kept, True
            for j in range(p):
                fit[j] += step[j]
    return moved


@kernel
def linearise(
    z: Floats, s_fit: Floats, m_fit: Floats, back: Floats, b: float
) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats, Floats]:
    """The first-order terms of the MM estimator; docs/methods.md has the formulas.

    Returns the residuals, weights and rho of each row; M, from z's coordinates to x's; and d, the
    influence values (p, n) and the covariance for x. The last four are NaN where A is not positive
    definite.
    """
    p, n = len(back), z.shape[1]
    r, weight, rho, work = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    _subtract_fit(z, s_fit[:p], z[p], rho)
    t2, t3 = _sums(rho, s_fit[p])
    mean_rho = 1 - t3 / n
    _subtract_fit(z, m_fit[:p], z[p], r)
    for i in range(n):
        rho[i] = 1 - _t(rho[i], s_fit[p]) ** 3
        t = _t(r[i], m_fit[p])
        weight[i] = t * (5 * t - 4)
        work[i] = -weight[i] * r[i] / (6 * (t2 - t3))  # the divisor is sum(rho'(v) v)
    system = np.empty(((p + 1) * (p + 2) // 2, p + 1))
    _normal_equations(z, weight, work, system)
    right = p * (p + 1) // 2
    for entry in range(len(system)):  # lane 0 gives d, and the others give A^-1
        for j in range(p):
            system[entry, j + 1] = system[entry, 0] if entry < right else entry == right + j
    solved, ok = np.empty((p, p + 1)), np.empty(p + 1, np.bool_)
    _solve_systems(system, solved, ok)
    for j in range(0 if ok[0] else p):
        for k in range(p + 1):
            solved[j, k] = np.nan
    mapped = np.dot(back, solved)
    influence = np.zeros((p, n))
    for i in range(n):
        weight[i] = _t(r[i], m_fit[p]) ** 2
    for j in range(p):
        row, d = influence[j], mapped[j, 0]
        _subtract_fit(z, mapped[j, 1:], row, row)
        for i in range(n):
            row[i] = d * (rho[i] - mean_rho) - row[i] * weight[i] * r[i]
    covariance, correction = np.dot(influence, influence.T), np.zeros((p, p))
    _normal_equations(z, weight, work, system)
    for j in range(p):
        for k in range(p):
            covariance[j, k] += n * (mean_rho**2 - b**2) * mapped[j, 0] * mapped[k, 0]
            gram = system[max(j, k) * (max(j, k) + 1) // 2 + min(j, k), 0]
            for i in range(p):
                correction[i, k] += mapped[i, j + 1] * gram
    return r, weight, rho, correction, mapped[:, 0], influence, covariance


@kernel
def add_resampled_rows(
    z: Floats, r: Floats, weight: Floats, rho: Floats, first: int, counts: Floats, out: Floats
) -> None:
    """Add the rows from `first` to each resample's FRB system. Its spare last entry sums rho."""
    p, (rows, lanes) = len(z) - 1, counts.shape
    scaled, sums = np.empty((p + 1, rows)), out[-1]
    for i in range(rows):
        root, own = np.sqrt(weight[first + i]), rho[first + i]
        for j in range(p):
            scaled[j, i] = root * z[j, first + i]
        scaled[p, i] = root * r[first + i]
        for lane in range(lanes):
            sums[lane] += own * counts[i, lane]
    _weighted_systems(scaled, counts, out[:-1])


@kernel
def resampled_shifts(systems: Floats, correction: Floats, d: Floats, rho: Floats) -> Floats:
    """Each FRB replicate less the estimate, (p, kept). Singular systems are left out."""
    p, lanes = len(d), systems.shape[1]
    steps, ok, total = np.empty((p, lanes)), np.empty(lanes, np.bool_), 0.0
    for i in range(len(rho)):
        total += rho[i]
    _solve_systems(systems, steps, ok)
    found, kept = np.dot(correction, steps), 0
    for j in range(p):
        kept = 0
        for lane in range(lanes):
            found[j, kept] = found[j, lane] + d[j] * (systems[-1, lane] - total)
            kept += ok[lane]
    return found[:, :kept]  # type: ignore[no-any-return]


precompile(
    "MM regression",
    {
        screen: "f8[:, ::1], f8[:, ::1], f8, i8",
        descend: "f8[:, ::1], f8[:, ::1], f8, f8[::1], b1[::1]",
        adopt_rows: "f8[:, ::1], f8[::1], f8[::1], f8[:, ::1], i8[::1]",
        linearise: "f8[:, ::1], f8[::1], f8[::1], f8[:, ::1], f8",
        add_resampled_rows: "f8[:, ::1], f8[::1], f8[::1], f8[::1], i8, f8[:, ::1], f8[:, ::1]",
        resampled_shifts: "f8[:, ::1], f8[:, ::1], f8[:], f8[::1]",
    },
)
