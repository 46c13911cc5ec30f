"""The Hamiltonian move: exact against the oracles, with a true force, and chosen only where it suits."""

import math

import numpy as np
import numpyro.distributions as dist
import pytest
from scipy import integrate, stats
from scipy.special import expit

import ihlda_ppl as ih
from ihlda_inference.checks import compare_with_posterior, failures, geweke
from ihlda_inference.checks.subject import joint_draws, run
from ihlda_inference.convert import draw_from_state
from ihlda_inference.hamiltonian import collapse, step, target, uncollapse
from ihlda_inference.hamiltonian.leapfrog import leapfrog
from ihlda_inference.hamiltonian.mixture import Point, as_point, mixture_of
from ihlda_inference.hamiltonian.stable import draw_angles, draw_tilted_stable
from ihlda_inference.hamiltonian.workspace import new_workspace
from ihlda_inference.start.placing import start_state
from ihlda_inference.storage import apply_step
from ihlda_inference.stream import new_stream
from ihlda_models import Documents, ModelSpec, reference
from seeds import each_seed

FALSE_ALARM_RATE = 0.001
"""Of each test that has no `seed`."""
SMALL_THETA = {"theta": dist.Gamma(2.0, 1.0)}
LEARNED = ModelSpec(2, 2, priors=SMALL_THETA)
NU_FIXED = ModelSpec(3, 2, fixed={"nu": [0.2, 0.6]}, priors=SMALL_THETA)
BY_LEVEL = ModelSpec(
    3,
    2,
    priors={
        "nu": [dist.Beta(0.7, 3.0), dist.Beta(12.0, 8.0)],
        "discount": [dist.Beta(2.0, 6.0), dist.Uniform(0.4, 0.9), dist.Kumaraswamy(2.0, 2.0)],
        "theta": [dist.Gamma(2.0, 1.0), dist.Gamma(20.0, 1.0), dist.LogNormal(0.0, 0.5)],
    },
)


def geweke_failures(spec, seed=0):
    rows = geweke(step.hamiltonian_move, spec, 300, steps=1, seed=seed, lengths=(12, 5, 3))
    return failures(rows, FALSE_ALARM_RATE)


@pytest.mark.parametrize(
    "spec", [LEARNED, ModelSpec(3, (3, 2), root="unigram", priors=SMALL_THETA), NU_FIXED, BY_LEVEL]
)
def test_the_move_alone_keeps_the_joint_distribution(spec):
    assert geweke_failures(spec) == []


def test_the_move_alone_keeps_the_enumerated_posterior():
    spec = ModelSpec(3, 2, fixed={"alpha": 3, "gamma": 2, "discount": [0.5, 0.1, 0.8], "theta": [8, 0.05, 6]})
    documents, rates = Documents(np.array([0, 0, 1]), np.array([0, 2, 3]), 2), []

    def move(state):
        rates.append(step.hamiltonian_move(state).accepted / step.TRAJECTORIES)

    rows = compare_with_posterior(move, spec, documents, chains=400, steps=1, reference_draws=3000)
    assert failures(rows, FALSE_ALARM_RATE) == []
    assert np.mean(rates) > 0.5


@each_seed
def test_tables_drawn_from_the_wrong_mass_are_caught(monkeypatch, seed):
    monkeypatch.setattr(collapse, "gamma_shapes", lambda words: np.full(len(words.theta), 0.5))
    assert geweke_failures(LEARNED, seed)


@each_seed
def test_a_prior_of_nu_taken_for_the_default_is_caught(monkeypatch, seed):
    def faulty(state):
        mixture = mixture_of(state)
        return mixture._replace(first_shapes=np.ones_like(mixture.first_shapes))

    monkeypatch.setattr(step, "mixture_of", faulty)
    assert geweke_failures(BY_LEVEL, seed)


def p_no_drift(monkeypatch, seed=0):
    """Uncollapsed forward draws follow the target. So its slopes there have mean 0, and, as a trajectory is
    reversible, each change is as likely as its opposite."""
    run_trajectories, changes, slopes, rng = step.run_trajectories, [], [], np.random.default_rng(seed)

    def slope(mixture, position, part):
        shift = np.zeros(len(position))
        as_point(mixture, shift)[part][:] = 1e-5
        above, below = (target.log_target(mixture, as_point(mixture, position + s)) for s in (shift, -shift))
        return (above - below) / 2e-5

    def measure(mixture, position):
        point = as_point(mixture, position)
        return np.array([target.log_target(mixture, point), *(np.tanh(part / 4).mean() for part in point)])

    def watched(mixture, position, stream):
        slopes.append([slope(mixture, position, part) for part in range(len(Point._fields))])
        before = measure(mixture, position)
        accepted = run_trajectories(mixture, position, stream)
        changes.append(measure(mixture, position) - before)
        return accepted

    monkeypatch.setattr(step, "run_trajectories", watched)
    for documents, draw in joint_draws(LEARNED, 300, rng, (12, 5, 3)):
        next(run(step.hamiltonian_move, LEARNED, documents, draw, rng))
    p_values = np.append(stats.wilcoxon(changes).pvalue, stats.ttest_1samp(slopes, 0).pvalue)
    return len(p_values) * p_values.min()


def test_uncollapsed_draws_follow_the_target(monkeypatch):
    assert p_no_drift(monkeypatch) > FALSE_ALARM_RATE


@pytest.mark.parametrize(
    "module, name, faulty",
    [
        (step, "_auxiliary_energy", lambda *_: 0.0),
        (uncollapse, "draw_angles", lambda stream, d, log_ratios: np.zeros(len(log_ratios))),
        (target, "read_words", lambda *arguments: collapse.read_words(*arguments)._replace(log_jacobian=0.0)),
    ],
    ids=["no kinetic energy", "angles not drawn", "no Jacobian"],
)
@each_seed
def test_a_planted_fault_makes_them_drift(monkeypatch, module, name, faulty, seed):
    monkeypatch.setattr(module, name, faulty)
    assert p_no_drift(monkeypatch, seed) < FALSE_ALARM_RATE


@pytest.mark.parametrize("d, mass", [(0.02, 40.0), (0.5, 0.3), (0.95, 5.0)])
def test_tilted_stable_variables_have_their_laplace_transform(d, mass):
    values = np.exp(-np.exp(draw_tilted_stable(new_stream(0), d, np.full(4000, math.log(mass)))))

    def z(mass):
        return abs(values.mean() - math.exp(-mass * (2**d - 1))) / stats.sem(values)

    assert z(mass) < 4 < z(1.25 * mass)


@pytest.mark.parametrize("d, log_ratio", [(0.02, 7.0), (0.02, -3.0), (0.5, 0.0), (0.5, -8.0), (0.95, -1.0)])
def test_angles_follow_their_density(d, log_ratio):
    grid = np.linspace(-15, 25, 40_001)
    u = np.pi * expit(grid)

    def p_value(log_ratio):
        log_b = d * np.log(np.sin(d * u)) + (1 - d) * np.log(np.sin((1 - d) * u)) - np.log(np.sin(u))
        log_e = np.minimum((log_ratio + log_b) / (1 - d), 50)
        log_density = log_e - np.exp(log_e) + np.log(u * (np.pi - u))
        cdf = integrate.cumulative_trapezoid(np.exp(log_density - log_density.max()), grid, initial=0)
        return stats.kstest(angles, lambda x: np.interp(x, grid, cdf / cdf[-1])).pvalue

    angles = draw_angles(new_stream(0), d, np.full(4000, log_ratio))
    assert p_value(log_ratio + 2) < FALSE_ALARM_RATE < p_value(log_ratio)


def uncollapsed(spec, monkeypatch, seed):
    """The mixture and the position from which the move would set out."""
    seen, documents = [], ih.simulate(12, 30, 6, width=2, fixed={"theta": 50, "discount": 0.2}).documents
    monkeypatch.setattr(
        step, "run_trajectories", lambda mixture, position, _: seen.append((mixture, position))
    )
    apply_step(start_state(spec, documents, "random", np.random.SeedSequence(seed)), step.hamiltonian_move)
    mixture, position = seen[-1]
    mixture.anchors[:] = as_point(mixture, position).discounts
    return mixture, position


@pytest.mark.parametrize(
    "spec",
    [
        ModelSpec(3, (3, 2)),
        ModelSpec(4, (2, 1, 2), "parent", "unigram"),
        ModelSpec(2, 4, "none"),
        ModelSpec(3, 2, priors={name: BY_LEVEL.priors[name] for name in ("nu", "theta")}),
    ],
)
@each_seed
def test_the_force_is_the_gradient_of_the_target(spec, monkeypatch, seed):
    mixture, position = uncollapsed(spec, monkeypatch, seed)
    half_kick = np.zeros(len(position))
    leapfrog(mixture, position, half_kick, np.ones(len(position)), 0, new_workspace(mixture))
    values = [
        [target.log_target(mixture, as_point(mixture, position + shift)) for shift in (unit, -unit)]
        for unit in 1e-5 * np.eye(len(position))
    ]
    assert 2 * half_kick == pytest.approx(np.subtract(*np.transpose(values)) / 2e-5, abs=0.01)


@each_seed
def test_a_trajectory_can_be_retraced(monkeypatch, seed):
    mixture, start = uncollapsed(ModelSpec(3, 2), monkeypatch, seed)
    position, momentum = start.copy(), np.random.default_rng(seed).standard_normal(len(start))
    path = step.step_scales(mixture) / 5, 30, new_workspace(mixture)
    assert leapfrog(mixture, position, momentum, *path)
    assert np.abs(position - start).max() > 1
    assert leapfrog(mixture, position, -momentum, *path)
    assert position == pytest.approx(start, abs=1e-9)


@pytest.mark.parametrize(
    "spec, lengths, n_words",
    [
        (ModelSpec(14, 1, fixed={"discount": 0.01, "theta": 1}), [3, 3], 30),
        (ModelSpec(3, 2, priors={"a": dist.Uniform(1, 1.1), "discount": dist.Uniform(0.2, 0.3)}), [3, 3], 4),
        (ModelSpec(3, 2, priors={"b": dist.Weibull(1, 2)}), [4, 0, 2], 1),
        (ModelSpec(4, 2, fixed={"gamma": 0.1, "a": 0.001, "b": 0.001, "discount": 0.99}), [9, 9], 4),
    ],
    ids=["vanishing words", "bounded priors", "one word and an empty document", "tiny shapes"],
)
@pytest.mark.filterwarnings("error")
def test_extreme_models_leave_a_possible_state(spec, lengths, n_words):
    documents = Documents(np.arange(sum(lengths)) % min(n_words, 3), np.cumsum([0, *lengths]), n_words)
    state = start_state(spec, documents, "random", np.random.SeedSequence(0))
    for _ in range(20):
        state = apply_step(state, step.hamiltonian_move)[0]
        assert reference.impossibility(spec, documents, draw_from_state(state)) is None


def corpus(n_documents, length, n_words):
    offsets = length * np.arange(n_documents + 1)
    return Documents(np.arange(offsets[-1]) % n_words, offsets, n_words)


@pytest.mark.parametrize(
    "spec, documents, expected",
    [
        (ModelSpec(3, 2), corpus(100, 50, 50), True),
        (ModelSpec(3, 2), corpus(10, 50, 50), False),
        (ModelSpec(3, 2), corpus(100, 50, 500), False),
        (ModelSpec(3, 3), corpus(1, 39_000, 3000), False),
        (ModelSpec(3, 3), corpus(4, 1600, 1000), False),
        (ModelSpec(3, 3), corpus(4, 1600, 50), True),
        (ModelSpec(3, None), corpus(100, 50, 50), False),
        (ModelSpec(3, 2, fixed={"discount": 0}), corpus(100, 50, 50), False),
    ],
)
def test_it_is_a_default_on_small_corpora_only(spec, documents, expected):
    moves = ih.IhLDAKernel(spec, documents, init="random", stick_sampler="slice").moves
    assert ("hamiltonian" in moves) == ("restart" in moves) == expected


@pytest.mark.parametrize(
    "spec, documents, cause",
    [
        (ModelSpec(None, 2), corpus(5, 5, 5), "depth and width"),
        (ModelSpec(1, 2), corpus(5, 5, 5), "depth and width"),
        (ModelSpec(3, 2, fixed={"discount": [0.5, 0, 0.5]}), corpus(5, 5, 5), "discount"),
        (ModelSpec(3, 2, fixed={"theta": 1e5}), corpus(5, 5, 5), "theta"),
        (ModelSpec(3, 2), corpus(2000, 1, 2000), "documents × words × topics"),
        (ModelSpec(3, 2), corpus(100, 100, 2), "each word"),
        (ModelSpec(3, 2, root="unigram"), corpus(1, 2, 5), "every word"),
    ],
)
def test_naming_it_where_it_cannot_run_says_why(spec, documents, cause):
    with pytest.raises(ih.InputError, match=f"'hamiltonian' needs.*{cause}"):
        ih.IhLDAKernel(spec, documents, moves=["hamiltonian"], stick_sampler="slice")


@each_seed
def test_a_fit_records_it_holds_what_is_fixed_and_resumes_as_one_run(tmp_path, seed):
    words = ih.simulate(60, 50, 30, width=2, fixed={"theta": 10, "discount": 0.3}).corpus
    settings = {
        "width": 2,
        "fixed": {"a": 3, "theta": 10},
        "chains": 1,
        "warmup": 5,
        "seed": seed,
        "stick_sampler": "slice",
    }
    whole = ih.fit(words, draws=8, progress=False, **settings)
    ih.fit(words, draws=3, progress=False, out=tmp_path / "run", **settings)
    resumed = ih.load(tmp_path / "run").resume(draws=5, progress=False)
    assert resumed.trace.posterior["root_nu"].equals(whole.trace.posterior["root_nu"])
    assert whole.trace.sample_stats["accept_hamiltonian"].mean() > 0.3
    latent = whole.chains[0].state.latent
    assert (latent.head["a"][0], *latent.levels["theta"][1:4]) == (3, 10, 10, 10)


@each_seed
def test_nuts_survives_it(seed):
    truth = {"alpha": 2, "gamma": 2, "a": 3, "b": 1, "discount": 0.3, "theta": 10}
    words = ih.simulate(100, 50, 50, width=2, fixed=truth, seed=seed).corpus
    statistics = ih.fit(
        words, width=2, chains=1, warmup=100, draws=150, seed=seed, progress=False
    ).trace.sample_stats
    assert "accept_hamiltonian" in statistics
    assert statistics["diverging"].mean() < 0.01


def test_nuts_seldom_diverges_on_a_small_corpus_without_it(monkeypatch):
    truth = {"alpha": 2, "gamma": 2, "a": 3, "b": 1, "discount": 0.3, "theta": 10}
    words = ih.simulate(30, 50, 50, width=2, fixed=truth, seed=0).corpus

    def diverging():
        statistics = ih.fit(words, width=2, chains=2, progress=False).trace.sample_stats
        assert "accept_hamiltonian" not in statistics
        return statistics["diverging"].mean()

    assert diverging() < 0.01
    monkeypatch.setattr("ihlda_inference.kernel.CAUTION", 1.0)
    assert diverging() > 0.01
