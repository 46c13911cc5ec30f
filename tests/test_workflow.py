"""The page on the Bayesian workflow runs as it is written."""

import re
from pathlib import Path

import pytest
from matplotlib import pyplot

PAGE = Path(__file__).parents[1] / "docs" / "workflow.md"


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_the_workflow_converges_and_loo_prefers_the_true_width():
    pyplot.switch_backend("agg")
    pyplot.close("all")
    code, names = "".join(re.findall(r"^```python\n(.*?)^```", PAGE.read_text("utf-8"), re.M | re.S)), {}
    with pyplot.rc_context():  # the page sets a style
        exec(compile(code, "<the code of workflow.md>", "exec"), names)
    assert (
        names["azs"]
        .rhat(names["data"], var_names=["α", "b", "branch_weights"])
        .to_dataset()
        .to_dataarray()
        .max()
        < 1.05
    )
    assert names["comparison"].index[0] == "three branches"
    assert len(pyplot.get_fignums()) == code.count("azp.plot_")
    pyplot.close("all")
