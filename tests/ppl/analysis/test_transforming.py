import io
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import ihlda_ppl as ih
from conftest import themed_documents
from ihlda_ppl.analysis import transforming
from ihlda_ppl.results.draws import NewDocuments
from ppl.support import quick_fit, refusal

DOCUMENTS, THEMES = themed_documents(40, length=15, seed=3)
RECORDS = [
    {"id": f"n{d}", "tokens": tokens, "desk": theme, "day": f"2024-03-{d % 28 + 1:02}", "T1": "=1+1"}
    for d, (tokens, theme) in enumerate(zip(DOCUMENTS, THEMES, strict=True))
]


@pytest.fixture(scope="module")
def fit(small_fit):
    sport = small_fit.cut(level=2).topic_word["team"].idxmax()
    return replace(small_fit).name_topics({sport: "Sport"})


def test_a_level_adds_up_subtrees_and_an_interval_changes_no_share(fit, monkeypatch):
    whole, branches = fit.transform(DOCUMENTS), fit.transform(DOCUMENTS, level=2, interval=0.8)
    np.testing.assert_allclose(branches["T2"], whole.filter(like="T2").sum(axis=1))
    low, high = branches.attrs["interval"]
    assert low.columns.equals(branches.columns) and (low <= high).all(axis=None)
    assert (low["T1"] - branches["T1"]).abs().mean() < 0.1
    assert "Sport" in repr(branches) and list(branches.attrs["names"].values()) == ["Sport"]
    assert len(pd.concat([branches, fit.transform(DOCUMENTS, level=2, interval=0.5), branches.copy()])) == 120
    monkeypatch.setattr(transforming, "_NUMBERS_AT_A_TIME", 2000)
    pd.testing.assert_frame_equal(fit.transform(DOCUMENTS), whole)
    assert "interval must be" in refusal(fit.transform, DOCUMENTS, interval=90)


def test_intervals_cover_the_true_shares_and_those_of_the_means_do_not(monkeypatch):
    """Two branches with their own words, so that the true share of each document is known."""
    rng, words = np.random.default_rng(0), np.array([list("abcde"), list("vwxyz")])
    truth = rng.beta(1, 1, 700)
    texts = [words[1 * (rng.random(20) > share), rng.integers(5, size=20)].tolist() for share in truth]
    fixed = {"nu": 1e-4, "a": 1e4, "theta": 5, "discount": 0}
    fit = quick_fit(texts[:300], depth=2, fixed=fixed, warmup=60, draws=20, moves=False)
    first = fit.topic_word["a"].idxmax()

    def error_of_coverage():
        low, high = (end[first] for end in fit.transform(texts[300:], interval=0.9).attrs["interval"])
        return abs(((low <= truth[300:]) & (truth[300:] <= high)).mean() - 0.9) / np.sqrt(0.09 / 400)

    assert error_of_coverage() < 3.5
    means = NewDocuments.doc_topic
    monkeypatch.setattr(NewDocuments, "with_samples", lambda *given: (mean := means(*given[:4]), [mean]))
    assert error_of_coverage() > 10


def test_effects_and_prevalence_take_new_documents_with_their_metadata(fit, capsys):
    (sport,) = fit.names
    records = [*RECORDS, {"id": "empty", "tokens": ["zebra"], "desk": "food"}]
    means = fit.prevalence("desk", level=2, documents=records)
    assert "Left out 1 new document" in capsys.readouterr().err
    by_hand = fit.transform(RECORDS, level=2).groupby(THEMES).mean()
    np.testing.assert_allclose(means, by_hand)
    effect = fit.effects("desk + day", level=2, documents=records).table.set_index(["topic", "term"])
    low, high = effect.loc[(sport, "desk[T.sport]"), ["low", "high"]]
    assert 0.3 < low < by_hand[sport].diff().iloc[1] < high
    assert "no column 'desk'" in refusal(fit.effects, "desk")


def test_the_commands_take_new_documents(fit, ihlda, tmp_path):
    (sport,) = fit.names
    fit.save("run")
    (tmp_path / "new.jsonl").write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    flags = ("infer", "run", "new.jsonl", "--level", 2, "--interval", 0.9, "--with-metadata")
    plain = ihlda(*flags)
    table, wanted = pd.read_csv(io.StringIO(plain.out)), fit.transform(RECORDS, level=2, interval=0.9)
    assert table.columns[:7].tolist() == ["document", "desk", "day", "T1_metadata", "root", "T1", "T2"]
    assert table["T1_metadata"][0] == "'=1+1" and f"{sport} Sport" in plain.err
    np.testing.assert_allclose(table["T2_high"], wanted.attrs["interval"][1]["T2"], rtol=1e-8)
    assert f"{sport} Sport_low" in ihlda(*flags, "--names").out
    first = json.loads(ihlda(*flags, "--json").out)[0]
    assert first["names"] == fit.names and first["metadata"]["desk"] == "sport"
    low, high = wanted.attrs["interval"]
    for key, values in {"low": low, "topics": wanted, "high": high}.items():
        assert first[key][sport] == pytest.approx(values[sport].iloc[0], rel=1e-8)
    assert "40 documents" in " ".join(ihlda("effects", "run", "desk", "--documents", "new.jsonl").out.split())
    assert "food" in ihlda("prevalence", "run", "desk", "--documents", "new.jsonl").out


def test_exported_shares_carry_the_metadata_only_if_asked(tmp_path):
    fit = quick_fit(ih.read_corpus(RECORDS, label_column="desk"))
    for folder, asked in (("plain", False), ("joined", True)):
        fit.export(tmp_path / folder, "csv", with_metadata=asked)
    plain, joined = (pd.read_csv(tmp_path / folder / "doc_topic.csv") for folder in ("plain", "joined"))
    assert joined.drop(columns=["desk", "day", "T1_metadata"]).equals(plain)
    assert joined["desk"].tolist() == THEMES and pd.to_datetime(joined["day"])[1] == pd.Timestamp(
        "2024-03-02"
    )
