"""The public name of `ihlda_inference.jit.stream`."""

from ihlda_inference.jit.stream import *  # noqa: F403
