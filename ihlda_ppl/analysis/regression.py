"""Least squares of many outcomes on one design, with errors that hold for few and unequal clusters.

statsmodels' clustered errors (CR1, with clusters − 1 degrees of freedom) are too small there, and a covariate
such as party is just that case. benchmarks/effects_calibration.py measures both.

References:
    Bell and McCaffrey (2002), "Bias reduction in standard errors for linear regression with multi-stage
    samples", Survey Methodology 28: the CR2 variance.
    Imbens and Kolesár (2016), "Robust standard errors in small samples: some practical advice", Review of
    Economics and Statistics 98: its degrees of freedom.
    Gelman and Rubin (1992), "Inference from iterative simulation using multiple sequences", Statistical
    Science 7: the posterior variance from few chains.
    Satterthwaite (1946), "An approximate distribution of estimates of variance components", Biometrics
    Bulletin 2: the degrees of freedom of a sum of variances.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.special import stdtrit

_FULL_LEVERAGE = 1 - 1e-9
MOST_FROM_LONE_CLUSTERS = 0.1
"""A cluster that has a coefficient to itself leaves no residual along it. A contrast with more than this part
of its squared weights along such directions has no standard error."""
MOST_CORRELATED = 300
"""The degrees of freedom allow for the correlations among this many clusters, those that weigh most in a
contrast. The others' are slight, and would cost clusters × coefficients² for each contrast."""
_NO_WEIGHT, _ROWS_AT_ONCE = 1e-20, 32


class ClusteredRegression:
    """Regressions on a design whose rows are independent between clusters.

    With design = QR, all is kept in the coordinates of Q = `basis`, where the coefficients are Qᵀy.
    """

    def __init__(self, design: np.ndarray, clusters: np.ndarray) -> None:
        self.basis, self._triangle = np.linalg.qr(design)
        self._by_cluster = sparse.csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))
        self._cluster_sums = self._by_cluster @ self.basis
        self._products_of_sums = self._cluster_sums.T @ self._cluster_sums
        self._adjusted, self._lone = _adjust_for_leverage(self.basis, clusters)

    def residuals(self, outcomes: np.ndarray) -> np.ndarray:
        return outcomes - self.basis @ (self.basis.T @ outcomes)

    def weights(self, contrasts: np.ndarray) -> np.ndarray:
        """Contrasts of the coefficients, one a row, as contrasts of Qᵀy."""
        return linalg.solve_triangular(self._triangle, contrasts.T, trans="T").T

    def variance(self, weights: np.ndarray, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sampling variance of each of `weights` for each outcome, and its degrees of freedom."""
        variance, freedom = np.full((2, len(weights), residuals.shape[1]), np.nan)
        correlation = self._correlation(residuals)
        parts = np.array([1 - correlation, correlation])
        has_error = ((weights @ self._lone.T) ** 2).sum(axis=1) <= MOST_FROM_LONE_CLUSTERS * (weights**2).sum(
            axis=1
        )
        for start in range(0, len(weights), _ROWS_AT_ONCE):
            rows = start + np.flatnonzero(has_error[start : start + _ROWS_AT_ONCE])
            for row, adjusted in zip(rows, weights[rows] @ self._adjusted.T, strict=True):
                members = self._by_cluster
                influence = sparse.csr_array((adjusted[members.indices], members.indices, members.indptr))
                variance[row] = ((influence @ residuals) ** 2).sum(axis=0)
                freedom[row] = self._freedom(influence, parts)
        return variance, freedom

    def _correlation(self, residuals: np.ndarray) -> np.ndarray:
        """Between two documents of one cluster, for each outcome."""
        sizes, squares = self._by_cluster.sum(axis=1), (residuals**2).sum(axis=0)
        products = ((self._by_cluster @ residuals) ** 2).sum(axis=0) - squares
        covariance = products / max(sizes @ (sizes - 1), 1)
        return np.clip(covariance / np.maximum(squares / len(residuals), 1e-300), 0, 1)

    def _freedom(self, influence: sparse.csr_array, parts: np.ndarray) -> np.ndarray:
        """Satterthwaite's tr(M)² / tr(M²), where M is the covariance of the clusters' scores.

        The outcome is taken to be noise plus a shift for each cluster, with variances in the ratio `parts`.
        The scores are U(I − QQᵀ)y, for U = `influence`. With B = UQ, the clusters' sums F of Q, and the
        diagonal D of U's row sums, noise gives M = UUᵀ − BBᵀ, and shifts give M = (D − BFᵀ)(D − BFᵀ)ᵀ.
        """
        totals = influence.sum(axis=1)
        plain = np.array([influence.power(2).sum(axis=1), totals**2])
        sizes = plain.sum(axis=0)
        heavy = np.argpartition(-sizes, min(MOST_CORRELATED, len(sizes)) - 1)[:MOST_CORRELATED]
        heavy = heavy[sizes[heavy] > _NO_WEIGHT * sizes.max()]
        scores, light = influence[heavy] @ self.basis, np.delete(plain, heavy, axis=1)
        crossed = scores @ (totals[heavy, None] * self._cluster_sums[heavy]).T
        noise = np.diag(plain[0, heavy]) - scores @ scores.T
        shifts = np.diag(plain[1, heavy]) - crossed - crossed.T + scores @ self._products_of_sums @ scores.T
        traces = np.array([noise.trace(), shifts.trace()]) + light.sum(axis=1)
        flat = np.array([noise.ravel(), shifts.ravel()])
        products = flat @ flat.T + light @ light.T
        with np.errstate(invalid="ignore", divide="ignore"):
            freedom = (traces @ parts) ** 2 / np.einsum("ak,ab,bk->k", parts, products, parts)
        return np.clip(np.nan_to_num(freedom, nan=1), 1, len(sizes))


def _adjust_for_leverage(basis: np.ndarray, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(I − Q_g Q_gᵀ)^(−1/2) Q_g for each cluster g, and the directions in which a cluster stands alone."""
    adjusted, lone = np.empty_like(basis), []
    order = np.argsort(clusters, kind="stable")
    sizes = np.bincount(clusters)[clusters[order]]
    for size in np.unique(sizes):  # clusters of one size are decomposed at once
        rows = order[sizes == size].reshape(-1, size)
        left, singular, right = np.linalg.svd(basis[rows], full_matrices=False)
        is_lone = singular**2 > _FULL_LEVERAGE
        stretched = np.where(is_lone, 0, singular / np.sqrt(1 - np.minimum(singular**2, _FULL_LEVERAGE)))
        adjusted[rows] = (left * stretched[:, None, :]) @ right
        lone.append(right[is_lone])
    return adjusted, np.concatenate(lone)


# One interval from two sources of doubt: which documents were seen, and which draw is the truth

Variance = tuple[np.ndarray, np.ndarray]
"""An estimate, and its degrees of freedom."""


def posterior_variances(draws: np.ndarray, used: np.ndarray) -> tuple[Variance, Variance]:
    """The variance of `draws` [chain, draw, contrast, topic] within chains, and between them.

    Chains that settled on different trees are few observations of how trees vary, however long they are. So
    that part has chains − 1 degrees of freedom, and includes the error of the chains' mean.

    Args:
        used: [chain, draw, topic] The draws that count.
    """
    used = used[:, :, None, :]
    counts = used.sum(axis=1)
    total, chains = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
    chain_means = (draws * used).sum(axis=1) / np.maximum(counts, 1)
    within = (used * (draws - chain_means[:, None]) ** 2).sum(axis=(0, 1)) / total

    parts = counts / total
    overlap = (parts**2).sum(axis=0)  # 1 / chains, if all have as many draws
    spread = (parts * (chain_means - (parts * chain_means).sum(axis=0)) ** 2).sum(axis=0)
    between = spread * (1 + overlap) / np.where(chains > 1, 1 - overlap, np.inf)
    return (within, np.maximum(total - chains, 1)), (between, np.maximum(chains - 1, 1))


def half_width(variances: list[Variance], interval: float) -> tuple[np.ndarray, np.ndarray]:
    """Half the length of the t interval for a sum of variances, and its degrees of freedom."""
    total = np.sum([variance for variance, _ in variances], axis=0)
    parts = [(variance / np.maximum(total, 1e-300)) ** 2 / freedom for variance, freedom in variances]
    freedom = 1 / np.maximum(np.sum(parts, axis=0), 1e-9)
    return stdtrit(freedom, (1 + interval) / 2) * np.sqrt(total), freedom
