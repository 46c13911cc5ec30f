"""`Fit`: all that a user can ask of a run. The methods hand the work to the folders below."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
import xarray as xr

from ihlda_inference.steps import Model, Step
from ihlda_ppl import views
from ihlda_ppl.analysis.columns import Bins
from ihlda_ppl.analysis.effects import AUTO
from ihlda_ppl.analysis.formulas import parse
from ihlda_ppl.analysis.methods import methods
from ihlda_ppl.analysis.prevalence import group_means, merged_topics
from ihlda_ppl.analysis.transforming import SWEEPS, NewShares, with_known_words
from ihlda_ppl.diagnostics.diagnosis import Diagnosis, diagnose
from ihlda_ppl.diagnostics.evidence import LIMITS, TOPIC_LIMITS, Limits
from ihlda_ppl.diagnostics.quantities import MIN_SHARE, MIN_SIMILARITY
from ihlda_ppl.front.resuming import extended
from ihlda_ppl.front.running import complete
from ihlda_ppl.metrics import MIN_TOKENS
from ihlda_ppl.results.result import ChainChoice, Result
from ihlda_ppl.results.tables import Tables, Tree, cut, cut_if_asked
from ihlda_ppl.saving import replacing
from ihlda_ppl.saving.arguments import describe
from ihlda_ppl.saving.layout import CHECKPOINT_SECONDS
from ihlda_ppl.saving.reader import read_run
from ihlda_ppl.saving.writer import RunWriter
from ihlda_ppl.scoring import comparison
from ihlda_ppl.scoring.evaluation import evaluate
from ihlda_ppl.views.document import ColouredDocument, coloured_document
from ihlda_ppl.views.effects import Effects
from ihlda_ppl.views.export import DEFAULT_FORMATS, export
from ihlda_ppl.views.rankings import ranked_documents
from ihlda_ppl.views.report.page import write_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Fit(Result):
    """A fitted model. `fit` makes one, and `load` opens a saved one.

    `topics`, `topic_word` and `doc_topic` describe the consensus of the chains; `trace` holds their draws.

    >>> fit.topics["level"].iloc[0].item()
    1
    """

    # Reading the tree

    def format_tree(
        self,
        min_tokens: int | None = None,
        level: int | None = None,
        words: int = 8,
        by: str = "distinctive",
        width: int | None = None,
        chain: ChainChoice | None = None,
    ) -> str:
        """The tree, one topic a line: its subtree's share of the tokens with an interval, support and words.

        Args:
            min_tokens: Fold away subtrees with fewer tokens. Default: 100, or 1% of the tokens if less.
            level: Fold away the topics below this level. The root is level 1.
            words: Words a topic.
            by: `"distinctive"` or `"probable"`, as in `top_words`.
            width: Leave out the words that would run past this column.
            chain: Show the final state of this chain (a number, or "best"), not the consensus.

        >>> fit.format_tree().split()[:5]
        ['topic', 'subtree', '90%', 'interval', 'support']
        """
        return views.format_tree(self._tree(chain), min_tokens, level, words, by, width)

    def plot_tree(
        self,
        min_tokens: int | None = None,
        level: int | None = None,
        words: int = 6,
        by: str = "distinctive",
        columns: int | None = None,
        figure: Figure | None = None,
        chain: ChainChoice | None = None,
    ) -> Figure:
        """Draws the tree. The type keeps its size and the figure grows, so labels never overlap.

        Args:
            min_tokens, level, words, by, chain: As in `format_tree`, but the default `min_tokens` also rises
                until at most 300 topics are left.
            columns: Set the top branches in this many columns. Default: as many as give a page's proportions.
            figure: An empty figure to resize and draw on. Default: a new one from pyplot.

        >>> fit.plot_tree(level=2).savefig("branches.png")
        """
        return views.plot_tree(self._tree(chain), min_tokens, level, words, by, columns, figure)

    def top_words(self, n: int = 10, by: str = "probable", pooled: bool = True) -> pd.DataFrame:
        """The first `n` words of each topic: topics × ranks, counted from 1.

        `by="probable"` ranks by p = p(w | topic). `by="distinctive"` ranks by p · log(p / p(w)), the word's
        part in the topic's divergence from the whole corpus, which demotes words that are common everywhere.

        Args:
            n: Words a topic.
            by: "probable" or "distinctive".
            pooled: False ranks the words of the best chain's final state.

        >>> fit.top_words(3, by="distinctive").columns.tolist()
        [1, 2, 3]
        """
        return views.top_words(self._tree(_chain_of(pooled)), n, by)

    def top_documents(
        self, n: int = 5, level: int | None = None, min_tokens: int | None = None, pooled: bool = True
    ) -> pd.DataFrame:
        """The `n` documents most given to each topic, indexed by topic and rank.

        The columns are document, share (the entry of `doc_topic`), tokens (the document's length), label if
        there are labels, and excerpt. Documents are ranked by the lower Wilson bound of their share, so that
        one of three words does not lead by luck.

        Args:
            n: Documents a topic.
            level, min_tokens: Merge topics first, as in `cut`.
            pooled: False uses the best chain's final state.

        >>> fit.top_documents(2).loc["T1"].index.tolist()
        [1, 2]

        References:
            Wilson (1927), "Probable inference, the law of succession, and statistical inference",
            JASA 22(158).
        """
        tree = cut_if_asked(self._tree(_chain_of(pooled)), level, min_tokens)
        return ranked_documents(self.corpus, tree.doc_topic, n)

    def cut(self, level: int | None = None, min_tokens: int | None = None, pooled: bool = True) -> Tables:
        """Merges topics below `level`, and subtrees under `min_tokens`, into their nearest kept ancestor.

        `tokens`, `share`, `pi` and the columns of `doc_topic` are added up, and word distributions are
        averaged by tokens, so every total stays. `nu` and `phi` remain the sticks of the whole tree. A new
        column, `merged`, counts the topics that each took in.

        Args:
            level: The deepest level to keep. The root is level 1.
            min_tokens: The fewest tokens of a subtree that is kept.
            pooled: False cuts the best chain's final state.

        >>> fit.cut(level=1).topics["share"].round(9).tolist()
        [1.0]
        """
        return cut(self._tree(_chain_of(pooled)), level, min_tokens)

    def document(
        self,
        document: str | int,
        level: int | None = 2,
        min_tokens: int | None = None,
        *,
        text: str | None = None,
    ) -> ColouredDocument:
        """One document, with each word coloured by the branch that most likely gave it.

        A run keeps the words that the model saw, and not the text around them. That is read again from the
        corpus's files if they are still there; otherwise only those words are shown.

        Args:
            document: An id, or a position as a whole number. The id of a document that was split stands for
                all its pieces.
            level, min_tokens: Merge topics first, as in `cut`. A topic has the colour of its top branch.
            text: The document's text, for a corpus that did not come from files.

        >>> fit.document(0).words.columns.tolist()
        ['document', 'word', 'topic', 'probability']
        """
        return coloured_document(self, document, level, min_tokens, text)

    # Judging the fit

    def diagnose(
        self,
        *,
        max_r_hat: float = LIMITS.r_hat,
        min_ess: float = LIMITS.ess,
        topic_max_r_hat: float = TOPIC_LIMITS.r_hat,
        topic_min_ess: float = TOPIC_LIMITS.ess,
        min_similarity: float = MIN_SIMILARITY,
        min_share: float = MIN_SHARE,
    ) -> Diagnosis:
        """Convergence diagnostics that do not depend on the order of siblings.

        Args:
            max_r_hat, min_ess: What every label-free quantity must meet. ESS is the lesser of bulk and tail.
            topic_max_r_hat, topic_min_ess: The same for matched topics. They are wider, as there may be
                hundreds of these quantities, and the worst of so many misses 1.01 by chance.
            min_similarity: The least Bhattacharyya coefficient of their words at which a topic of a draw is
                taken for one of its chain's kept draws.
            min_share: Subtrees with a smaller share of the tokens are not tracked through the draws.

        >>> fit.diagnose().stability[["support", "parent_support"]].loc["root"].tolist()
        [1.0, 1.0]

        References:
            Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), "Rank-normalization, folding, and
            localization: an improved R-hat for assessing convergence of MCMC", Bayesian Analysis 16(2).
        """
        limits, topic_limits = Limits(max_r_hat, min_ess), Limits(topic_max_r_hat, topic_min_ess)
        return diagnose(self, limits, topic_limits, min_similarity, min_share)

    def to_arviz(self, groups: str | Sequence[str] = (), *, seed: int = 0) -> xr.DataTree:
        """The trace as ArviZ's functions expect it, with `observed_data` and the groups that you name.

        ArviZ cannot rank or smooth a constant. So the counts `level_tokens`, `occupied_topics` and
        `depth_reached` move to `sample_stats`, and whatever else never varies is left out. docs/evaluation.md
        describes each group, and what power-scaling can tell of this model.

        Args:
            groups: Any of "prior", "log_prior", "prior_predictive" and "posterior_predictive". The first
                three cannot go with `model=`. "log_likelihood" is there if the fit was asked for it.
            seed: Decides the draws of the new groups.

        Example:
            >>> data = fit.to_arviz(groups=["log_prior"])
            >>> sorted(data.children)
            ['log_prior', 'observed_data', 'posterior', 'sample_stats']
            >>> data["log_prior"]["theta"].dims
            ('chain', 'draw', 'level')

        References:
            Kallioinen, Paananen, Bürkner and Vehtari (2024), "Detecting and diagnosing prior and likelihood
            sensitivity with power-scaling", Statistics and Computing 34.
        """
        from ihlda_ppl.diagnostics.to_arviz import to_arviz  # which loads JAX

        return to_arviz(self, groups, seed)

    def evaluate(
        self,
        heldout: Any = None,
        *,
        min_tokens: int = MIN_TOKENS,
        chain: ChainChoice | None = None,
        **read_options: Any,
    ) -> dict[str, Any]:
        """Scores the tree, and the prediction of all kept draws.

        docs/evaluation.md defines the keys. A score that does not apply (perplexity with nothing held out,
        agreement with no labels) is None.

        Args:
            heldout: Further tokens of the fitted documents, as anything that `Corpus.align` takes. They are
                matched by id, or by position if they have no ids. Default: those held out by the fit.
            min_tokens: The poster's cut, for the scores of the tree.
            chain: Score this chain's final state, by its number or as "best", as the poster does.
            read_options: For `Corpus.align`, such as `text_column`.

        >>> scores = fit.evaluate()  # of a fit with holdout=0.2
        >>> scores["pooled_perplexity"] < scores["unigram_perplexity"]
        True
        """
        return evaluate(self, heldout, min_tokens, chain, read_options)

    def score(
        self, unseen: Any = None, *, sweeps: int = comparison.SWEEPS, seed: int = 0, **read_options: Any
    ) -> pd.Series:
        """Each unseen document's log predictive, by completion. Higher is better.

        A document's tokens are halved at random, and each token is predicted from the other half, by the mean
        over the kept draws of all chains. `attrs["tokens"]` counts those that were scored, which leaves out
        the words that the fit does not know.

        Args:
            unseen: Anything that `read_corpus` takes. Default: the documents of `holdout_documents`.
            sweeps: Gibbs sweeps over each half in each draw, of which the second half are averaged.
            seed: Decides the halves and the sweeps.
            read_options: For `Corpus.align`, such as `text_column`.

        >>> scores = fit.score({"new": ["goal", "team", "league", "zebra"]})
        >>> bool(scores["new"] < 0), scores.attrs["tokens"]
        (True, {'new': 3})
        """
        return comparison.score(self, unseen, sweeps, seed, read_options)

    # New documents, and groups of documents

    def transform(
        self,
        documents: Any,
        *,
        level: int | None = None,
        interval: float | None = None,
        sweeps: int = SWEEPS,
        seed: int = 0,
        pooled: bool = True,
        **read_options: Any,
    ) -> pd.DataFrame:
        """p(topic | document) for unseen documents, read with the run's own preprocessing.

        `attrs["known"]` and `attrs["unknown"]` count each one's tokens inside and outside the vocabulary, and
        `attrs["names"]` has the topics' names. A document with no known word gets the base tree's
        proportions.

        Args:
            documents: Anything that `read_corpus` takes.
            level: Merge the topics below this level, as in `cut`. `level=2` gives whole top branches.
            interval: A probability, such as 0.9. `attrs["interval"]` then has tables of the lower and upper
                ends.
            sweeps: Gibbs sweeps over each document in each draw, of which the second half are averaged.
            seed: Decides every draw.
            pooled: False uses the best chain's final state alone, with the ids of `tables("best")`.
            read_options: For `Corpus.align`, such as `text_column`.

        >>> shares = fit.transform([["goal", "team", "zebra"]], level=2, interval=0.9)
        >>> low, high = shares.attrs["interval"]
        >>> shares.attrs["unknown"], low.columns.tolist()
        ({'0': 1}, ['root', 'T1', 'T2'])
        """
        new = self.corpus.align(documents, **read_options)
        return NewShares(self, new, sweeps, seed, _chain_of(pooled)).table(level, interval)

    def prevalence(
        self,
        column: str | Sequence[str] = "label",
        level: int | None = None,
        min_tokens: int | None = None,
        bins: Bins | Mapping[str, Bins] | None = None,
        *,
        pooled: bool = True,
        documents: Any = None,
    ) -> pd.DataFrame:
        """The mean of `doc_topic` over the documents with each value of a column: values × topics.

        Rows sum to 1. Documents with no value form a last row, and one with a list of values counts under
        each. `attrs["shares"]` says whether each column is the topic's `"own"` share or its `"subtree"`'s,
        and so does the table when it is printed. For intervals, see `effects`.

        Args:
            column: A metadata column, or the label (as `"label"`, or by its column's name). A list of columns
                gives a row for each combination.
            level, min_tokens: Merge topics first, as in `cut`. `level=2` compares whole top branches.
            bins: Groups numbers or dates: into this many intervals of equal width, between these edges, or by
                `"decade"`, `"year"`, `"quarter"`, `"month"`, `"week"` or `"day"`. If several of the columns
                hold numbers or dates, give a dictionary by column.
            pooled: False uses the best chain's final state.
            documents: New documents with their own metadata, as `transform` takes them, in place of the
                fitted.

        >>> import ihlda_ppl as ih
        >>> rows = [{"text": ["army navy", "tax bank"][year % 2], "year": year} for year in range(1900, 1930)]
        >>> fit = ih.fit(rows, width=2, warmup=5, draws=5, stick_sampler="slice", progress=False)
        >>> fit.prevalence("year", level=2, bins=[1900, 1914, 1929]).index.tolist()
        ['1900–1913', '1914–1929']
        """
        chain = _chain_of(pooled)
        if documents is None:
            return group_means(self.corpus, self._tree(chain), column, level, min_tokens, bins)
        new = with_known_words(self, documents)
        return group_means(new, NewShares(self, new, chain=chain), column, level, min_tokens, bins)

    def effects(
        self,
        formula: str,
        level: int | None = None,
        interval: float = 0.9,
        cluster: str | None = AUTO,
        *,
        min_tokens: int | None = None,
        only_found: bool = False,
        documents: Any = None,
    ) -> Effects:
        """Regresses the documents' shares of topics on their metadata, with intervals.

        The intervals cover both the posterior and the sampling of documents. The metadata did not enter the
        fit, so effects are shrunk toward zero, and they are associations, not causes. docs/methods.md has the
        method and its references.

        Args:
            formula: Columns and their transforms, such as `"party + bs(year, df=5)"` or `"party * date"`.
                Text is a category, and a date is a number of years. A formula cannot call other code.
            level, min_tokens: Merge topics first, as in `cut`. `level=2` compares whole top branches.
            interval: The intervals' probability.
            cluster: The column whose groups are independent, such as the speaker. `"auto"` finds the level at
                which the formula's columns vary, and `None` counts every document as independent.
            only_found: Estimate each topic from the draws that have it. By default the others count, with an
                own share of 0, as they do in `doc_topic`.
            documents: New documents with their own metadata, as `transform` takes them, in place of the
                fitted.

        >>> fit.effects("label", level=2).table.loc[:1, ["topic", "term"]].values.tolist()
        [['root', 'Intercept'], ['root', 'label[T.sport]']]
        """
        outcomes = merged_topics(self.topics, level, min_tokens)
        return Effects(self, parse(formula), outcomes, interval, cluster, only_found, documents)

    # Writing it up

    def describe(self) -> dict[str, Any]:
        """The arguments that reproduce the run, as JSON values.

        For a run with `until`, they are those of the run of fixed length that has the same draws.
        """
        return describe(self)

    def methods(self) -> str:
        """A methods paragraph, the citation, and the command that repeats the run, or why none can.

        The paragraph covers the corpus and its preprocessing, the model and its priors, the sampler, the
        diagnostics as they came out, and the versions that are installed.

        >>> fit.methods()[:28]
        'The corpus had 80 documents.'
        """
        return methods(self)

    def export(
        self,
        folder: str | PathLike,
        formats: str | Sequence[str] = DEFAULT_FORMATS,
        *,
        words: int = 10,
        documents: int = 5,
        level: int | None = None,
        min_tokens: int | None = None,
        prevalence_by: str | Sequence[str] = (),
        with_metadata: bool = False,
        chain: ChainChoice | None = None,
        force: bool = False,
    ) -> list[Path]:
        """Writes tables, drawings and the trace into `folder`, all or none, and returns their paths.

        Args:
            formats: Any of csv, json, dot, png, pdf, svg, nc and pooled. docs/results.md lists their files.
            words, documents: How many to list for each topic.
            level, min_tokens: Merge topics first, as in `cut`. By default the tables have every topic.
            prevalence_by: Metadata columns for `prevalence.csv`. Default: the label, if there is one.
            with_metadata: Put each document's label and metadata beside its shares in `doc_topic.csv`.
            chain: Describe this chain's final state, by its number or as "best". The files of the format
                "pooled" describe the consensus all the same.
            force: Replace files that exist.

        >>> [path.name for path in fit.export("tables", ["json", "dot"])]
        ['tree.json', 'tree.dot']
        """
        return export(
            self,
            Path(folder),
            formats,
            words,
            documents,
            level,
            min_tokens,
            prevalence_by,
            with_metadata,
            chain,
            force,
        )

    def report(
        self,
        path: str | PathLike,
        *,
        title: str = "Topic tree",
        min_tokens: int | None = None,
        level: int | None = None,
        words: int = 15,
        documents: int = 5,
        effects: str | None = None,
        columns: str | Sequence[str] = (),
        cluster: str | None = AUTO,
        chain: ChainChoice | None = None,
        force: bool = False,
    ) -> Path:
        """Writes one HTML file, which needs no network, for a reader who knows no statistics.

        It shows the topics, which of them can be relied on, how they differ between groups and over time, and
        how the run was made. It quotes some documents. Of the metadata it shows only the label and the
        documents' time, unless others are asked for, and a note on stderr says what it holds.

        Args:
            path: The file to write.
            title: The page's heading.
            min_tokens, level: Fold topics away, as in `format_tree`. The default `min_tokens` also rises
                until at most 1,000 topics are left.
            words, documents: How many to list for each topic.
            effects: A formula, as in `Fit.effects`. Each of its columns is shown with the others held equal.
                Default: the label and a column of dates or years, each by itself.
            columns: Further columns to show, each by itself.
            cluster: The column whose groups are independent, as in `Fit.effects`.
            chain: Show one chain's final state, by its number or as "best", and not the consensus. It has no
                intervals and no support.
            force: Replace the file if it exists.

        >>> page = fit.report("report.html", title="Sport and food", effects="label")
        >>> "<h1>Sport and food</h1>" in page.read_text(encoding="utf-8")
        True
        """
        return write_report(
            self,
            Path(path),
            title,
            min_tokens,
            level,
            words,
            documents,
            effects,
            columns,
            cluster,
            chain,
            force,
        )

    # Saving and resuming

    def save(self, folder: str | PathLike[str], *, force: bool = False) -> None:
        """Writes the run for `load`.

        Args:
            folder: A new or empty folder.
            force: Replace a run that is there already. If that is this run at a later point, it keeps its
                draws, and gets this fit's names and edits.

        >>> fit.save("run")
        >>> ih.load("run").topics.equals(fit.topics)
        True
        """
        with RunWriter(folder, force) as writer:
            replacing.save(self, writer)

    def resume(
        self,
        draws: int | None = None,
        *,
        chains: int | None = None,
        until: Literal["stable", "converged"] | None = None,
        max_minutes: float | None = None,
        max_nodes: int | None = None,
        max_trace_gb: float | None = None,
        priors: Mapping[str, Any] | None = None,
        model: Model | None = None,
        moves: Sequence[str | Step] | None = None,
        out: str | PathLike[str] | None = None,
        force: bool = False,
        checkpoint_seconds: float = CHECKPOINT_SECONDS,
        executor: Executor | None = None,
        progress: bool = True,
    ) -> Fit:
        """A new, larger fit: the planned draws, if the run was stopped, and more `draws` or `chains`.

        The draws equal those of one unbroken run.

        Args:
            draws: Draws to add to each chain. A run of open length then becomes one of fixed length.
            chains: Chains to add. Without `until`, they too make it one of fixed length.
            until: "stable" or "converged" makes it a run of open length, as in `fit`.
            max_minutes: For such a run, the minutes from this call on. Default: those that it has left.
            max_nodes, max_trace_gb: New limits. Default: those of the run.
            priors, model, moves: Pass them again if `unsaved` names them.
            out, force, checkpoint_seconds, executor, progress: As in `fit`.

        >>> fit.resume(5, progress=False).n_draws - fit.n_draws
        5
        """
        planned = extended(
            self,
            draws,
            chains=chains,
            until=until,
            max_minutes=max_minutes,
            max_nodes=max_nodes,
            max_trace_gb=max_trace_gb,
            priors=priors,
            model=model,
            moves=moves,
        )
        with nullcontext() if out is None else RunWriter(out, force) as writer:
            if writer is not None:
                replacing.check_resuming(planned, writer)
            return complete(planned, writer, checkpoint_seconds, executor, progress)

    def _tree(self, chain: ChainChoice | None) -> Tree:
        return self if chain is None else self.tables(chain)

    def __str__(self) -> str:
        return "\n".join([self.format_tree(), *self.truncation_notes()])

    def __repr__(self) -> str:
        sizes = f"{len(self.topics)} topics, chains={len(self.chains)}, draws={self.n_draws}"
        return f"Fit({sizes}, {self.corpus!r})"

    def _repr_html_(self) -> str:
        return views.to_html(self, notes=self.truncation_notes())


def _chain_of(pooled: bool) -> ChainChoice | None:
    return None if pooled else "best"


def load(folder: str | PathLike[str]) -> Fit:
    """Opens a run that `Fit.save` or `fit(out=...)` wrote, finished or not.

    Args:
        folder: The run's folder, written by this release or an earlier one.

    >>> fit.save("saved")
    >>> ih.load("saved").n_draws == fit.n_draws
    True
    """
    return read_run(folder, Fit)
