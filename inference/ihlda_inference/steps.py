"""What the kernel is made of."""

from collections.abc import Callable, Mapping

from ihlda_inference.state.records import State

Step = Callable[[State], Mapping[str, float] | None]
"""Changes a state in place, leaving the posterior invariant. It may return sample statistics."""
