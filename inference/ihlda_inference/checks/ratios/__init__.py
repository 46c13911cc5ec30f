"""The chosen sampler's weights and acceptance ratios against differences of an independent log density."""
