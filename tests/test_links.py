"""Every link of the manual resolves, and so does every page that the source names."""

import json
import re
from pathlib import Path

import pytest

from manual import FENCED, PROJECT, read

FOLDERS = ("benchmarks", "docs", "ihlda_ppl", "inference", "models", "notebooks", "tests")
LINK = re.compile(r"\]\((?!https?:|mailto:)([^()\s]+)\)")
MENTION = re.compile(r"\b(?:docs/[\w-]+|(?:models|inference)/[\w/]*README)\.md(?:#[\w-]+)?")


def files(*suffixes):
    found = [*PROJECT.iterdir(), *(file for folder in FOLDERS for file in (PROJECT / folder).rglob("*"))]
    names = (file.relative_to(PROJECT).as_posix() for file in found if file.suffix in suffixes)
    return sorted(name for name in names if ".ipynb_checkpoints" not in name)


def prose(page):
    text = read(page)
    if page.endswith(".ipynb"):
        cells = json.loads(text)["cells"]
        text = "\n\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    return FENCED.sub("", text)


def anchors(text):
    """As GitHub makes them of the headings."""
    found = []
    for heading in re.findall(r"^#+ (.*)", text, re.MULTILINE):
        slug = re.sub(r"[^\w -]", "", LINK.sub("", heading).lower()).replace(" ", "-")
        found.append(slug)
    return {f"{slug}-{found[:i].count(slug)}" if slug in found[:i] else slug for i, slug in enumerate(found)}


def resolves(target, page="README.md"):
    name, _, anchor = target.partition("#")
    path = (PROJECT / page).parent / name if name else PROJECT / page
    return path.exists() and (not anchor or anchor in anchors(prose(str(path))))


def test_a_missing_page_or_anchor_is_caught():
    assert anchors("# A `b_c`: d's\n## Again\n## Again") == {"a-b_c-ds", "again", "again-1"}
    assert resolves("#limits") and resolves("../README.md#limits", "docs/tutorial.md")
    assert not resolves("#absent") and not resolves("absent.md")


@pytest.mark.parametrize("page", files(".md", ".ipynb"))
def test_links_resolve(page):
    text = re.sub(r"`[^`\n]*`|^    .*", "", prose(page), flags=re.MULTILINE)  # code and equations
    assert [target for target in LINK.findall(text) if not resolves(target, page)] == []


def test_pages_that_the_source_names_exist():
    sources = files(".py", ".toml", ".html", ".js", ".css", ".j2")
    mentions = [(name, target) for name in sources for target in MENTION.findall(read(name))]
    assert mentions
    assert [f"{name}: {target}" for name, target in mentions if not resolves(target)] == []


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    def linked(page):
        return {Path(target.partition("#")[0]).name for target in LINK.findall(prose(page))}

    assert {page.name for page in (PROJECT / "docs").glob("*.md")} <= linked("README.md")
    shown = set().union(*map(linked, files(".md")))
    assert {picture.name for picture in (PROJECT / "docs").glob("*.png")} <= shown
