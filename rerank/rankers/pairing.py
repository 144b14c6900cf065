"""Two ways to learn a pair of linear maps that bring matching rows of x and y together."""

import numpy as np

from rerank.toolbox import Array, unit

_TEMPERATURE = 0.1
_NOISE = 0.8  # as a share of the inputs' size; without it the maps learn the pairs by heart
_BATCH = 500
_RATE = 3e-3
_DECAY = 10.0


def correlate(x: Array, y: Array, dimensions: int) -> tuple[Array, Array]:
    """Canonical correlation analysis of principal coordinates, with a ridge that fades as 1/n.

    Each direction is scaled by its correlation, so that weak ones count for little.
    """
    from sklearn.cross_decomposition import PLSSVD

    x_scale, y_scale = (
        (variance + variance.sum() / len(x) + 1e-12) ** -0.5
        for variance in (x.var(axis=0), y.var(axis=0))
    )
    x, y = x * x_scale, y * y_scale  # whitened, so that covariances are correlations
    found = PLSSVD(min(dimensions, *x.shape, y.shape[1]), scale=False).fit(x, y)
    correlation = np.multiply(*found.transform(x, y)).mean(axis=0)
    return (
        np.asarray(x_scale[:, None] * found.x_weights_ * correlation, x.dtype),
        np.asarray(y_scale[:, None] * found.y_weights_ * correlation, y.dtype),
    )


class _Map:
    """A linear map into unit vectors, trained by AdamW on noisy copies of its rows."""

    def __init__(self, rows: Array, dimensions: int, random: np.random.Generator) -> None:
        self.scale = 1 / max(float(rows.std()), 1e-12)
        self.weights = 0.003 * random.standard_normal((rows.shape[1], dimensions), np.float32)
        self._rows, self._random = rows * self.scale, random
        self._mean, self._square = np.zeros_like(self.weights), np.zeros_like(self.weights)

    def forward(self, batch: Array) -> Array:
        noise = self._random.random((len(batch), self._rows.shape[1]), np.float32) - 0.5
        self._input = self._rows[batch] + _NOISE * 12**0.5 * noise
        self._raw = self._input @ self.weights
        return unit(self._raw)

    def backward(self, pull: Array, step: int, rate: float) -> None:
        """Take a step, given the loss's gradient at the last output."""
        output = unit(self._raw)
        across = pull - output * (pull * output).sum(axis=1, keepdims=True)
        gradient = self._input.T @ (across / np.linalg.norm(self._raw, axis=1, keepdims=True))
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient**2 - self._square)
        unbiased = (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        self.weights -= rate * unbiased * self._mean / (np.sqrt(self._square) + 1e-8)
        self.weights *= 1 - rate * _DECAY


def contrast(x: Array, y: Array, dimensions: int, epochs: int) -> tuple[Array, Array]:
    """Maps under which each row picks its partner from a batch: symmetric InfoNCE, as in CLIP."""
    random = np.random.default_rng(0)
    left, right = _Map(x, dimensions, random), _Map(y, dimensions, random)
    splits = -(-len(x) // _BATCH)
    rounds = range(max(epochs, 100 // splits))  # small sets still need about 100 steps
    batches = [
        batch for _ in rounds for batch in np.array_split(random.permutation(len(x)), splits)
    ]
    for step, batch in enumerate(batches, 1):
        a, b = left.forward(batch), right.forward(batch)
        odds = np.exp(a / _TEMPERATURE @ b.T)
        error = odds / odds.sum(axis=0) + odds / odds.sum(axis=1, keepdims=True)
        error[np.diag_indices(len(batch))] -= 2
        rate = _RATE * min(1, 2 * (1 - (step - 1) / len(batches)))  # level, then down to nothing
        left.backward(error @ b, step, rate)
        right.backward(error.T @ a, step, rate)
    return left.weights * left.scale, right.weights * right.scale
