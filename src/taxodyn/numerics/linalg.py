"""Cholesky factors and solves for matrices too small to be worth a LAPACK call.

Each works in place on the leading ``n`` rows and columns, and reads only the lower triangle.
"""

import math

from taxodyn.numerics import vector
from taxodyn.numerics.jit import Floats, compiled


@compiled
def cholesky(matrix: Floats, n: int) -> float:
    """Overwrite the lower triangle with its factor L; return ``log det L``, NaN if there is none."""
    log_det = 0.0
    product = 1.0
    for i in range(n):
        for j in range(i + 1):
            total = matrix[i, j]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = total / matrix[j, j] if j < i else math.sqrt(total)
        product *= matrix[i, i]
        if i == n - 1 or not 1.0 / vector.roomy(product) < product < vector.roomy(product):
            # The second term is NaN if the product is.
            log_det += vector.log(product) + 0.0 / product
            product = 1.0
    return log_det


@compiled
def solve_lower(factor: Floats, x: Floats, n: int) -> None:
    """``x <- L^-1 x``."""
    for i in range(n):
        total = x[i]
        for k in range(i):
            total -= factor[i, k] * x[k]
        x[i] = total / factor[i, i]


@compiled
def solve_upper(factor: Floats, x: Floats, n: int) -> None:
    """``x <- L'^-1 x``."""
    for i in range(n - 1, -1, -1):
        value = x[i] / factor[i, i]
        x[i] = value
        for k in range(i):
            x[k] -= factor[i, k] * value
