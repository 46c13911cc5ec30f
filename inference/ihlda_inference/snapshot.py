"""The public name of `ihlda_inference.readout.snapshot`."""

from ihlda_inference.readout.snapshot import *  # noqa: F403
