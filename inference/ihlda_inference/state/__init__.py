"""The sampler's arrays, and what keeps them consistent."""

from ihlda_inference.state.records import NodeLimitReached, State

__all__ = ["NodeLimitReached", "State"]
