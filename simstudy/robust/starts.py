"""Elemental starts: exact fits through p random rows that are linearly independent.

Starts lie in the innermost dimension ("lanes"), so that each loop vectorises across them. Rows
join a start one at a time, and one that depends on those before it is drawn again (Koller and
Stahel 2017), so designs with rare dummies get as many starts as any other.
"""

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.jit import helper, kernel, precompile

_DEPENDENT = 1e-12  # a row is dependent when this share of its squared norm is new
_GOLDEN = 0.6180339887498949
_LANES = 128


@helper
def _dots(a: Floats, b: Floats, out: Floats) -> None:
    for lane in range(len(out)):
        out[lane] = 0.0
    for j in range(len(b)):
        for lane in range(len(out)):
            out[lane] += a[j, lane] * b[j, lane]


@helper
def _independent_row(z: Floats, basis: Floats, lane: int, u: float, normal: Floats) -> int:
    """A row outside the span of a lane's basis: one with a part along a normal to that span."""
    p, n = len(normal), z.shape[1]
    for j in range(p):
        normal[j] = 1 / (j + np.pi)  # any direction that no design is orthogonal to
    for k in range(len(basis)):
        along = 0.0
        for j in range(p):
            along += normal[j] * basis[k, j, lane]
        for j in range(p):
            normal[j] -= along * basis[k, j, lane]
    length = 0.0
    for j in range(p):
        length += normal[j] ** 2
    row = 0
    for _ in range(3 * n):  # golden-ratio steps from u reach every row within 3n tries
        u += _GOLDEN
        u -= np.floor(u)
        row = int(u * n)
        along = size = 0.0
        for j in range(p):
            along += normal[j] * z[j, row]
            size += z[j, row] ** 2
        if along * along > _DEPENDENT * size * length:
            break
    return row


@helper
def _interpolate(z: Floats, rows: Ints, uniforms: Floats) -> Floats:
    """Gram-Schmidt on each lane's rows, moving its coefficients through each row as it joins."""
    p, lanes = rows.shape
    gamma, basis = np.zeros((p, lanes)), np.empty((p, p, lanes))
    row, normal = np.empty((p + 1, lanes)), np.empty(p)
    size, new, along = np.empty(lanes), np.empty(lanes), np.empty(lanes)
    for k in range(p):
        q = basis[k]
        for attempt in range(2):
            for j in range(p + 1):
                for lane in range(lanes):
                    row[j, lane] = z[j, np.uint64(rows[k, lane])]
            for j in range(p):
                for lane in range(lanes):
                    q[j, lane] = row[j, lane]
            _dots(q, q, size)
            for earlier in range(k):
                _dots(q, basis[earlier], along)
                for j in range(p):
                    for lane in range(lanes):
                        q[j, lane] -= along[lane] * basis[earlier, j, lane]
            _dots(q, q, new)
            redrawn = False
            for lane in range(lanes if attempt == 0 else 0):
                if not new[lane] > _DEPENDENT * size[lane]:
                    rows[k, lane] = _independent_row(z, basis[:k], lane, uniforms[lane, k], normal)
                    redrawn = True
            if not redrawn:
                break
        _dots(row, gamma, along)
        for lane in range(lanes):
            new[lane] = 1 / np.sqrt(new[lane]) if new[lane] > 0 else 0.0
            along[lane] = (row[p, lane] - along[lane]) * new[lane]
        for j in range(p):
            for lane in range(lanes):
                q[j, lane] *= new[lane]
                gamma[j, lane] += along[lane] * q[j, lane]
    return gamma


@kernel
def elemental_starts(z: Floats, uniforms: Floats) -> Floats:
    """Coefficients, (p, starts), from `uniforms`, (starts, p), which choose the rows."""
    (starts, p), n = uniforms.shape, z.shape[1]
    out, order = np.empty((p, starts)), np.arange(n)
    width = max(8, min(_LANES, 2**17 // p**2))  # keeps the bases in cache
    for first in range(0, starts, width):
        block = uniforms[first : first + width]
        rows = np.empty((p, len(block)), np.int64)
        for lane in range(len(block)):
            for k in range(p):  # a partial Fisher-Yates shuffle
                other = np.uint64(k + int(block[lane, k] * (n - k)))
                rows[k, lane] = order[other]
                order[other] = order[k]
                order[k] = rows[k, lane]
        gamma = _interpolate(z, rows, block)
        for j in range(p):
            part = out[j, first:]
            for lane in range(len(block)):
                part[lane] = gamma[j, lane]
    return out


precompile("the elemental starts", {elemental_starts: "f8[:, ::1], f8[:, ::1]"})
