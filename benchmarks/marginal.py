"""The marginal program beside the kernel: on tiny corpora, on BBC, and for a planted effect.

docs/extending.md has the results.
"""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS, SVI, Predictive, Trace_ELBO
from numpyro.infer.autoguide import AutoNormal
from numpyro.optim import Adam

import ihlda_ppl as ih
from benchmarks import effects_calibration
from benchmarks.harness import BBC_WIDTH, Benchmark, bbc, peak_gb, seeds, timed
from benchmarks.results import Result
from ihlda_inference.checks import failures
from ihlda_inference.checks.marginal import COUNTS, compare_with_nuts, nuts_reference
from ihlda_models.tree import topic_path
from ihlda_ppl import metrics
from ihlda_ppl.checking import THETA_PRIOR

NO_DISCOUNT = {"discount": 0}
SOURCES, WORDS_A_DOCUMENT = 50, 15
MODERATE = NO_DISCOUNT | {"alpha": 2, "gamma": 2, "a": 2, "b": 1, "theta": 3}
SMALL = NO_DISCOUNT | {"alpha": 0.5, "gamma": 0.5, "a": 0.5, "b": 0.5, "theta": [1, 0.5, 0.5]}
TINY = {
    "fixed": (
        ih.ModelSpec(3, 2, fixed=MODERATE),
        [
            [4, 2, 0, 0, 0],
            [3, 2, 1, 0, 0],
            [0, 0, 3, 3, 0],
            [0, 1, 2, 3, 0],
            [1, 0, 0, 1, 4],
            [0, 0, 0, 0, 2],
        ],
    ),
    "small concentrations": (
        ih.ModelSpec(3, 2, "parent", "unigram", SMALL),
        [[3, 1, 0, 0, 0, 0], [0, 2, 2, 0, 0, 0], [0, 0, 0, 4, 1, 0], [1, 0, 0, 1, 0, 1]],
    ),
    "learned": (ih.ModelSpec(3, (3, 2), fixed=NO_DISCOUNT, priors={"theta": THETA_PRIOR}), COUNTS),
}


def agreement(data: Path, case: str, draws: int = 6000) -> Result:
    """NumPyro's NUTS at its default settings beside the kernel, as in `ihlda check`. It needs no data."""
    started, (spec, counts) = time.process_time(), TINY[case]
    reference = nuts_reference(spec, np.array(counts), draws)
    rows = compare_with_nuts(ih.IhLDAKernel(spec, stick_sampler="slice"), reference, 3 * draws)
    tested = [row for row in rows if row.p_value is not None]
    return {
        "rows": len(tested),
        "failures": len(failures(rows)),
        "largest gap in errors": max(abs(row.estimate - row.reference) / row.error for row in tested),
        "largest error": max(row.error for row in tested),
        "divergences, %": 100 * float(reference.diverging.mean()),
        "processor seconds": time.process_time() - started,
    }


def variational(data: Path, steps: int = 1500, draws: int = 40) -> Result:
    """One chain of the kernel, and then SVI on the same model from its final state."""
    train, heldout = bbc(data)
    one_chain: dict[str, Any] = {
        "chains": 1,
        "warmup": 300,
        "draws": 100,
        "stick_sampler": "slice",
        "progress": False,
    }
    fit, fit_seconds = timed(lambda: ih.fit(train, width=BBC_WIDTH, fixed=NO_DISCOUNT, **one_chain))
    arguments, unseen = (fit.spec, train.counts()), heldout.counts()

    started, processor = time.perf_counter(), time.process_time()
    guide = AutoNormal(ih.marginal_model, init_loc_fn=ih.init_to_fit(fit), init_scale=0.02)
    svi = SVI(ih.marginal_model, guide, Adam(0.02), Trace_ELBO())
    result = svi.run(jax.random.key(0), steps, *arguments, progress_bar=False)
    sites = ["doc_topic", "topic_word"]
    predictive = Predictive(
        ih.marginal_model, guide=guide, params=result.params, num_samples=draws, return_sites=sites
    )
    drawn = jax.device_get(predictive(jax.random.key(1), *arguments))
    # The mean of the draws' predictions is one mixture of all their topics.
    perplexity = metrics.perplexity(
        np.hstack(drawn["doc_topic"]) / draws, np.vstack(drawn["topic_word"]), unseen
    )
    final = fit.tables(0)
    return {
        "SVI seconds": time.perf_counter() - started,
        "SVI processor seconds": time.process_time() - processor,
        "peak GB": peak_gb(),
        "loss a token, by fifths": [
            round(float(part.mean()) / train.n_tokens, 4) for part in np.split(result.losses, 5)
        ],
        "SVI perplexity": perplexity,
        "kernel, final state": metrics.perplexity(final.doc_topic, final.topic_word, unseen),
        "kernel, mean of draws": fit.kept_draws.perplexity(unseen),
        "kernel seconds": fit_seconds,
    }


def planted_effect(data: Path, seed: int, warmup: int = 200, draws: int = 200) -> Result:
    """`effects` and `covariate_model` on one corpus of `effects_calibration`. It needs no data."""
    started = time.process_time()
    corpus, truth = effects_calibration.simulate(SOURCES, WORDS_A_DOCUMENT, seed)
    fit, treated = effects_calibration.fit_themes(corpus), corpus.metadata["treated"].to_numpy(bool)
    two_steps = effects_calibration.planted_effect(fit, truth)

    sampler = NUTS(ih.covariate_model, init_strategy=ih.init_to_fit(fit), max_tree_depth=6)
    mcmc = MCMC(sampler, num_warmup=warmup, num_samples=draws, progress_bar=False)
    mcmc.run(jax.random.key(seed), replace(fit.spec, fixed=NO_DISCOUNT), corpus.counts(), treated - 0.5)
    followers = fit.tables("best").doc_topic.drop(columns="root").apply(lambda x: np.corrcoef(x, truth)[0, 1])
    drawn = jax.device_get(mcmc.get_samples())
    shares = drawn["branch_prior"][..., topic_path(followers.idxmax())[0]]
    difference = shares[:, treated].mean(axis=1) - shares[:, ~treated].mean(axis=1)
    low, high = np.quantile(difference, [0.05, 0.95]).tolist()
    return {
        "true": two_steps["true"],
        "effects": two_steps["mean"],
        "covariate_model": float(difference.mean()),
        "low": low,
        "high": high,
        "covers": bool(low <= two_steps["true"] <= high),
        "effects, below the root": two_steps["mean"] / (1 - fit.doc_topic["root"].mean()),
        "covariate_model, of all tokens": float(np.mean(difference * (1 - drawn["nu"][:, 0]))),
        "ESS": float(effective_sample_size(difference[None])),
        "divergences": int(mcmc.get_extra_fields()["diverging"].sum()),
        "processor seconds": time.process_time() - started,
    }


BENCHMARKS = {
    "nuts": Benchmark(agreement, [{"case": case} for case in TINY]),
    "svi": Benchmark(variational),
    "covariates": Benchmark(planted_effect, seeds(10)),
}
