"""Fitting the points of a sum: ridge regression, or its logistic kind, on a growing set of steps.

Each split of the sum is a *step*: the difference in score between its two sides. A row's
score is the total of each step times the row's side of it. The ridge draws steps toward zero.

Brackets give an array's axes. The *targets* are amounts in standard deviations, or 1 for
a row of the second class and 0 for one of the first.
"""

import math

import numpy as np

from id3gen.arrays import Array

# On public sets, a step is usually about this large in log odds.
_USUAL_LOG_ODDS = 0.45
# For amounts it is usually this many standard deviations.
_USUAL_DEVIATIONS = 0.2
# The last fit takes steps to follow Student's t with these degrees of freedom, so that a
# plainly large effect is stated in full.
_DEGREES_OF_FREEDOM = 8
# After this many rounds of that fit, the rounded points hardly move.
_SETTLING_ROUNDS = 4

LEAST_LOSS = 1e-8
"""Any smaller loss is an exact fit."""


class RidgeFit:
    def __init__(self, labels: Array, is_logistic: bool, most_steps: int) -> None:
        """Start with just the intercept.

        `labels` [statistic, row] are each row's weight in the two classes, or for amounts
        its weight and then its weighted amount.
        """
        self._is_logistic = is_logistic
        self.weights = labels.sum(axis=0) if is_logistic else labels[0]
        self.total_weight = float(self.weights.sum())
        self.ridge = (_USUAL_LOG_ODDS if is_logistic else _USUAL_DEVIATIONS) ** -2
        self.steps = np.zeros(0)
        self.sides = np.empty((most_steps, len(self.weights)))
        """[step, row]: 1/2 above the step, -1/2 below it, and 0 elsewhere."""
        self._targets = labels[1] / self.weights
        self._signs: list[int] = []
        self._noise = 1.0
        # For amounts, the weighted products of each two steps' sides never change.
        self._products = np.zeros((0, 0))

        # The first step is the intercept, and every row's side of it is 1.
        start = 0.0
        if is_logistic:
            rate = np.average(self._targets, weights=self.weights)
            rate = np.clip(rate, 1e-9, 1 - 1e-9)
            start = math.log(rate / (1 - rate))
        self._scores = np.full(len(self.weights), start)
        self.add(np.ones(len(self.weights)), sign=0, start=start)

    def add(self, sides: Array, sign: int, start: float = 0.0) -> None:
        """Add a step with these `sides` [row], and refit all the steps.

        A `sign` of 1 or -1 holds it to that sign, and 0 leaves it free.
        """
        self.sides[len(self.steps)] = sides
        self.steps = np.append(self.steps, start)
        self._signs.append(sign)
        if not self._is_logistic:  # Give the matrix of products a new row and column.
            products = self.sides[: len(self.steps)] @ (sides * self.weights)
            self._products = np.pad(self._products, (0, 1))
            self._products[-1] = self._products[:, -1] = products
        self._improve(self.ridge)

    def settle(self) -> None:
        """Make the last fit, in which the ridge is weaker on an unusually large step."""
        for _ in range(_SETTLING_ROUNDS):
            largeness = self.ridge * self.steps**2 / _DEGREES_OF_FREEDOM
            self._improve(self.ridge / (1 + largeness))

    def residuals(self) -> Array:
        """Return the curvature and the slope of the log likelihood, as [statistic, row]."""
        expected, variance = self._scores, np.ones(1)
        if self._is_logistic:
            # This form of the sigmoid cannot overflow.
            expected = (1 + np.tanh(self._scores / 2)) / 2
            variance = np.maximum(expected * (1 - expected), 1e-9)
        weights = self.weights / self._noise
        return np.array([weights * variance, weights * (self._targets - expected)])

    def loss(self) -> float:
        """Return the mean log loss in bits, or the mean squared error."""
        if self._is_logistic:
            losses = np.logaddexp(0, self._scores) - self._targets * self._scores
            losses /= math.log(2)
        else:
            losses = (self._targets - self._scores) ** 2
        return max(float(losses @ self.weights) / self.total_weight, LEAST_LOSS)

    def _improve(self, ridge: Array | float) -> None:
        """Update the steps, the scores and the noise by one round of Newton's method."""
        sides = self.sides[: len(self.steps)]
        curvature, slope = self.residuals()
        if self._is_logistic:
            scaled = sides * np.sqrt(curvature)
            hessian = scaled @ scaled.T
        else:
            hessian = self._products / self._noise
        right_side = hessian @ self.steps + sides @ slope

        penalties = np.full(len(sides), ridge)
        penalties[0] = 0  # The intercept is not drawn toward zero.
        matrix = hessian + np.diag(penalties)
        self.steps = _solve_with_signs(matrix, right_side, self._signs)
        self._scores = self.steps @ sides
        if not self._is_logistic:
            free_rows = max(self.total_weight - len(sides), 1)
            self._noise = self.loss() * self.total_weight / free_rows


def _solve_with_signs(matrix: Array, right_side: Array, signs: list[int]) -> Array:
    """Solve a linear system, holding at zero each unknown that would get the wrong sign.

    A sign of 0 allows either. The worst offender is fixed, and the rest are solved again.
    """
    is_free = np.ones(len(signs), bool)
    while True:
        solution = np.zeros(len(signs))
        free = np.ix_(is_free, is_free)
        solution[is_free] = np.linalg.solve(matrix[free], right_side[is_free])
        agreement = solution * signs
        if agreement.min() >= 0:
            return solution
        is_free[agreement.argmin()] = False
