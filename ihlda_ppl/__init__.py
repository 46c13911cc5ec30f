"""ihLDA, the scale-invariant infinite hierarchical topic model.

>>> import ihlda_ppl as ih
>>> fit = ih.fit("articles.csv")  # doctest: +SKIP

`__init__.pyi` lists the names. Each is imported on first use, so that the command line starts without JAX.
"""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

from ihlda_ppl._util import __version__ as __version__

_STUB = Path(__file__).with_name("__init__.pyi").read_text(encoding="utf-8")
_HOMES = {name: module for module, name in re.findall(r"^from (\S+) import (\w+)", _STUB, re.MULTILINE)}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
