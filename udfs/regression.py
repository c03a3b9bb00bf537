"""Small linear models, fitted by iteratively reweighted least squares. The first input is the constant 1."""

import numpy as np

from stpme_db.udfs.jit import Bools, Floats

ROUNDS = 25
LEAST_RESIDUAL = 0.01  # a smaller one gets no more weight


def fit_logistic(inputs: Floats, outcomes: Bools, penalty: float) -> Floats:
    """Logistic regression, with an L2 penalty on the weights of the standardised inputs.

    Half an outcome of each kind is added at the inputs' mean, so that the weights stay finite.
    """
    x, to_raw, ridge = _standardised(inputs, penalty)
    x, y = np.vstack([x, np.eye(1, x.shape[1])]), np.append(outcomes, 0.5)
    weights = np.zeros(x.shape[1])
    for _ in range(ROUNDS):
        chances = 1 / (1 + np.exp(-np.clip(x @ weights, -30, 30)))
        hessian = (x.T * (chances * (1 - chances))) @ x + ridge
        step = np.linalg.solve(hessian, x.T @ (y - chances) - ridge @ weights)
        weights += step
        if np.abs(step).max() < 1e-6:
            break
    return to_raw @ weights


def fit_quantile(inputs: Floats, values: Floats, level: float, penalty: float) -> Floats:
    """Quantile regression, penalised in the same way. A share `level` of the values lie at or below the fit."""
    if not len(values):
        return np.zeros(inputs.shape[1])
    x, to_raw, ridge = _standardised(inputs, penalty)
    emphasis = np.ones(len(values))
    for _ in range(ROUNDS):
        weights = np.linalg.solve((x.T * emphasis) @ x + ridge, x.T @ (emphasis * values))
        residuals = values - x @ weights
        emphasis = np.where(residuals > 0, level, 1 - level) / np.maximum(np.abs(residuals), LEAST_RESIDUAL)
    weights[0] += np.quantile(residuals, level)
    return to_raw @ weights


def _standardised(inputs: Floats, penalty: float) -> tuple[Floats, Floats, Floats]:
    """The inputs with mean 0 and deviation about 1, the matrix that takes weights back, and that of the penalty."""
    count, size = max(len(inputs), 1), inputs.shape[1]
    means = inputs.sum(axis=0) / count
    means[0] = 0.0
    scales = np.sqrt(((inputs - means) ** 2).sum(axis=0) / count + 0.01)  # an input that hardly varies stays small
    scales[0] = 1.0
    to_raw = np.diag(1 / scales)
    to_raw[0] -= means / scales
    return (inputs - means) / scales, to_raw, np.diag([1e-9] + [penalty] * (size - 1))
