"""Faults of the machine and slips of the hand: the cause is named, and nothing is lost."""

import errno
import os
import signal
import stat
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ihlda_ppl as ih
from ihlda_ppl.front import fitting
from ihlda_ppl.saving import writer
from ihlda_ppl.saving.arguments import interpret
from ppl.support import IHLDA, assert_same_draws, contents, quick_fit, refusal


def test_the_tree_prints_in_a_narrow_encoding(tmp_path):
    quick_fit([["goal", "日本"] * 5, ["café", "oven"] * 5] * 4).save(tmp_path / "run")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([IHLDA, "show", tmp_path / "run"], capture_output=True, env=environment, check=True)
    text = done.stdout.decode("cp1252")
    assert "`- T" in text and "café" in text and r"\u65e5\u672c" in text


def test_a_folder_that_cannot_be_flushed_is_saved(short_fit, tmp_path, monkeypatch):
    def files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))

    monkeypatch.setattr(os, "fsync", files_only)
    short_fit.save(tmp_path / "run")
    assert_same_draws(ih.load(tmp_path / "run"), short_fit)


def test_a_trace_that_is_open_elsewhere_does_not_stop_the_run(run, ihlda, monkeypatch):
    replace = Path.replace

    def as_on_windows(source, target):
        if target.name == "trace.nc":
            raise PermissionError(errno.EACCES, "The file is being used by another process")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    status, _, err = ihlda("resume", run, "--draws", 3, "--checkpoint-seconds", 1e-9)
    assert status == 0 and err.count("trace.nc is in use") == 1
    assert ih.load(run).n_draws == 9 and not list(run.glob("unfinished-*"))


def test_a_trace_that_outgrows_the_disk_leaves_nothing(run, ihlda):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        status, _, err = ihlda("export", run, "--format", "nc")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 2 and err.count("\n") == 1 and "too large" in err
    assert not list((run / "export").iterdir())


def test_force_does_not_replace_another_programs_run(short_fit, tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 1, "chains": 4}')
    (tmp_path / "trace.nc").write_text("theirs")
    before = contents(tmp_path)
    assert "another program's run.json" in refusal(short_fit.save, tmp_path, force=True)
    assert contents(tmp_path) == before


def test_force_replaces_a_damaged_run_of_ours(short_fit, run):
    (run / "run.json").write_text("")
    short_fit.save(run, force=True)
    assert_same_draws(ih.load(run), short_fit)


@pytest.mark.parametrize("name", ["run.json", "trace.nc", "chain0*", "corpus*/corpus.json"])
def test_no_result_replaces_a_file_of_a_run(name, run, ihlda, corpus_file):
    before, path = contents(run), next(run.glob(name))
    for command in (("report", run), ("infer", run, corpus_file)):
        status, _, err = ihlda(*command, "--out", path, "--force")
        assert status == 2 and "part of a saved run" in err
    assert contents(run) == before


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs SIGHUP")
@pytest.mark.parametrize(("handler", "status"), [(signal.SIG_DFL, 130), (signal.SIG_IGN, 0)])
def test_closing_the_terminal_saves_the_run_and_nohup_goes_on(handler, status, run, ihlda, monkeypatch):
    pack_chain = writer.pack_chain

    def hung_up(chain):  # once for each chain, as both the shell and the system send it
        assert signal.getsignal(signal.SIGHUP) is not signal.SIG_DFL
        signal.raise_signal(signal.SIGHUP)
        return pack_chain(chain)

    monkeypatch.setattr(writer, "pack_chain", hung_up)
    previous = signal.signal(signal.SIGHUP, handler)
    try:
        assert ihlda("resume", run, "--draws", 1).status == status
    finally:
        signal.signal(signal.SIGHUP, previous)
    assert ih.load(run).n_draws == 7


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (MemoryError(), "not enough memory"),
        (OSError(errno.ENOMEM, "Cannot allocate memory"), "Cannot allocate memory"),
        (ModuleNotFoundError("No module named 'zlib'"), "No module named 'zlib'"),
    ],
)
def test_a_fault_of_the_machine_is_not_called_damage(error, cause, run, monkeypatch):
    def failing(*_, **__):
        raise error

    monkeypatch.setattr(np, "load", failing)
    message = refusal(ih.load, run)
    assert cause in message and "damaged" not in message


def test_a_deleted_manifest_is_named(run):
    (run / "run.json").unlink()
    assert "has lost its run.json" in refusal(ih.load, run)


def test_a_stale_report_is_pointed_out(run, corpus, capsys):
    (run / "report.html").write_text("the earlier run")
    quick_fit(corpus, seed=1, out=run, force=True)
    assert "report.html describes the earlier run" in capsys.readouterr().err


def test_a_vast_vocabulary_is_refused_before_sampling(corpus, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_WORDS", len(corpus.vocabulary) - 1)
    monkeypatch.setattr(fitting, "complete", lambda *_: pytest.fail("sampling began"))
    assert "--max-vocabulary" in refusal(quick_fit, corpus)


def test_the_word_topic_gets_a_column_of_its_own(tmp_path):
    quick_fit([["topic", "topic_id", "model"]] * 3).export(tmp_path, "csv")
    table = pd.read_csv(tmp_path / "topic_word.csv", index_col=0)
    assert sorted(table.columns) == ["model", "topic", "topic_id"] and table.index[0] == "root"


def test_a_value_that_would_hang_the_sweep_is_refused_but_an_old_run_with_it_opens(
    ihlda, corpus_file, short_fit
):
    status, _, err = ihlda("fit", corpus_file, "--fixed", "a=1e-300", "--fixed", "b=1e-300")
    assert status == 2 and "from 1e-100 to 1e+100" in err
    assert interpret(short_fit.describe() | {"fixed": {"b": 1e-10}})["spec"].fixed == {"b": 1e-10}
