"""Real processes, stopped as users and schedulers stop them."""

import os
import signal
import subprocess
import time

import pytest

import ihlda_ppl as ih
from ihlda_ppl.saving import writer
from ppl.support import IHLDA, assert_same_draws, quick_fit

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

DRAWS = 200
# A checkpoint after every iteration keeps the run slow, and makes a signal likely to land inside a write.
SLOWLY = ("--checkpoint-seconds", "1e-9")


def wait_for_draws(process, run, least):
    """Reads the run while it is being written."""
    while not (run / "run.json").exists() or ih.load(run).n_draws < least:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.2)


@pytest.fixture
def start():
    processes = []

    def started(*arguments):
        # A shell starts background jobs with Ctrl-C ignored, and their children would inherit that.
        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        processes.append(subprocess.Popen([IHLDA, *map(str, arguments)], stderr=subprocess.PIPE, text=True))
        signal.signal(signal.SIGINT, previous)
        return processes[-1]

    yield started
    for process in processes:
        process.kill()
        process.wait()
        process.stderr.close()


def test_a_run_survives_kill_9_then_ctrl_c(corpus_file, start, ihlda, tmp_path):
    run, unbroken = tmp_path / "run", quick_fit(corpus_file, draws=DRAWS)
    flags = f"--chains 2 --width 2 --warmup 8 --draws {DRAWS} --stick-sampler slice".split()
    process = start("fit", corpus_file, "--out", run, *flags, *SLOWLY)
    wait_for_draws(process, run, 1)
    for second_writer in (("resume", run), ("fit", corpus_file, "--out", run, "--force", *flags)):
        status, _, err = ihlda(*second_writer)
        assert status == 2 and "another process is writing" in err
    process.kill()
    assert process.wait(60) == -signal.SIGKILL

    saved = ih.load(run).n_draws
    process = start("resume", run, *SLOWLY)
    wait_for_draws(process, run, saved + 1)
    process.send_signal(signal.SIGINT)
    err = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "`ihlda resume" in err and "Traceback" not in err

    assert ih.load(run).n_draws < DRAWS
    assert ihlda("resume", run).status == 0
    assert_same_draws(ih.load(run), unbroken)
    assert len(list(run.glob("*-*"))) == 3  # one corpus and two chains: the killed write left no litter


@pytest.mark.parametrize(("n_signals", "draws_saved"), [(1, 7), (2, 6)])
def test_a_signal_inside_a_write_waits_for_it_unless_repeated(
    n_signals, draws_saved, run, ihlda, monkeypatch
):
    pack_chain, signals = writer.pack_chain, [signal.SIGTERM] * n_signals
    handler = signal.getsignal(signal.SIGTERM)

    def signalled(chain):
        while signals:
            signal.raise_signal(signals.pop())
        return pack_chain(chain)

    monkeypatch.setattr(writer, "pack_chain", signalled)
    assert ihlda("resume", run, "--draws", 1).status == 130
    assert ih.load(run).n_draws == draws_saved and len(list(run.glob("*-*"))) == 3
    assert signal.getsignal(signal.SIGTERM) is handler
