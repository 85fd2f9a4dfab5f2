"""Elemental starts: exact fits through p random rows that are linearly independent.

Starts lie in the innermost dimension ("lanes"), so that each loop vectorises across them. Rows
join a start one at a time, and one that depends on those before it is drawn again (Koller and
Stahel 2017), so designs with rare dummies get as many starts as any other.
"""

import numpy as np

from simstudy._util.arrays import Floats, Ints
from simstudy._util.jit import helper, kernel, precompile

_DEPENDENT = 1e-12  # a row is dependent when this share of its squared norm is new
_GOLDEN = 0.6180339887498949
_LANES = 128


@helper
def _dots(a: Floats, b: Floats, out: Floats) -> None:
    """Each lane's inner product. Four terms a pass spare most of the traffic to the sums."""
    whole = len(b) - len(b) % 4
    for lane in range(len(out)):
        out[lane] = 0.0
    for j in range(0, whole, 4):
        a0, a1, a2, a3 = a[j], a[j + 1], a[j + 2], a[j + 3]
        b0, b1, b2, b3 = b[j], b[j + 1], b[j + 2], b[j + 3]
        for i in range(len(out)):
            out[i] += a0[i] * b0[i] + a1[i] * b1[i] + a2[i] * b2[i] + a3[i] * b3[i]
    for j in range(whole, len(b)):
        a0, b0 = a[j], b[j]
        for i in range(len(out)):
            out[i] += a0[i] * b0[i]


@helper
def _project_out(a: Floats, unit: Floats, along: Floats) -> None:
    _dots(a, unit, along)
    for j in range(len(unit)):
        for lane in range(len(along)):
            a[j, lane] -= along[lane] * unit[j, lane]


@helper
def _independent_row(table: Floats, normal: Floats, length: float, u: float) -> int:
    """A row with a part along `normal`. Golden-ratio steps from u reach all n within 3n tries."""
    n, p = len(table), len(normal)
    row = np.uint64(0)
    for _ in range(3 * n):
        u += _GOLDEN - (u + _GOLDEN >= 1)
        row, along = np.uint64(min(u * n, n - 1)), 0.0
        for j in range(p):
            along += normal[j] * table[row, j]
        if along * along > table[row, p + 1] * length:
            break
    return int(row)


@helper
def _interpolate(table: Floats, rows: Ints, uniforms: Floats) -> Floats:
    """Gram-Schmidt on each lane's rows, moving its coefficients through each row as it joins."""
    p, lanes = rows.shape
    gamma, basis = np.zeros((p, lanes)), np.empty((p, p, lanes))
    normal, own = np.empty((p, lanes)), np.empty(p)  # orthogonal to the rows so far
    length, along, miss = np.empty(lanes), np.empty(lanes), np.empty(lanes)
    for j in range(p):
        for lane in range(lanes):
            normal[j, lane] = 1 / (j + np.pi)  # any direction that no design is orthogonal to
    for k in range(p):
        q = basis[k]
        for j in range(p):
            for lane in range(lanes):
                q[j, lane] = table[np.uint64(rows[k, lane]), j]
        _dots(q, normal, along)
        _dots(normal, normal, length)
        for lane in range(lanes):
            row = np.uint64(rows[k, lane])
            if not along[lane] ** 2 > table[row, p + 1] * length[lane]:
                for j in range(p):
                    own[j] = normal[j, lane]
                row = np.uint64(_independent_row(table, own, length[lane], uniforms[lane, k]))
                for j in range(p):
                    q[j, lane] = table[row, j]
            miss[lane] = table[row, p]
        _dots(q, gamma, along)
        for lane in range(lanes):
            miss[lane] -= along[lane]
        for earlier in range(k):
            _project_out(q, basis[earlier], along)
        _dots(q, q, length)
        for lane in range(lanes):
            length[lane] = 1 / np.sqrt(length[lane]) if length[lane] > 0 else 0.0
            miss[lane] *= length[lane]
        for j in range(p):
            for lane in range(lanes):
                q[j, lane] *= length[lane]
                gamma[j, lane] += miss[lane] * q[j, lane]
        if k < p - 1:
            _project_out(normal, q, along)
    return gamma


@kernel
def elemental_starts(z: Floats, uniforms: Floats) -> Floats:
    """Coefficients, (p, starts), from `uniforms`, (starts, p), which choose the rows."""
    (starts, p), n = uniforms.shape, z.shape[1]
    out, order = np.empty((p, starts)), np.arange(n)
    table = np.zeros((n, p + 2))  # each row's predictors, y, and the bar for being independent
    for i in range(n):
        for j in range(p + 1):
            table[i, j] = z[j, i]
            table[i, p + 1] += _DEPENDENT * z[j, i] ** 2 if j < p else 0.0
    width = max(16, min(_LANES, 2**12 // p**2 * 16))  # keeps the bases in cache
    for first in range(0, starts, width):
        block = uniforms[first : first + width]
        rows = np.empty((p, len(block)), np.int64)
        for lane in range(len(block)):
            for k in range(p):  # a partial Fisher-Yates shuffle
                other = np.uint64(k + int(block[lane, k] * (n - k)))
                rows[k, lane] = order[other]
                order[other] = order[k]
                order[k] = rows[k, lane]
        gamma = _interpolate(table, rows, block)
        for j in range(p):
            part = out[j, first:]
            for lane in range(len(block)):
                part[lane] = gamma[j, lane]
    return out


precompile("the elemental starts", {elemental_starts: "f8[:, ::1], f8[:, ::1]"})
