"""The variances behind an interval, against their definitions with whole matrices."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import linalg, stats

from ihlda_ppl.analysis.regression import ClusteredRegression, half_width, posterior_variances


def variances(design, clusters, outcomes):
    regression = ClusteredRegression(design, clusters)
    return regression.variance(regression.weights(np.eye(design.shape[1])), regression.residuals(outcomes))


@pytest.mark.parametrize(("copies", "error"), [(1, 1e-6), (40, 0.01)], ids=["exact", "beyond 300 clusters"])
def test_cr2_and_its_degrees_of_freedom_follow_their_definitions(copies, error):
    rng = np.random.default_rng(0)
    sizes = [1, 1, 2, 2, 3, 5, 8, 13, 20] + [1, 1, 1, 1, 1, 2, 2, 2, 2] * (copies - 1)
    n, groups = sum(sizes), len(sizes)
    clusters = rng.permutation(np.repeat(np.arange(groups), sizes))
    design = np.column_stack([np.ones(n), clusters % 3 == 0, rng.normal(size=n)])
    outcome = 2 * rng.normal(size=groups)[clusters] + rng.normal(size=n)
    variance, freedom = variances(design, clusters, outcome[:, None])

    solver, same = np.linalg.pinv(design), np.equal.outer(clusters, clusters)
    residual_maker = np.eye(n) - design @ solver
    residuals = residual_maker @ outcome
    correlation = np.outer(residuals, residuals)[same & ~np.eye(n, dtype=bool)].mean() / np.mean(residuals**2)
    assert 0.1 < correlation < 1
    covariance = correlation * same + (1 - correlation) * np.eye(n)
    adjustment = np.linalg.inv(linalg.sqrtm(residual_maker * same))
    for term in range(3):
        scores = residual_maker @ ((adjustment @ solver[term])[:, None] * np.eye(groups)[clusters])
        eigenvalues = np.linalg.eigvalsh(scores.T @ covariance @ scores)
        assert variance[term, 0] == pytest.approx(np.sum((outcome @ scores) ** 2))
        assert freedom[term, 0] == pytest.approx(eigenvalues.sum() ** 2 / np.sum(eigenvalues**2), error)


def test_without_clusters_it_is_hc2():
    rng = np.random.default_rng(1)
    design, outcome = sm.add_constant(rng.normal(size=(30, 2))), rng.exponential(size=30)
    variance, _ = variances(design, np.arange(30), outcome[:, None])
    np.testing.assert_allclose(variance[:, 0], sm.OLS(outcome, design).fit().HC2_se ** 2)


def test_equal_clusters_give_the_t_test_of_their_means():
    outcome, clusters = np.random.default_rng(2).normal(size=(8, 5)), np.repeat(np.arange(8), 5)
    variance, freedom = variances(sm.add_constant(1.0 * (clusters < 4)), clusters, outcome.reshape(-1, 1))
    low, high = stats.ttest_ind(*outcome.mean(axis=1).reshape(2, 4)).confidence_interval(0.9)
    assert half_width([(variance, freedom)], 0.9)[0][1, 0] == pytest.approx((high - low) / 2)


def test_a_category_that_one_cluster_has_to_itself_gets_no_variance():
    clusters = np.repeat(np.arange(6), 4)
    design = np.column_stack([np.ones(24), clusters == 0, clusters > 3]).astype(float)
    variance, _ = variances(design, clusters, np.random.default_rng(3).normal(size=(24, 1)))
    assert np.isnan(variance[:, 0]).tolist() == [False, True, False]


def test_chains_that_disagree_count_as_few_observations_however_long_they_are():
    means = np.array([0.0, 1.0, 3.0, 4.0])
    draws, used = np.broadcast_to(means[:, None, None, None], (4, 500, 1, 1)), np.ones((4, 500, 1), bool)
    half, freedom = half_width(list(posterior_variances(draws, used)), 0.9)
    assert freedom.item() == pytest.approx(3)
    assert half.item() == pytest.approx(stats.t.ppf(0.95, 3) * means.std(ddof=1) * np.sqrt(1 + 1 / 4))


def test_draws_that_do_not_count_change_nothing():
    draws = np.random.default_rng(4).normal(size=(3, 10, 2, 1))
    used = np.ones((3, 10, 1), bool)
    used[2], used[:, 7:] = False, False
    for masked, cut in zip(
        posterior_variances(draws, used), posterior_variances(draws[:2, :7], used[:2, :7]), strict=True
    ):
        np.testing.assert_allclose(masked[0], cut[0])
        np.testing.assert_equal(masked[1], cut[1])
