"""The methods paragraph of a paper, written from what a run records."""

import platform
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

from ihlda_models.errors import InputError
from ihlda_models.hyperparameters import SETTABLE
from ihlda_ppl._util import __version__
from ihlda_ppl._util.text import counted, listed, percent, printable
from ihlda_ppl.analysis.command import repeat_command, spelt
from ihlda_ppl.corpus import Corpus
from ihlda_ppl.corpus.documents import POSITION
from ihlda_ppl.diagnostics.diagnosis import diagnose
from ihlda_ppl.diagnostics.mixing import least_ess
from ihlda_ppl.results.consensus import RELIABLE, STABLE, format_agreement
from ihlda_ppl.results.edits import edits_in_words
from ihlda_ppl.results.matching import majority
from ihlda_ppl.results.result import Result
from ihlda_ppl.sampling.seeds import BELOW
from ihlda_ppl.sampling.settings import PRESETS
from ihlda_ppl.saving.arguments import CUSTOM, describe

CITATION = (
    "Eshima, S. and Mochihashi, D. (2023). Scale-Invariant Infinite Hierarchical Topic Model. "
    "Findings of ACL 2023."
)
_LIBRARIES = ("NumPy", "Numba", "JAX", "NumPyro", "SciPy")


class Text(str):
    """Shows as itself in a notebook, and not with quotes and escapes."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self)


def methods(fit: Result) -> str:
    """See `Fit.methods`."""
    arguments = describe(fit)
    libraries = _and_joined(
        [f"Python {platform.python_version()}", *(f"{n} {version(n)}" for n in _LIBRARIES)]
    )
    sentences = [
        *_corpus_sentences(fit),
        *_model(fit, arguments),
        *_sampler(fit, arguments),
        *_outcome(fit),
        f"We used ihlda-ppl {__version__}, with {libraries}.",
    ]
    try:
        repeat = f"This command repeats the run:\n{printable(repeat_command(fit, to_share=True))}"
    except InputError as error:
        repeat = f"{str(error)[0].upper()}{str(error)[1:]}."
    return Text("\n\n".join([printable(" ".join(sentences)), CITATION, repeat]))


def _model(fit: Result, arguments: dict[str, Any]) -> Iterator[str]:
    spec = fit.spec
    depth = (
        "no limit on its depth"
        if spec.depth is None
        else f"at most {counted(spec.depth, 'level')}, the root's included,"
    )
    yield (
        "We fitted ihLDA, the scale-invariant infinite hierarchical topic model "
        f"(Eshima and Mochihashi, 2023), with {depth} and {_width(spec.width)}."
    )
    if preset := arguments["preset"]:
        changed = [name for name, value in PRESETS[preset].items() if spec.fixed.get(name) != value]
        yield f"We used the {preset} preset" + (f", except for {_and_joined(changed)}." if changed else ".")
    if spec.scaling != "cumulative":
        yield {
            "parent": "A topic's sticks were scaled by its parent's alone, and not by all its ancestors'.",
            "none": "The sticks were not scaled, as in the plain tree-structured stick-breaking process.",
        }[spec.scaling]
    if spec.root == "unigram":
        yield "The root's words were fixed at their frequencies in the corpus."
    priors = {name: SETTABLE[name].default_prior for name in spec.learned} | arguments["priors"]
    if arguments["model"]:  # its code may override any of them
        yield "The priors of the sticks and the hyperparameters were those of our own variant of the model."
    elif priors:
        laws = [f"{name} ~ {_prior(prior)}" for name, prior in priors.items()]
        yield f"The priors were {_and_joined(laws)}."
    if fixed := [f"{name} = {_by_level(value)}" for name, value in arguments["fixed"].items()]:
        yield f"We fixed {_and_joined(fixed)}."


def _width(width: int | Sequence[int | None] | None) -> str:
    if not isinstance(width, Sequence):
        return (
            "no limit on a topic's children" if width is None else f"at most {width} children for each topic"
        )
    limits = [f"{'any number' if w is None else f'at most {w}'} at level {n}" for n, w in enumerate(width, 1)]
    return f"these children for each topic: {', '.join(limits)}"


def _by_level(value: Any) -> str:
    return f"({', '.join(map(spelt, value))}) by level" if isinstance(value, list) else spelt(value)


def _prior(prior: Any) -> str:
    if isinstance(prior, list):
        return f"({', '.join(map(_prior, prior))}) by level"
    if prior["family"] == CUSTOM:
        return "a distribution of our own"
    names = {"concentration": "shape"} if "Gamma" in prior["family"] else {}
    parameters = [
        f"{names.get(name, name)} " * bool(names) + spelt(value)
        for name, value in prior.items()
        if name != "family"
    ]
    return f"{prior['family']}({', '.join(parameters)})"


def _sampler(fit: Result, arguments: dict[str, Any]) -> Iterator[str]:
    settings = fit.settings
    tokens = "Metropolised Gibbs sampling" if settings.token_sampler == "gibbs" else "slice sampling"
    sticks = "the No-U-Turn sampler (NUTS)" if settings.stick_sampler == "nuts" else "slice sampling"
    moves = arguments["moves"]
    names = _and_joined(["one of our own" if move == CUSTOM else move.replace("_", " ") for move in moves])
    yield (
        f"Each iteration updated the tokens' topics by {tokens}, and the sticks and hyperparameters "
        f"by {sticks}" + (f", with further moves ({names})." if moves else ".")
    )
    start = "a clustering of the documents" if settings.init == "clusters" else "random topics"
    thinning = f", one in every {settings.thin:,} iterations" * (settings.thin > 1)
    warmup = min(settings.warmup, *(chain.iteration for chain in fit.chains))
    yield (
        f"We ran {counted(settings.chains, 'chain')} (seed {settings.seed}), each from {start}, for "
        f"{counted(warmup, 'warm-up iteration')} and {counted(fit.n_draws, 'draw')}{thinning}."
    )
    if settings.discard and fit.n_draws:
        yield f"We also discarded {counted(settings.discard, 'iteration')} after warm-up."
    if (until := fit.until) is not None and until.outcome is not None:
        ending = {
            "converged": "the criteria below were met",
            "stable": f"two halves of them agreed on {STABLE:.0%} of their topics",
            "out of time": "a time limit ended it",
            "out of room": "a limit on memory ended it",
        }[until.outcome]
        steps = f"checked convergence at {counted(len(until.looks), 'length')}"
        steps = "added chains" if until.goal == "stable" else steps
        yield f"The run's size was not set in advance: we {steps}, until {ending}."
    if fit.n_draws < settings.draws:
        yield f"The run was stopped before the {settings.draws:,} draws that were planned."
    if seeds := arguments.get("seed_words"):
        lists = [
            f"{' under '.join(reversed(path.split(BELOW)))} ({', '.join(words)})"
            for path, words in seeds.items()
        ]
        yield f"Seed words steered the start, and not the posterior: {_and_joined(lists)}."


def _outcome(fit: Result) -> Iterator[str]:
    diagnosis, topics = diagnose(fit), fit.unedited.topics
    yield {
        "converged": "The chains met our criteria for convergence.",
        "not converged": "The chains did not converge.",
        "undetermined": "Convergence could not be established.",
    }[diagnosis.verdict]
    yield from diagnosis.answers.values()
    for what, summary, limits in (
        ("the quantities that do not depend on topics' labels", diagnosis.summary, diagnosis.limits),
        ("those of matched topics", diagnosis.topic_summary, diagnosis.topic_limits),
    ):
        if summary["r_hat"].notna().any():
            r_hat, ess = summary["r_hat"].max(), least_ess(summary).min()
            yield (
                f"Among {what}, the largest R-hat was {f'{r_hat:.3f}'.replace('inf', 'infinite')}, which "
                f"{'met' if r_hat < limits.r_hat else 'missed'} our limit of {limits.r_hat:g}, and the "
                f"smallest effective sample size was {ess:,.0f}, which "
                f"{'met' if ess > limits.ess else 'missed'} our minimum of {limits.ess:g}."
            )
    if diagnosis.divergences is not None:
        yield f"NUTS diverged in {diagnosis.divergences or 'none'} of the iterations after warm-up."
    if not fit.n_draws:
        yield "With no draws, the run gives no estimates."
        return
    below, pooled = topics.iloc[1:], fit.pooled()
    if pooled.n_chains > 1:
        yield (
            "We report the majority-rule consensus of the chains: the topics that at least "
            f"{majority(pooled.n_chains)} of them had, matched by the correlation of their shares of "
            "the documents."
        )
    yield (
        f"The tree has {counted(len(below), 'topic')} below the root, {(below['level'] == 2).sum():,} "
        f"of them at the top level, and unlisted topics held {percent(pooled.unmatched_share)} of "
        f"the tokens. Estimates are means over {counted(pooled.n_chains * pooled.n_draws, 'draw')}."
    )
    if diagnosis.agreement is not None and below["support"].notna().any():
        recur = below["support"] >= RELIABLE
        yield (
            f"Two halves of the chains agreed on {format_agreement(diagnosis.agreement)} of their topics. "
            f"The estimated chance that an independent fit finds a topic again is at least {RELIABLE} for "
            f"{recur.sum() or 'none'} of the topics, and for {recur[below['level'] == 2].sum() or 'none'} "
            "of those at the top level."
        )
    if done := edits_in_words(pooled.listing, fit.names):
        yield (
            f"We then edited the tree: we {done}. These choices are ours, and claim no support. "
            f"They apply to every draw, and leave {counted(len(fit.topics) - 1, 'topic')} below the root."
        )


# The corpus and its preprocessing


def _and_joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _corpus_sentences(fit: Result) -> Iterator[str]:
    corpus, record = fit.corpus, fit.corpus.preprocessing
    parts = [corpus] if fit.unseen is None else [corpus, fit.unseen]
    n_documents = sum(map(len, parts))
    if size := record.get("split"):
        pieces = counted(n_documents, "paragraph" if size == "paragraphs" else "piece")
        length = "" if size == "paragraphs" else f" of about {size:,} words"
        sources = counted(len({source for part in parts for source in part.metadata["source"]}), "text")
        yield f"The corpus had {sources}, cut into {pieces}{length}, which the model took as its documents."
    else:
        yield f"The corpus had {counted(n_documents, 'document')}."
    if selections := corpus.origin.get("selections"):
        rules = dict.fromkeys(
            "a list of our own" if query is None or POSITION in query else f"the condition {query}"
            for query in selections
        )
        is_afresh = corpus.origin.get("words_from_selection")
        when = (
            "before choosing the words" if is_afresh else "from a collection that we had prepared as a whole"
        )
        yield f"We selected them by {_and_joined(list(rules))}, {when}."
    if steps := list(_steps(corpus)):
        yield f"We {_and_joined(steps)}."
    if cuts := list(_cuts(record)):
        yield f"We kept the words that were {_and_joined(cuts)}."
    total = sum(part.n_tokens for part in (*parts, fit.heldout) if part is not None)
    dropped = f", without {counted(len(corpus.dropped), 'document')} left empty" * bool(corpus.dropped)
    words = counted(len(corpus.vocabulary), "word")
    yield f"That gave {counted(total, 'token')} and a vocabulary of {words}{dropped}."
    if fit.unseen is not None:
        yield f"We set {counted(len(fit.unseen), 'document')} aside at random, and fitted {len(corpus):,}."
    if fit.holdout:
        yield f"We held out {100 * fit.holdout:g}% of the tokens at random, and fitted {corpus.n_tokens:,}."


def _steps(corpus: Corpus) -> Iterator[str]:
    record, options = corpus.preprocessing, corpus.origin.get("options", {})
    if record.get("input") == "tokens":
        yield "took the words as they were already tokenised"
    if record.get("tokenizer"):
        yield f"tokenised the text with {record['tokenizer']}"
    if record.get("lowercase"):
        yield "lower-cased the text"
    if record.get("lemmas"):
        yield "replaced words by their lemmas"
    removed = ["numbers"] * bool(record.get("drop_numbers"))
    if (record.get("min_length") or 0) > 1:
        removed.append(f"words of under {record['min_length']} letters")
    if stop_words := record.get("stop_words"):
        whose = "of our own" if "stop_words" in options else f"(language: {record.get('language')})"
        removed.append(f"a list of {counted(len(stop_words), 'stop word')} {whose}")
    if extra := record.get("extra_stop_words"):
        removed.append(f"the {'word' if len(extra) == 1 else 'words'} {listed(extra, 10)}")
    if phrases := set(map("_".join, record.get("phrases", ()))) & set(corpus.vocabulary):
        how = ["from a list of our own"] * ("extra_phrases" in options)
        if "phrase_min_npmi" in record:
            how.append(
                f"normalised pointwise mutual information of at least {record['phrase_min_npmi']:g}, "
                f"seen {record['phrase_min_count']} times or more"
            )
        kind = "phrase" if "extra_phrases" in options else "two-word phrase"
        yield f"joined {counted(len(phrases), kind)} ({', or with '.join(how)})"
    if removed:
        yield f"removed {_and_joined(removed)}"


def _cuts(record: dict[str, Any]) -> Iterator[str]:
    if record.get("vocabulary_as_given"):
        yield "in a given vocabulary"
    if (record.get("min_df") or 0) > 1:
        yield f"in at least {record['min_df']:,} documents"
    if record.get("max_df"):
        yield f"in at most {counted(record['max_df'], 'document')}"
    if record.get("max_vocabulary"):
        yield f"among the {record['max_vocabulary']:,} most widespread"
