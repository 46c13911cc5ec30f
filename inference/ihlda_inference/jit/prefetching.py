"""Asking the processor for memory before it is needed. It changes no result."""

from typing import Any

import numpy as np
from numba.extending import overload

from ihlda_inference.jit.numba_internals import counting_references, prefetch_instruction

_OPTIONS: Any = {"forceinline": True} | counting_references(False)


def prefetch(array: np.ndarray, index: int) -> None:
    """Any index is safe. In plain Python this does nothing."""


@overload(prefetch, jit_options=_OPTIONS)
def _compiled_prefetch(array: Any, index: Any) -> Any:
    def call(array: Any, index: Any) -> None:
        prefetch_instruction(array, index)  # type: ignore[call-arg]

    return call
