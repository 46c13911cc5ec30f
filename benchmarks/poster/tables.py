"""The tables of docs/poster.md, from whichever fits are saved."""

import math
from collections.abc import Iterator, Sequence
from statistics import mean, median

import numpy as np

from benchmarks import markdown
from benchmarks.poster import published, recovery, scoring
from benchmarks.poster.data import TITLES
from benchmarks.poster.models import FREE_WIDTH, MODELS
from benchmarks.poster.runs import Runs
from benchmarks.poster.scoring import Scores
from benchmarks.rivals.interface import Topics
from ihlda_ppl import metrics

Columns = dict[str, tuple[str, str]]
"""Each score's heading and format. A format that ends in ± adds half the range over the seeds."""

WORDS: Columns = {
    "topics": ("topics", ",.0f"),
    "tree_diversity": ("TD ↑", ".2f±"),
    "topic_uniqueness": ("TU ↑", ".2f±"),
    "average_overlap": ("AO ↓", ".2f±"),
    "npmi": ("NPMI ↑", ".3f"),
    "parent_child_coherence": ("PCC ↑", ".3f"),
    "parent_child_diversity": ("PCD ↑", ".2f"),
    "sibling_diversity": ("SD ↑", ".2f"),
    "parent_nonchild_diversity": ("PnCD ↑", ".2f"),
}
COST: Columns = {
    "seconds": ("CPU s", ".0f"),
    "sweeps": ("passes", ".0f"),
    "late_gain": ("late gain", ".1%"),
}
DOCUMENTS: Columns = {
    "perplexity": ("perplexity ↓", ",.0f±"),
    "branch_nmi": ("branch NMI ↑", ".2f±"),
    "leaf_nmi": ("leaf NMI ↑", ".2f±"),
    "seed_branches": ("seeds: branches ↑", ".2f"),
    "seed_words": ("seeds: words ↑", ".2f"),
} | COST
FRAGMENTS: Columns = {
    "topics_occupied": ("occupied topics", ",.0f±"),
    "topics": ("pass the cut", ",.0f±"),
    "deep_topics": ("of these, below level 3", ",.0f±"),
    "topic_uniqueness": WORDS["topic_uniqueness"],
    "perplexity": DOCUMENTS["perplexity"],
} | COST
TRIALS: Columns = {name: (DOCUMENTS | WORDS)[name] for name in ("perplexity", "topics", "topic_uniqueness")}

COMPARED = [name for name in MODELS if name not in FREE_WIDTH]
ALSO_BY_SHARE = ("ihlda", "traco")
SHOWN_SUBJECTS = {"bbc": "sport", "20news": "comp"}


def all_tables(runs: Runs) -> dict[str, str]:
    """By the name of each table's place on the page."""
    recovered, marks = _recovery(runs)
    titles = {name: model.title + marks.get(name, "") for name, model in MODELS.items()}
    free = [_row(titles[name], _scores(runs, "bbc", name), FRAGMENTS) for name in FREE_WIDTH]
    return (
        {"recovery": recovered, "tuning": _tuning(runs), "free width": _table(FRAGMENTS, free)}
        | {corpus: _corpus_tables(runs, corpus, titles) for corpus in TITLES}
        | {f"{corpus} words": _side_by_side(runs, corpus, titles) for corpus in SHOWN_SUBJECTS}
    )


def _corpus_tables(runs: Runs, corpus: str, titles: dict[str, str]) -> str:
    scores = {name: _scores(runs, corpus, name) for name in COMPARED if corpus in MODELS[name].by_corpus}
    if not any(scores.values()):
        return "No fit of this corpus has been run."
    words = [_row(titles[name], scores[name], WORDS) for name in scores]
    train = runs.data(corpus).train
    for name in ALSO_BY_SHARE:
        fits = (scoring.ranked_by_share(runs.topics(run), train) for run in runs.saved(corpus, name))
        title = f"{titles[name]}, ranked by share"
        words.append(_row(title, [scoring.word_scores(fit, train) for fit in fits], WORDS))
    for model, levels, figures in published.ROWS[corpus]:
        title = f"*{model}, published{', 4 levels or more' if levels == published.DEEP else ''}*"
        cells = _cells([dict(zip(published.SCORES, figures, strict=True))], WORDS)
        words.append([title, markdown.MISSING, *cells])
    documents = [_row(titles[name], scores[name], DOCUMENTS) for name in scores]
    size = f"{len(train):,} documents, {len(train.vocabulary):,} words and {train.n_tokens:,} training tokens"
    return f"The corpus has {size}.\n\n{_table(WORDS, words)}\n\n{_table(DOCUMENTS, documents)}"


def _scores(runs: Runs, corpus: str, model: str) -> list[Scores]:
    saved = runs.saved(corpus, model)
    fits, rows = [runs.topics(run) for run in saved], []
    between_seeds = {} if model in FREE_WIDTH else scoring.seed_agreement(fits)
    for topics, result in zip(fits, saved.values(), strict=True):
        data = runs.data(corpus)
        perplexity = scoring.perplexity(topics, data.train, data.heldout)
        rows.append(
            scoring.word_scores(topics, data.train)
            | scoring.hierarchy_scores(topics, data)
            | between_seeds
            | {name: result[name] for name in ("seconds", "sweeps")}
            | {"late_gain": 1 - perplexity / result["halfway_perplexity"]}
            | {"perplexity": perplexity if MODELS[model].is_mixture else math.nan}
        )
    return rows


def _recovery(runs: Runs) -> tuple[str, dict[str, str]]:
    """The table, and the mark of each model whose median seed misses a family (†) or a leaf too (‡)."""
    rows, marks = [], {}
    for name, model in MODELS.items():
        if saved := runs.saved("planted", name):
            found = [recovery.found(runs.topics(run), recovery.planted().train) for run in saved]
            leaves, families = zip(*found, strict=True)
            if median(families) < len(recovery.BRANCHES):
                marks[name] = " ‡" if median(leaves) < len(recovery.LEAVES) else " †"
            cells = (", ".join(map(str, counts)) for counts in (leaves, families))
            rows.append([model.title + marks.get(name, ""), *cells])
    return markdown.table(["model", "leaves found, of 9", "families found, of 3"], rows), marks


def _tuning(runs: Runs) -> str:
    """Every trial that was run, with each model's best in bold."""
    rows = []
    for name, model in MODELS.items():
        trials = runs.saved_trials(name)
        for trial in trials:
            setting = ", ".join(f"{key} = {value}" for key, value in trial["settings"]["options"].items())
            best = trial["perplexity"] == np.nanmin([other["perplexity"] for other in trials])
            rows.append([model.title, f"**{setting}**" if best else setting, *_cells([trial], TRIALS)])
    return markdown.table(["model", "setting", *(heading for heading, _ in TRIALS.values())], rows)


def _side_by_side(runs: Runs, corpus: str, titles: dict[str, str]) -> str:
    rows = []
    for name in COMPARED:
        if name in ("lda", "deep", "random") or not (saved := runs.saved(corpus, name)):
            continue
        data, topics = runs.data(corpus), runs.topics(min(saved))
        chosen = np.array([subject[:1] == (SHOWN_SUBJECTS[corpus],) for subject in data.subjects])
        root, branch, *children = (
            " ".join(data.train.vocabulary[word] for word in metrics.largest(topics.topic_word[topic], 5))
            + ("" if topics.tokens[topic] else " (no tokens)")
            for topic in _heaviest_family(topics, chosen)
        )
        rows.append([titles[name], root, branch, "<br>".join(children)])
    return markdown.table(["model", "root", "branch", "children"], rows)


def _heaviest_family(topics: Topics, documents: np.ndarray) -> Iterator[int]:
    """The root, the branch with most of these documents' weight, and its three children with most."""
    weights = metrics.subtree_matrix(topics.parents) @ topics.doc_topic[documents].sum(axis=0)
    order = np.argsort(-weights, kind="stable")
    branch = order[topics.parents[order] == 0][0]
    yield from (0, branch, *order[topics.parents[order] == branch][:3])


def _row(title: str, seeds: Sequence[Scores], columns: Columns) -> list[str]:
    return [title, str(len(seeds)), *_cells(seeds, columns)]


def _cells(seeds: Sequence[Scores], columns: Columns) -> list[str]:
    cells = []
    for name, (_, form) in columns.items():
        values = [seed[name] for seed in seeds if not math.isnan(seed.get(name, math.nan))]
        cell = format(mean(map(float, values)), form.rstrip("±")) if values else markdown.MISSING
        if len(values) > 1 and form.endswith("±"):
            cell += f" ±{(max(values) - min(values)) / 2:{form[:-1]}}".replace("±0.", "±.")
        cells.append(cell.replace("-", "−"))
    return cells


def _table(columns: Columns, rows: Sequence[Sequence[str]]) -> str:
    return markdown.table(["model", "seeds", *(heading for heading, _ in columns.values())], rows)
