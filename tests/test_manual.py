"""The examples of the manual run as they are written, on a tiny corpus and with short chains."""

import re
import runpy
import shlex
import shutil
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from typer.main import get_command

import ihlda_ppl as ih
from ihlda_ppl.cli import main, make_app
from manual import PROJECT, blocks, read

PAGES = [
    "README.md",
    "models/README.md",
    "inference/README.md",
    "notebooks/README.md",
    *sorted(f"docs/{page.name}" for page in (PROJECT / "docs").glob("*.md")),
]
# test_examples.py, test_tutorial.py and test_workflow.py run these at greater length.
PYTHON_TESTED_APART = ("README.md", "docs/tutorial.md")
WORKFLOW = "import arviz_plots"
NOT_INSTALLED = ("pyLDAvis", "gensim")

SHORT = {"warmup": 10, "draws": 10, "progress": False}
MINUTES = 0.02
THEMES = [
    (["war", "enemy", "peace"], [["army", "troops", "cavalry"], ["navy", "fleet", "harbor"]]),
    (["money", "public", "budget"], [["taxes", "tariff", "revenue"], ["debt", "bonds", "loans"]]),
]
PARTIES = ["Democratic", "Republican", "Whig"]


def commands(page):
    """The words of each line of the page's shell examples, without a prompt or `./run`."""
    for block in blocks(page, "sh", "console"):
        for line in block.text.replace("\\\n", " ").splitlines():
            if block.language == "sh" or line.startswith("$ "):
                yield shlex.split(line.removeprefix("$ ").removeprefix("./run "), comments=True)


def python_blocks(page):
    return [] if page in PYTHON_TESTED_APART else blocks(page, "python")


def speeches():
    """Two themes of two subthemes each, so that a fit of width 2 has the ids T1.1 to T2.2."""
    rng, rows = np.random.default_rng(0), []
    for index in range(80):
        general, subthemes = THEMES[index % 2]
        words = rng.choice([*general, *subthemes[index // 2 % 2]], 40, p=np.repeat([0.4, 0.6], 3) / 3)
        term = index // 5
        rows.append([general[0], " ".join(words), 1900 + index // 2 * 2, f"P{term}", PARTIES[term % 3]])
    return pd.DataFrame(rows, columns=["title", "text", "year", "president", "party"])


@pytest.fixture(scope="module")
def examples_folder(tmp_path_factory):
    """The files that the examples take for granted."""
    folder, table = tmp_path_factory.mktemp("examples"), speeches()
    table.to_csv(folder / "speeches.csv", index=False)
    table.head(4).to_csv(folder / "new.csv", index=False)
    pd.DataFrame({"name": table["president"].unique(), "terms": 1}).to_csv(
        folder / "presidents.csv", index=False
    )
    (folder / "speeches").mkdir()
    for row in table.itertuples():
        (folder / "speeches" / f"{row.year}-{row.president}-{row.Index}.txt").write_text(
            row.text, encoding="utf-8"
        )
    quick = SHORT | {"stick_sampler": "slice", "moves": ["sibling_swap"]}
    ih.fit(folder / "speeches.csv", width=2, chains=4, out=folder / "run", **quick)
    return folder


@pytest.fixture
def short_fits(examples_folder, tmp_path, monkeypatch):
    shutil.copytree(examples_folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    fit = ih.fit

    def short_fit(corpus, **options):
        options |= SHORT | {"chains": min(options.get("chains") or 2, 2)}
        if not options.get("model"):
            options["stick_sampler"] = "slice"  # or NUTS would be compiled for each model
        if options.get("until"):
            options["max_minutes"] = MINUTES
        return fit(corpus, **options)

    short_fit.__kwdefaults__ = fit.__kwdefaults__  # `IhLDA` checks its options against them
    monkeypatch.setattr(sys.modules[fit.__module__], "fit", short_fit)
    assert ih.fit is short_fit
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.mark.usefixtures("short_fits")
@pytest.mark.parametrize("page", [page for page in PAGES if python_blocks(page)])
def test_python_examples_run_in_order(page):
    names = {
        "__name__": "__main__",
        "ih": ih,
        "corpus": ih.read_corpus("speeches.csv"),
        "fit": ih.load("run"),
    }
    for block in python_blocks(page):
        lacks_a_package = any(
            f"import {name}" in block.text and not find_spec(name) for name in NOT_INSTALLED
        )
        if WORKFLOW not in block.text and not lacks_a_package:
            text = re.sub(r"\b(num_warmup|num_samples)=\d+", r"\1=10", block.text)  # NumPyro's own chains
            block._replace(text=text).run(names)


@pytest.mark.usefixtures("short_fits")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page != "docs/tutorial.md" and ["ihlda"] in (c[:1] for c in commands(page))],
)
def test_commands_run_in_order(page, capsys):
    """`ihlda check` takes minutes and has tests of its own, so its flags are only parsed."""
    for name, *arguments in (words[1:] for words in commands(page) if words[:1] == ["ihlda"]):
        if name == "check":
            get_command(make_app()).commands[name].make_context(name, arguments)
            continue
        if name == "fit" and "run" in arguments:  # the page makes its own
            shutil.rmtree("run")
        if name == "resume" and "--until" in arguments:
            arguments += ["--max-minutes", str(MINUTES)]
        assert main([name, *arguments]) == 0, f"ihlda {name} {arguments}: {capsys.readouterr().err}"


def test_the_benchmarks_that_the_manual_names_exist(monkeypatch):
    """They need the corpora and many minutes, so they are not run."""
    monkeypatch.syspath_prepend(PROJECT)
    known = runpy.run_module("benchmarks.__main__")["BENCHMARKS"]
    text = "\n".join(map(read, PAGES))
    modules = re.findall(r"python -m (benchmarks[\w.]*)", text)
    assert modules and [module for module in modules if not find_spec(module)] == []
    names = " ".join(re.findall(r"python -m benchmarks DATA((?: [a-z][\w-]*)+)", text)).split()
    assert names and [name for name in names if name not in known] == []


def test_the_manual_names_every_command_and_public_name_and_no_others():
    text, reference = "\n".join(map(read, PAGES)), read("docs/reference.md") + read("docs/extending.md")
    known = get_command(make_app()).commands
    assert [name for name in [*ih.__all__, *known] if not re.search(rf"`(ih\.)?{name}[`(]", reference)] == []
    assert set(re.findall(r"\bih\.(\w+)", text)) <= set(ih.__all__)
    assert set(re.findall(r"`(?:\./run )?ihlda ([a-z]+)", text)) <= set(known)
    for path in set(re.findall(r"`(ihlda_ppl(?:\.\w+)+)", text)):
        assert resolve(path), path


def resolve(path):
    """The object at a dotted name."""
    try:
        return import_module(path)
    except ModuleNotFoundError:
        parent, _, name = path.rpartition(".")
        return getattr(resolve(parent), name)


def test_the_attributes_and_flags_that_the_guides_name_exist(examples_folder):
    fit, text = ih.load(examples_folder / "run"), "\n".join(map(read, PAGES))
    for name, value in {"fit": fit, "corpus": fit.corpus, "diagnosis": fit.diagnose()}.items():
        attributes = set(re.findall(rf"`{name}\.(?!py\b|json\b|npz\b)(\w+)", text))
        assert [attribute for attribute in attributes if not hasattr(value, attribute)] == []
    known = get_command(make_app()).commands.values()
    flags = {flag for command in known for one in command.params for flag in one.opts + one.secondary_opts}
    guides = [page for page in PAGES if Path(page).stem not in ("benchmarks", "poster", "architecture")]
    spans = re.findall(r"`((?:ihlda |--)[^`\n]*)`", "\n".join(map(read, guides)))
    assert set(re.findall(r"--[a-z][\w-]*", " ".join(spans))) - flags <= {"--help", "--run"}


def test_the_formulas_of_the_guide_are_accepted(examples_folder):
    fit = ih.load(examples_folder / "run")
    table = read("docs/effects.md").partition("| to get | write |")[2].partition("\n\n")[0]
    formulas = re.findall(r"`([^`]+)`", table)
    assert len(formulas) > 10
    for formula in formulas:
        assert len(fit.effects(formula, level=2).table)
