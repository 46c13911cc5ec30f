"""`ihlda show`, `evaluate` and `export`."""

import json

import pytest

from ihlda_ppl.cli import main


@pytest.fixture
def ihlda(saved_run, capsys):
    def run(command, *arguments, status=0):
        assert main([command, str(saved_run), *map(str, arguments)]) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run


def test_show(ihlda, small_fit):
    assert (
        ihlda("show", "--by", "probable", "--words", 3)
        == small_fit.format_tree(words=3, by="probable") + "\n"
    )
    topics = json.loads(ihlda("show", "--json", "--level", 2))["topics"]
    assert {topic["level"] for topic in topics} == {1, 2}
    assert sum(1 + topic["folded"] for topic in topics) == len(small_fit.topics)


def test_show_one_topic(ihlda, small_fit):
    text = ihlda("show", "T1", "--documents", 1)
    assert " ".join(small_fit.top_words(8, pooled=True).loc["T1"]) in text
    assert f"\n{small_fit.top_documents(pooled=True).loc[('T1', 1), 'document']} [" in text
    assert "90% interval" in text and "90% interval" not in ihlda("show", "T1", "--chain", "best")
    record = json.loads(ihlda("show", "T1", "--json"))
    assert record["tokens"] == small_fit.topics.loc["T1", "tokens"]
    assert record["pooled"]["subtree_low"] == small_fit.pooled().topics.loc["T1", "subtree_low"]
    assert "no topic 'T9'" in ihlda("show", "T9", status=2)


def test_evaluate(ihlda, small_fit, tmp_path):
    scores = small_fit.evaluate(small_fit.corpus)
    assert json.loads(ihlda("evaluate", "--json")) == scores
    assert ihlda("evaluate").split()[:2] == ["perplexity", format(scores["perplexity"], ".3f")]
    path = tmp_path / "more.jsonl"
    path.write_text(json.dumps({"speech": "4", "tokens": ["goal", "zebra"]}))
    other = json.loads(ihlda("evaluate", path, "--id-column", "speech", "--json"))
    assert (other["heldout_tokens"], other["unknown_tokens"]) == (1, 1)


def test_export(ihlda, saved_run):
    assert ihlda("export", "--format", "dot,json").splitlines() == [
        str(saved_run / "export" / name) for name in ("tree.json", "tree.dot")
    ]
    assert "--force" in ihlda("export", "--format", "dot", status=2)
