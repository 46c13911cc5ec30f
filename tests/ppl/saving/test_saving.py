"""Saved runs: what survives, what is protected, and what is refused."""

import errno
import json
import os
import pickle
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import numpyro.distributions as dist
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import ihlda_ppl as ih
from ihlda_models.hyperpriors import NAMED_FAMILIES
from ihlda_ppl.saving import reader
from ihlda_ppl.saving.arguments import describe, interpret
from ihlda_ppl.saving.layout import file_checksum, manifest_checksum
from ihlda_ppl.saving.writer import RunWriter
from ppl.support import VERSION_1, assert_same_draws, contents, quick_fit, refusal

words = st.sampled_from(["a", "b", "007", "=1+1", "日本", "<b>", "é"])
documents = st.dictionaries(
    st.text('ab0 ,"é', min_size=1, max_size=4).filter(lambda name: name == name.strip()),
    st.lists(words, min_size=1, max_size=6),
    min_size=1,
    max_size=5,
)
arguments = st.fixed_dictionaries(
    {
        "depth": st.sampled_from([3, None, 1, 2]),
        "width": st.sampled_from([2, None, 1, 30]),
        "scaling": st.sampled_from(["cumulative", "parent", "none"]),
        "root": st.sampled_from(["learned", "unigram"]),
        "fixed": st.sampled_from([{}, {"alpha": 0.1 + 0.2}, {"discount": 0, "theta": 1e-3}]),
        "priors": st.sampled_from([{}, {"gamma": dist.LogNormal(0.1, 1)}]),
        "chains": st.integers(1, 3),
        "warmup": st.integers(0, 5),
        "draws": st.integers(1, 4),
        "thin": st.integers(1, 3),
        "seed": st.integers(0, 2**80),
        "init": st.sampled_from(["clusters", "random"]),
        "token_sampler": st.sampled_from(["gibbs", "slice"]),
        "moves": st.sampled_from([True, False, ["sibling_swap"]]),
        "holdout": st.sampled_from([None, 0.3]),
        "keep_assignments": st.booleans(),
        "log_likelihood": st.booleans(),
    }
)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(documents, arguments)
def test_a_loaded_run_is_the_saved_one_and_goes_on_as_it_would(documents, arguments):
    fit = quick_fit(documents, **arguments)
    with TemporaryDirectory() as folder:
        fit.save(folder)
        loaded = ih.load(folder)
        assert xr.load_datatree(Path(folder, "trace.nc"), engine="h5netcdf").equals(fit.trace)
    assert (loaded.corpus, loaded.heldout, loaded.describe()) == (fit.corpus, fit.heldout, fit.describe())
    assert_same_draws(loaded, fit)
    assert_same_draws(loaded.resume(2, progress=False), fit.resume(2, progress=False))


@pytest.mark.parametrize("family", NAMED_FAMILIES.values())
def test_a_prior_of_a_saved_family_keeps_its_density(family, short_fit):
    prior = family(*(0.3, 1.7)[: len(family.arg_constraints)])
    fit = replace(short_fit, spec=ih.ModelSpec(priors={"a": prior}))
    fields = interpret(json.loads(json.dumps(describe(fit))))
    assert fields["unsaved"] == ()
    assert fields["spec"].priors["a"].log_prob(0.6) == prior.log_prob(0.6)


def test_a_run_of_format_version_1_opens_whole_and_resumes(tmp_path, ihlda):
    run = shutil.copytree(VERSION_1, tmp_path / "old")
    fit = ih.load(run)
    assert (fit.n_draws, len(fit.corpus), fit.spec.width, fit.unsaved) == (4, 12, (2, 2), ())
    assert fit.corpus.n_tokens + fit.heldout.n_tokens == 120
    assert fit.spec.fixed == {"a": 2} and fit.spec.priors["gamma"].concentration == 2
    saved = xr.load_datatree(run / "trace.nc", engine="h5netcdf")
    assert all(fit.trace[group][name].equals(saved[group][name]) for group in saved for name in saved[group])
    last, topics = fit.assignments(fit.best_chain)[-1], fit.tables(fit.best_chain).topics
    assert [np.sum(last == name) for name in topics.index] == list(topics["tokens"])
    pi = saved.posterior["pi"].sel(chain=fit.best_chain, draw=3, topic=list(topics.index))
    np.testing.assert_allclose(topics["pi"], pi)
    assert 1 < fit.evaluate()["perplexity"] < np.inf

    assert ihlda("resume", run, "--draws", 3).status == 0
    longer = ih.load(run).trace.posterior["root_nu"]
    assert longer.shape == (2, 7) and longer[:, :4].equals(saved.posterior["root_nu"])


def test_a_run_with_moves_that_were_removed_opens_and_goes_on_without_them():
    old = ih.load(VERSION_1.with_name("run-version-2-hamiltonian"))
    assert "hamiltonian" in old.methods()
    longer = old.resume(4, chains=1, progress=False)
    assert longer.describe()["moves"] == ["sibling_swap"]
    before, after = (fit.trace.sample_stats["proposed_hamiltonian"][0].values for fit in (old, longer))
    assert after.tolist() == [*before, 0, 0, 0, 0] and before.all()
    assert longer.diagnose().verdict


def test_a_run_is_replaced_only_with_force(corpus, run, short_fit):
    (run / "notes.txt").write_text("mine")
    before, other = contents(run), quick_fit(corpus, seed=1, chains=1)
    assert "force" in refusal(other.save, run)
    assert "force" in refusal(quick_fit, corpus, out=run)
    assert "force" in refusal(short_fit.resume, 1, out=run)
    assert "no documents" in refusal(quick_fit, [], out=run, force=True)
    assert contents(run) == before
    other.save(run, force=True)
    assert_same_draws(ih.load(run), other)
    names = {path.name.partition("-")[0] for path in run.iterdir()} - {".lock"}
    assert names == {"run.json", "trace.nc", "corpus", "chain0", "notes.txt"} and len(contents(run)) == 6


def test_a_folder_of_other_files_is_refused_even_with_force(short_fit, tmp_path):
    (tmp_path / "trace.nc").write_text("another program's")
    assert "holds other files" in refusal(short_fit.save, tmp_path, force=True)
    assert list(tmp_path.iterdir()) == [tmp_path / "trace.nc"]


def test_a_second_writer_is_refused_until_the_first_is_done(short_fit, tmp_path):
    with RunWriter(tmp_path / "run", force=False) as first:
        assert "another process" in refusal(short_fit.save, tmp_path / "run", force=True)
        assert "first checkpoint" in refusal(ih.load, tmp_path / "run")
        first.write(short_fit)
    short_fit.save(tmp_path / "run", force=True)


def test_load_starts_again_when_a_checkpoint_is_replaced_under_it(corpus, run, monkeypatch):
    newer, read = quick_fit(corpus, draws=9), reader._read

    def overtaken(*arguments):
        monkeypatch.undo()
        newer.save(run, force=True)
        return read(*arguments)

    monkeypatch.setattr(reader, "_read", overtaken)
    assert_same_draws(ih.load(run), newer)


def test_a_disk_that_fills_at_any_step_leaves_a_whole_checkpoint(run, short_fit, monkeypatch):
    longer, fsync, seen = short_fit.resume(1, progress=False), os.fsync, []
    for steps_left in range(100):
        budget = iter(range(steps_left))

        def filling(descriptor, budget=budget):
            if next(budget, None) is None:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            fsync(descriptor)

        monkeypatch.setattr(os, "fsync", filling)
        try:
            longer.save(run, force=True)
            break
        except ih.InputError as error:
            assert "No space left" in str(error)
        seen.append((loaded := ih.load(run)).n_draws)
        assert_same_draws(loaded, longer if loaded.n_draws == 7 else short_fit)
    assert set(seen) == {6, 7} and len(contents(run)) == 6


def test_a_write_that_the_system_cuts_short_loses_no_draw(corpus, run, short_fit, ihlda):
    resource = pytest.importorskip("resource")
    before, unbroken = contents(run), quick_fit(corpus, draws=40)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        status, _, err = ihlda("resume", run, "--draws", 34)
        with pytest.raises(ih.RunStopped, match="last checkpoint is intact") as stop:
            short_fit.resume(34, out=run, force=True, checkpoint_seconds=1e-9, progress=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 2 and err.count("\n") == 1 and "ihlda resume" in err
    assert contents(run) == before
    assert_same_draws(stop.value.fit.resume(progress=False), unbroken)
    assert ihlda("resume", run, "--draws", 34).status == 0
    assert_same_draws(ih.load(run), unbroken)


@pytest.mark.parametrize("name", ["run.json", "chain0*", "chain1*", "corpus*/corpus.json", "corpus*/*.npz"])
def test_a_damaged_file_is_refused_or_does_no_harm(name, run, short_fit):
    path = next(run.glob(name))
    whole = path.read_bytes()
    for length in (0, len(whole) // 2):
        path.write_bytes(whole[:length])
        assert "damaged" in refusal(ih.load, run)
    for place in np.random.default_rng(0).integers(len(whole), size=25):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        try:
            loaded = ih.load(run)
        except ih.InputError as error:
            assert "damaged" in str(error) and "\n" not in str(error)
        else:  # a zip file has bytes that nothing reads
            assert loaded.corpus == short_fit.corpus and loaded.describe() == short_fit.describe()
            assert_same_draws(loaded, short_fit)
    path.unlink()
    assert path.name in refusal(ih.load, run)


def test_resume_writes_a_lost_trace_again(run, short_fit, ihlda):
    (run / "trace.nc").unlink()
    assert "complete" in ihlda("resume", run).err
    assert xr.load_datatree(run / "trace.nc", engine="h5netcdf").equals(short_fit.trace)


def test_a_newer_run_is_refused_and_left_alone(run, ihlda):
    (run / "run.json").write_text('{"format_version": 99}')
    before = contents(run)
    assert "format version 99" in refusal(ih.load, run)
    assert ihlda("resume", run).status == 2 and contents(run) == before


def rewrite(run, change_manifest=None, **arrays):
    """Changes a run as a faulty program would, with the checksums right."""
    manifest = json.loads((run / "run.json").read_text())
    path = run / manifest["chains"][0]["file"]
    with np.load(path) as saved:
        arrays = dict(saved) | arrays
    np.savez(path, **arrays)
    manifest["chains"][0]["sha256"] = file_checksum(path)
    if change_manifest:
        change_manifest(manifest)
    (run / "run.json").write_text(json.dumps(manifest | {"sha256": manifest_checksum(manifest)}))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest["arguments"].update(depth=10**9), "depth must be at most"),
        (lambda manifest: manifest["arguments"].update(width=1), "wider"),
        (lambda manifest: manifest["arguments"].update(priors={"a": {"family": "Delta"}}), "Delta"),
        (lambda manifest: manifest["chains"].pop(), "a chain is missing"),
        (lambda manifest: manifest["chains"][0].update(iteration=99), "number of draws"),
        (lambda manifest: manifest.update(corpus="../elsewhere"), "not a name of its files"),
    ],
)
def test_a_manifest_that_contradicts_the_run_is_refused(change, cause, run):
    rewrite(run, change)
    assert cause in refusal(ih.load, run)


def test_a_state_that_compiled_code_would_misread_is_refused(run, corpus):
    rewrite(run, **{"state/topics": np.full(corpus.n_tokens, 99)})
    assert "out of range" in refusal(ih.load, run)


def test_no_pickle_is_written_or_read(run, monkeypatch):
    assert {path.suffix for path in contents(run)} == {".json", ".npz", ".nc"}
    for path in run.rglob("*.npz"):
        with np.load(path, allow_pickle=False) as arrays:
            assert all(array.dtype.kind in "biufS" for array in arrays.values())
    rewrite(run, **{"z/alpha": np.array([{"harmless": "but pickled"}])})
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("a pickle was read"))
    assert "damaged" in refusal(ih.load, run)
