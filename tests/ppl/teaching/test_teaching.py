import shutil
import sys

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from matplotlib import pyplot

import ihlda_ppl as ih
from ihlda_ppl.teaching import plate_diagram, plot_slice, plot_sticks, regular_tree, stick_layout, sticks_of

FIXED = {"alpha": 2, "gamma": 3, "a": 1, "b": 1, "discount": 0.1, "theta": 1}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_a_regular_tree_has_the_sticks_asked_for():
    sticks = sticks_of(regular_tree(ih.ModelSpec(3, 3, fixed=FIXED), 0.2, (0.5, 0.3, 0.2)))
    assert sticks[(1,)] == pytest.approx((0.2, 0.3, 0.8, 0.3, 0.2 * 0.8 * 0.3, 0))
    assert sticks[1, 2].pi == pytest.approx(0.8 * 0.3 * 0.8 * 0.2)
    assert sum(node.pi for node in sticks.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    "width, fixed, nu, phi",
    [
        (2, {}, 0.5, (0.5, 0.5)),
        (2, FIXED, 1.0, (0.5, 0.5)),
        (2, FIXED, 0.5, (0.5, 0.4)),
        (3, FIXED, 0.5, (0.5, 0.5)),
        (None, FIXED, 0.5, (0.5, 0.5)),
        (None, FIXED, 0.5, (0.7, 0.7)),
        (None, FIXED, 0.5, ()),
    ],
)
def test_an_impossible_regular_tree_is_refused(width, fixed, nu, phi):
    with pytest.raises(ih.InputError):
        regular_tree(ih.ModelSpec(2, width, fixed=fixed), nu, phi)


def test_layout_normalises_orders_and_supplies_ancestors():
    layout = stick_layout({"T10": 1, "T2.1": 4, (1, 2): 3, "root": 2})
    assert list(layout.index) == ["root", "T2", "T2.1", "T2.3", "T10"]
    assert list(layout["left"]) == pytest.approx([0, 0.2, 0.2, 0.6, 0.9])
    assert list(layout["subtree"]) == pytest.approx([1, 0.7, 0.4, 0.3, 0.1])


@pytest.mark.parametrize("depth, width", [(1, 1), (3, 2), (3, None), (None, None)])
def test_own_and_unbroken_pieces_tile_the_interval(depth, width):
    layout = stick_layout(ih.Simulator(ih.ModelSpec(depth, width, fixed=FIXED), 0).assignments([1] * 30))
    ends = layout["left"] + layout["subtree"]
    starts = np.concatenate([layout["left"], ends - layout["unbroken"]])
    lengths = np.concatenate([layout["own"], layout["unbroken"]])
    starts, lengths = starts[lengths > 1e-12], lengths[lengths > 1e-12]
    order = np.argsort(starts)
    np.testing.assert_allclose([*starts[order], 1], [0, *lengths[order].cumsum()], atol=1e-9)


@pytest.mark.parametrize(
    "weights", [{}, {"root": 0}, {"root": 2, "T1": -1}, {"T1": np.nan}, {"x1": 1}, {3: 1}]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(ih.InputError):
        stick_layout(weights)


def test_the_diagram_draws_each_piece_in_its_row():
    panel = plot_sticks(regular_tree(ih.ModelSpec(2, None, fixed=FIXED), 0.5, (0.6, 0.002)), title=r"$\bad$")
    panel.figure.canvas.draw()
    _, own, hatched = ([path.get_extents().bounds for path in bars.get_paths()] for bars in panel.collections)
    np.testing.assert_allclose(own, [(0, 0.6, 0.5, 0.8), (0.5, 1.6, 0.3, 0.8), (0.8, 1.6, 0.001, 0.8)])
    np.testing.assert_allclose(hatched, [(0.801, 1.6, 0.199, 0.8)])
    assert [text.get_text() for text in panel.texts] == ["root", "T1"]


def test_the_slice_diagram_fades_the_bars_below_the_slice():
    prior, likelihood = {(0,): 0.3, (): 0.7}, {(0,): 0.5, (): 0.1}
    top, bottom = plot_slice(prior, likelihood, (0,), 0.2, [(0, 1, 0.4), (0.4, 1, 0.9)]).axes
    bars = [(bar.get_x(), bar.get_width(), bar.get_height(), bar.get_alpha()) for bar in top.patches]
    np.testing.assert_allclose(bars, [(0, 0.7, 0.1, 0.3), (0.7, 0.3, 0.5, 1)], atol=1e-12)
    assert [line.get_marker() for line in bottom.lines[1::2]] == ["x", "o"]
    with pytest.raises(ih.InputError):
        plot_slice(prior, likelihood, (5,), 0.2, [(0, 1, 0.4)])


def toy(size):
    doubled = numpyro.deterministic("doubled", 2 * numpyro.sample("mean", dist.Normal()))
    with numpyro.plate("data", size):
        numpyro.sample("x", dist.Normal(doubled))


def test_plate_diagram_sees_through_deterministic_sites():
    diagram = plate_diagram(toy, size=3)
    assert diagram.text == "mean\nx [data] <- mean"
    assert (diagram._repr_png_() or b"").startswith(b"\x89PNG") == bool(shutil.which("dot"))


@pytest.mark.parametrize("missing", ["program", "package"])
def test_plate_diagram_without_graphviz_is_text(monkeypatch, tmp_path, missing):
    if missing == "program":
        monkeypatch.setenv("PATH", str(tmp_path))
    else:
        monkeypatch.setitem(sys.modules, "graphviz", None)
    diagram = plate_diagram(toy, 3)
    assert diagram._repr_png_() is None
    assert "x [data] <- mean" in repr(diagram) and "install Graphviz" in repr(diagram)
