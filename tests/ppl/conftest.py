import json
import shutil
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace
from typing import NamedTuple

import pytest

import ihlda_ppl as ih
from ihlda_inference.kernel import Kernel
from ihlda_ppl.cli import main
from ihlda_ppl.sampling import executors

pytest.register_assert_rewrite("ppl.support")


@pytest.fixture(scope="session")
def corpus(small_corpus):
    return ih.read_corpus([small_corpus.tokens(d)[:15] for d in range(24)])


@pytest.fixture(scope="session")
def corpus_file(corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "themes.jsonl"
    path.write_text("".join(json.dumps({"tokens": corpus.tokens(d)}) + "\n" for d in range(len(corpus))))
    return path


@pytest.fixture(scope="session")
def short_fit(corpus):
    from ppl.support import quick_fit

    return quick_fit(corpus)


@pytest.fixture(scope="session")
def _first_copy(short_fit, tmp_path_factory):
    short_fit.save(folder := tmp_path_factory.mktemp("saved") / "run")
    return folder


@pytest.fixture
def run(_first_copy, tmp_path):
    """A saved `short_fit` that the test may change."""
    return shutil.copytree(_first_copy, tmp_path / "run")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def ihlda(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        capsys.readouterr()
        return Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return command


@pytest.fixture
def stopped_at(monkeypatch):
    """Within it, the first chain to have done this many iterations raises the error."""

    @contextmanager
    def stopping(iteration, error=KeyboardInterrupt):
        advance = Kernel.advance

        def advance_or_stop(kernel, chain):
            if chain.iteration == iteration:
                raise error
            return advance(kernel, chain)

        with monkeypatch.context() as patch:
            patch.setattr(executors, "LOCAL_STRETCH_SECONDS", 0)  # one iteration at a time
            patch.setattr(Kernel, "advance", advance_or_stop)
            yield

    return stopping


@pytest.fixture
def clock(monkeypatch):
    """Time passes only in the kernel: `tick` seconds for each iteration of any chain."""
    advance, lock = Kernel.advance, threading.Lock()
    clock = SimpleNamespace(now=0.0, tick=0.001)

    def timed_advance(kernel, chain):
        after = advance(kernel, chain)
        with lock:
            clock.now += clock.tick
        return after

    monkeypatch.setattr(Kernel, "advance", timed_advance)
    monkeypatch.setattr(time, "monotonic", lambda: clock.now)
    return clock
