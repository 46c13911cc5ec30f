"""The manual's example of the Bayesian workflow runs as it is written."""

import pytest
from matplotlib import pyplot

from manual import blocks


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_the_workflow_converges_and_loo_prefers_the_true_width():
    pyplot.switch_backend("agg")
    pyplot.close("all")
    (example,) = (block for block in blocks("docs/evaluation.md", "python") if "arviz_plots" in block.text)
    example.run(names := {})
    assert (
        names["azs"]
        .rhat(names["data"], var_names=["α", "b", "branch_weights"])
        .to_dataset()
        .to_dataarray()
        .max()
        < 1.05
    )
    assert names["comparison"].index[0] == "three branches"
    assert len(pyplot.get_fignums()) == example.text.count("azp.plot_")
    pyplot.close("all")
