"""Runs the notebooks and their exercises' solutions, and rewrites them with small, clean outputs."""

import argparse
import base64
import io
import re
import sys
from copy import deepcopy
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from PIL import Image

FOLDER = Path(__file__).parent
SECONDS_PER_CELL = 600  # the first fit on a machine compiles the sampler
PALETTE = 128
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
_SOLUTION = re.compile(r"<details>.*?```python\n(.*?)```.*?</details>", re.DOTALL)


def solutions(notebook: NotebookNode) -> list[str]:
    """The code of the folded solutions."""
    texts = (cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return [code for text in texts for code in _SOLUTION.findall(text)]


def executed(notebook: NotebookNode, seed: int | None = None, solve: bool = False) -> NotebookNode:
    """A copy that has been run. With `solve`, the solutions are further cells at its end."""
    copy = deepcopy(notebook)
    if seed is not None:
        for cell in copy.cells:
            cell.source = re.sub(r"^SEED = \d+", f"SEED = {seed}", cell.source, flags=re.MULTILINE)
    if solve:
        copy.cells += [nbformat.v4.new_code_cell(code) for code in solutions(notebook)]
    return NotebookClient(
        copy, timeout=SECONDS_PER_CELL, record_timing=False, coalesce_streams=True
    ).execute()


def tidy(notebook: NotebookNode) -> list[str]:
    """Shrinks the figures, and drops metadata and whatever went to stderr, which it returns."""
    notebook.metadata, warnings = nbformat.from_dict(METADATA), []
    for cell in notebook.cells:
        cell.metadata = {}
        if cell.cell_type != "code":
            continue
        warnings += [output.text for output in cell.outputs if output.get("name") == "stderr"]
        cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
        for data in (output.get("data", {}) for output in cell.outputs):
            if "image/png" in data:
                data["image/png"] = _with_palette(data["image/png"])
    return warnings


def _with_palette(png: str) -> str:
    image, file = Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB"), io.BytesIO()
    image.quantize(PALETTE, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        file, "PNG", optimize=True
    )
    return base64.b64encode(file.getvalue()).decode()


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, help="notebooks; default: all in this folder")
    parser.add_argument("--seed", type=int, help="try another SEED, and rewrite nothing")
    options, status = parser.parse_args(arguments), 0
    if missing := [path for path in options.paths if not path.is_file()]:
        parser.error(f"no such notebook: {missing[0]}")
    for path in options.paths or sorted(FOLDER.glob("*.ipynb")):
        notebook = nbformat.read(path, as_version=4)
        try:
            result = executed(notebook, options.seed, solve=True)
        except CellExecutionError as error:
            print(f"{path.name} failed, and is left as it was:\n{error}", file=sys.stderr)
            status = 1
            continue
        for warning in tidy(result):
            print(f"{path.name} wrote to stderr:\n{warning}", file=sys.stderr)
        if options.seed is None:
            del result.cells[len(notebook.cells) :]
            nbformat.write(result, path)
        print(f"{path.name}: {'rewritten' if options.seed is None else 'passed'}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
