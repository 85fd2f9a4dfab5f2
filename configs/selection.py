"""A sparse linear model, two ways to select its predictors, and their score."""

import numpy as np
from scipy.linalg import toeplitz

from simstudy import Sample

Data = tuple[np.ndarray, np.ndarray]
ACTIVE = 5  # predictors that matter


def draw(rng: np.random.Generator, n: int, p: int, signal: float) -> Sample:
    """Normal predictors with correlation 0.5 to their neighbours, and errors of variance 1."""
    covariance = toeplitz(0.5 ** np.arange(p))
    beta = np.where(np.arange(p) < ACTIVE, signal, 0.0)
    x = rng.multivariate_normal(np.zeros(p), covariance, n, method="cholesky")
    return Sample((x, x @ beta + rng.normal(size=n)), truth=(beta, covariance))


def lasso(data: Data) -> np.ndarray:
    """The lasso, with its penalty chosen by five-fold cross-validation."""
    from sklearn.linear_model import LassoCV

    penalties = np.geomspace(2, 0.01, 30)
    return LassoCV(alphas=penalties, cv=5, fit_intercept=False).fit(*data).coef_


def stepwise(data: Data) -> np.ndarray:
    """Add or drop one predictor at a time, for as long as that lowers BIC."""
    x, y = data
    n, p = x.shape

    def fit(chosen: set[int]) -> tuple[float, np.ndarray]:
        columns, coefficients = sorted(chosen), np.zeros(p)
        coefficients[columns] = np.linalg.lstsq(x[:, columns], y)[0]
        bic = n * np.log(np.mean((y - x @ coefficients) ** 2)) + len(chosen) * np.log(n)
        return bic, coefficients

    chosen: set[int] = set()
    while True:
        best = min((chosen ^ {j} for j in range(p)), key=lambda other: fit(other)[0])
        if fit(best)[0] >= fit(chosen)[0]:
            return fit(chosen)[1]
        chosen = best


def score(result: np.ndarray, truth: Data) -> dict[str, float]:
    """The expected squared error on a new row, and the shares of predictors that were picked."""
    beta, covariance = truth
    picked = result != 0
    return {
        "test_mse": 1 + (result - beta) @ covariance @ (result - beta),
        "true_positive_rate": picked[beta != 0].mean(),
        "false_positive_rate": picked[beta == 0].mean(),
    }
