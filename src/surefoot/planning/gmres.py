"""GMRES (Saad and Schultz 1986), preconditioned on the right.

SciPy's version would do the same, but its cost per call and per step is several times that of a
whole policy evaluation on a small model, and its BLAS threads spin against ours.
"""

from collections.abc import Callable

import numpy as np

from surefoot.core.compiled import inline, kernel
from surefoot.core.types import Floats


def gmres(
    multiply: Callable[[Floats], Floats],
    precondition: Callable[[Floats], Floats],
    right_side: Floats,
    reduction: float,
    most_steps: int,
) -> tuple[Floats, float]:
    """One cycle. Returns the solution, and the share of the residual that is left."""
    basis = np.empty((most_steps + 1, len(right_side)))  # untouched rows take no memory
    triangle, rotations = np.zeros((most_steps + 1, most_steps)), np.empty((most_steps, 2))
    projected = np.zeros(most_steps + 1)
    projected[0] = 1.0
    scale = _normalise(right_side, basis[0])
    steps = 0
    while scale and steps < most_steps and abs(projected[steps]) > reduction:
        direction = precondition(basis[steps])
        _arnoldi_step(multiply(direction), steps, basis, triangle, rotations, projected)
        steps += 1
    if not steps:
        return np.zeros(len(right_side)), 0.0
    left = abs(projected[steps])
    if steps == 1:
        return direction * (scale * projected[0] / triangle[0, 0]), left
    return precondition(_combine(basis, triangle, scale * projected[:steps])), left


def norm(vector: Floats) -> float:
    """The length by which `gmres` measures a residual."""
    return _normalise(vector, np.empty(len(vector)))


@kernel
def _normalise(vector: Floats, unit: Floats) -> float:
    """Write the vector's direction to `unit`, and return its length."""
    largest = 0.0
    for entry in vector:
        largest = max(largest, abs(entry))
    if largest < 1e-300:
        return 0.0
    for i in range(len(vector)):
        unit[i] = vector[i] * (1 / largest)  # so that the squares neither overflow nor vanish
    length = np.sqrt(_dot(unit, unit))
    for i in range(len(vector)):
        unit[i] *= 1 / length
    return float(largest * length)


@kernel
def _arnoldi_step(
    image: Floats, step: int, basis: Floats, triangle: Floats, rotations: Floats, projected: Floats
) -> None:
    for j in range(step + 1):
        triangle[j, step] = overlap = _dot(image, basis[j])
        _add_multiple(image, -overlap, basis[j])
    triangle[step + 1, step] = _normalise(image, basis[step + 1])

    for j in range(step + 1):
        above, below = triangle[j, step], triangle[j + 1, step]
        if j == step:
            length = np.hypot(above, below)
            rotations[j, 0], rotations[j, 1] = above / length, below / length
        cosine, sine = rotations[j, 0], rotations[j, 1]
        triangle[j, step] = cosine * above + sine * below
        triangle[j + 1, step] = cosine * below - sine * above
    projected[step + 1] = -rotations[step, 1] * projected[step]
    projected[step] *= rotations[step, 0]


@kernel
def _combine(basis: Floats, triangle: Floats, weights: Floats) -> Floats:
    """Solve the triangle for the basis vectors' weights, and add the vectors up."""
    total = np.zeros(basis.shape[1])
    for j in range(len(weights) - 1, -1, -1):
        for k in range(j + 1, len(weights)):
            weights[j] -= triangle[j, k] * weights[k]
        weights[j] /= triangle[j, j]
        _add_multiple(total, weights[j], basis[j])
    return total


@inline
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@inline
def _add_multiple(total: Floats, factor: float, vector: Floats) -> None:
    for i in range(len(total)):
        total[i] += factor * vector[i]
