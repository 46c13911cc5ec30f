"""docs/tutorial.md, run as it is written, on a few of the speeches and with short chains."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import pyplot

import ihlda_ppl as ih
from ihlda_ppl.cli import main
from manual import blocks

TUTORIAL = "docs/tutorial.md"
# One short chain from a random start has all the ids that the tutorial edits.
SMALL = {
    "chains": 1,
    "warmup": 4,
    "draws": 4,
    "init": "random",
    "moves": False,
    "stick_sampler": "slice",
    "progress": False,
}


@pytest.fixture(autouse=True)
def small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks(TUTORIAL, "python")[0].run({})
    table = pd.read_csv("speeches.csv").iloc[::8]
    Path("speeches").rename("all")
    Path("speeches").mkdir()
    for name in table["fileid"]:
        lines = Path("all", f"{name}.txt").read_text(encoding="utf-8").splitlines()
        Path("speeches", f"{name}.txt").write_text("\n\n".join(lines[:30]), encoding="utf-8")
    shutil.rmtree("all")
    table.to_csv("speeches.csv", index=False)
    fit = ih.fit
    monkeypatch.setattr(
        sys.modules[fit.__module__], "fit", lambda corpus, **options: fit(corpus, **options | SMALL)
    )
    yield
    pyplot.close("all")


def check_output(out):
    assert re.search(r"party: Republican − Democratic +[+-]\S+ +\([+-]\S+ to [+-]\S+\)", out)
    assert "ihlda fit speeches --metadata speeches.csv --split paragraphs" in out


def test_in_python(capsys):
    _, analysis, *further = blocks(TUTORIAL, "python")
    assert len([line for line in analysis.text.splitlines() if line]) <= 8
    analysis.run(names := {})
    check_output(capsys.readouterr().out)
    assert Path("branches.png").stat().st_size > 10_000
    for block in further:
        block.run(names)
    assert "Foreign affairs" in names["ih"].load("run").names.values()
    assert min(Path(name).stat().st_size for name in ("tree.png", "topics.png")) > 10_000


def test_on_the_command_line(capsys):
    commands = blocks(TUTORIAL, "sh")[0].text.splitlines()
    assert [main(shlex.split(command)[1:]) for command in commands] == [0, 0, 0]
    check_output(capsys.readouterr().out)
    assert Path("effects/by-year.png").stat().st_size > 10_000
