"""The public name of `ihlda_inference.state.nodes`."""

from ihlda_inference.state.nodes import *  # noqa: F403
