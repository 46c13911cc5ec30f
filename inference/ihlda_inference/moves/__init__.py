"""Exact moves that change many tokens at once. `inference/README.md` derives each."""

from collections.abc import Callable

from ihlda_inference.state import State

MOVES: dict[str, Callable[[State], dict[str, float]]] = {}
