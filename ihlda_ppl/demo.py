"""The demo corpus: the docstrings of the installed SciPy, which need no download."""

import importlib
import inspect
import re
import warnings
from collections import Counter
from collections.abc import Iterator

from ihlda_ppl.corpus import Corpus, read_corpus

SUBPACKAGES = (
    *("cluster.hierarchy", "cluster.vq", "fft", "integrate", "interpolate", "linalg", "ndimage", "optimize"),
    *("signal", "signal.windows", "sparse", "sparse.csgraph", "sparse.linalg", "spatial", "spatial.distance"),
    *("special", "stats"),
)

_HEADING = re.compile(r"^ *([A-Z][A-Za-z ]+)\n *-{3,} *$", re.MULTILINE)
_SKIPPED_SECTIONS = ("examples", "references", "see also", "methods")
# Formulas, cross-reference roles, code, a parameter's "name : type" line, and call signatures.
_MARKUP = re.compile(r":math:`[^`]*`|:\w+:|``[^`]*``|\\\w+|^ *[\w*, ]+ : .*$|^\w+\(.*\)$", re.MULTILINE)
_DIRECTIVE = re.compile(r"\s*(\.\. [\w-]+::|>>>|===)")
_MOST_REPEATS = 2
_FEWEST_WORDS = 20


def demo_corpus() -> Corpus:
    """SciPy's public functions and classes, one document each, labelled by subpackage.

    >>> len(demo_corpus()) > 500
    True
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # deprecated names warn when they are touched
        documents = {name: _paragraphs(docstring) for name, docstring in _docstrings()}
    repeats = Counter(
        wording for paragraphs in documents.values() for wording in set(map(_wording, paragraphs))
    )
    records = []
    for name, paragraphs in documents.items():
        text = "\n\n".join(p for p in paragraphs if repeats[_wording(p)] <= _MOST_REPEATS)
        if len(text.split()) >= _FEWEST_WORDS:
            records.append({"id": name, "label": name.partition(".")[0], "text": text})
    return read_corpus(records, language="en")


def _wording(paragraph: str) -> str:
    """Generated paragraphs differ only in the quoted names that are filled in."""
    return re.sub(r"`[^`]*`", "", paragraph)


def _docstrings() -> Iterator[tuple[str, str]]:
    seen = set()
    for subpackage in SUBPACKAGES:
        module = importlib.import_module(f"scipy.{subpackage}")
        for name in sorted(module.__all__):
            member = getattr(module, name, None)
            docstring = inspect.getdoc(member) if callable(member) else None
            if docstring and docstring not in seen:  # an alias is no new document
                seen.add(docstring)
                yield f"{subpackage}.{name}", docstring


def _paragraphs(docstring: str) -> list[str]:
    summary, *rest = _HEADING.split(docstring)
    sections = zip(rest[::2], rest[1::2], strict=True)
    kept = [summary, *(body for heading, body in sections if heading.lower() not in _SKIPPED_SECTIONS)]
    # Blanking a parameter's first line makes its description a paragraph, so that repeats of it are found.
    paragraphs = re.split(r"\n\s*\n", _MARKUP.sub("", "\n\n".join(kept)))
    return [" ".join(p.split()) for p in paragraphs if p.strip() and not _DIRECTIVE.match(p)]
