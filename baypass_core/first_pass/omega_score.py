"""The score of Ω over all SNPs, from the terms that one sweep leaves (see `kernels/omega_score.py`)."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baypass_core.kernels.omega_score import PI_FIELDS

Matrix = NDArray[np.floating]


class Regression(NamedTuple):
    """The regression C of Λx on the controls, in two parts that hardly change as Ω moves."""

    correction: Matrix  # what C adds to its value under normal likelihoods
    totals: Matrix  # its sums over the populations, which cancel the noise of π


@dataclass(frozen=True)
class ScoreTerms:
    """Views (rows, SNPs) of the kernel's output."""

    rows: NDArray[np.float32]
    populations: int

    @property
    def x(self) -> NDArray[np.float32]:
        return self.rows[: self.populations]

    @property
    def controls(self) -> NDArray[np.float32]:
        return self.rows[self.populations : 2 * self.populations + PI_FIELDS]

    @property
    def _x_and_controls(self) -> NDArray[np.float32]:
        return self.rows[: 2 * self.populations + PI_FIELDS]

    @property
    def weights(self) -> NDArray[np.float32]:
        return self.rows[2 * self.populations + PI_FIELDS :][: self.populations]

    @property
    def snps(self) -> int:
        return self.rows.shape[1]

    @cached_property
    def moves(self) -> Matrix:
        """(controls, J): the sum over SNPs of δx along each control's field."""
        with_pi = self.rows[-PI_FIELDS:] @ self.rows[3 * self.populations + PI_FIELDS : -PI_FIELDS].T
        return np.vstack([np.diag(self.weights.sum(axis=1)), with_pi], dtype=np.float64)

    def _gaussian(self, precision: Matrix) -> tuple[Matrix, Matrix]:
        """If the likelihoods were normal: the C that cancels all noise given π, and how π's noise spreads."""
        weights = np.diag(self.moves) / self.snps
        sizes = np.diag(precision) * (1 / weights - 1)
        shares = np.linalg.solve(precision + np.diag(sizes), precision).T
        return np.hstack([-shares / weights, np.zeros((len(shares), PI_FIELDS))]), shares @ sizes / (
            shares @ sizes
        ).sum()

    def regression(self, precision: Matrix) -> Regression:
        controls, (gaussian, spread) = self.controls.astype(np.float64), self._gaussian(precision)
        products = controls @ controls.T
        unexplained = controls @ self.x.T @ precision - products @ gaussian.T
        correction = np.linalg.solve(shrunk(products, self.snps), unexplained).T
        totals = correction.sum(axis=0)
        return Regression(correction - np.outer(spread, totals), gaussian.sum(axis=0) + totals)

    def coefficients(self, precision: Matrix, regression: Regression) -> Matrix:
        """C (J, controls), carried over from the Ω of the regression. Any C leaves the score unbiased."""
        gaussian, spread = self._gaussian(precision)
        coefficients = gaussian + regression.correction
        return coefficients + np.outer(spread, regression.totals - coefficients.sum(axis=0))

    def residuals(self, precision: Matrix, coefficients: Matrix) -> Matrix:
        """t = Λx − CS (J, SNPs). Where the counts say little, t is small, and so is the score's noise."""
        return np.hstack([precision, -coefficients], dtype=np.float32) @ self._x_and_controls

    def diagonal_variance(self, precision: Matrix, coefficients: Matrix, residuals: Matrix) -> Matrix:
        """(J,): the variance of the diagonal of `score` × Λ, from how its terms differ between the SNPs."""
        own = np.diag(coefficients) * np.diag(precision)
        terms = residuals * (precision @ self.x) - own[:, None] * self.weights
        return self.snps * terms.var(axis=1)

    def score(self, precision: Matrix, coefficients: Matrix) -> Matrix:
        """An unbiased estimate of Σ E[Λxx′ − I], which is 2 (∂ log likelihood / ∂Ω) Ω.

        It is the joint density's slope if a step E of Ω moves each SNP by −C′Ex along the fields.
        """
        squares, products = np.split(self._x_and_controls @ self.x.T, [self.populations])
        return (
            precision @ squares
            - self.snps * np.eye(self.populations)
            - coefficients @ (products + self.moves)
        )


def shrunk(products: Matrix, snps: int) -> Matrix:
    """Sums of products, shrunk towards their diagonal as far as the SNPs are too few to fix them."""
    share = len(products) ** 2 / (len(products) ** 2 + snps**2)
    return (1 - share) * products + share * np.diag(np.diag(products) + 1e-12)
