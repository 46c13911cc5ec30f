"""Every lesson runs, and is committed with clean outputs. The lessons assert their own claims."""

import ast
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from matplotlib import pyplot
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

FOLDER = Path(__file__).parents[2] / "notebooks"
LESSONS = sorted(FOLDER.glob("*.ipynb"))
MOST_BYTES = 350_000
MACHINE_TRACE = re.compile(
    r"(?<![\w.])/(home|Users|root|tmp|work|usr|opt|var)/|site-packages|[A-Z]:\\|at 0x[0-9a-f]+"
)

script = SimpleNamespace(**runpy.run_path(str(FOLDER / "execute.py")))
each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def read(path):
    return nbformat.read(path, as_version=4)


def cells(notebook, kind):
    return [cell for cell in notebook.cells if cell.cell_type == kind]


def outputs(notebook):
    return [output for cell in cells(notebook, "code") for output in cell.outputs]


def count_figures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def test_the_index_lists_all_seven():
    listed = re.findall(r"\]\((\w+\.ipynb)\)", (FOLDER / "README.md").read_text(encoding="utf-8"))
    assert listed == [path.name for path in LESSONS] and len(listed) == 7


def run_here(notebook):
    """Runs the cells and counts their figures. A kernel of its own would load JAX and the sampler again."""
    pyplot.switch_backend("agg")
    pyplot.close("all")
    namespace, figures = {"__name__": "lesson"}, 0
    for number, cell in enumerate(cells(notebook, "code"), start=1):
        exec(compile(cell.source, f"<cell {number}>", "exec"), namespace)
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            figure.draw_without_rendering()
            figures += 1
        pyplot.close("all")
    return figures


@each_lesson
def test_lesson_runs(path):
    assert run_here(read(path)) >= 3


@each_lesson
def test_committed_outputs_are_whole_and_clean(path):
    notebook = read(path)
    nbformat.validate(notebook)
    code = cells(notebook, "code")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert count_figures(notebook) >= 3
    assert not any(cell.metadata for cell in notebook.cells)
    assert path.stat().st_size < MOST_BYTES
    texts = [cell.source for cell in notebook.cells]
    for output in outputs(notebook):
        assert output.output_type != "error" and output.get("name") != "stderr"
        texts += [output.get("text", "")]
        texts += [value for kind, value in output.get("data", {}).items() if kind.startswith("text/")]
    assert not MACHINE_TRACE.search("\n".join(texts))


@each_lesson
def test_lesson_has_solutions_good_links_and_only_public_imports(path):
    notebook = read(path)
    prose = "\n".join(cell.source for cell in cells(notebook, "markdown"))
    assert 2 <= len(script.solutions(notebook)) == prose.count("<details>") <= 3
    assert all((FOLDER / target).exists() for target in re.findall(r"\]\(([\w./]+\.(?:md|ipynb))\)", prose))
    code = "\n".join([*(cell.source for cell in cells(notebook, "code")), *script.solutions(notebook)])
    ast.parse(code)
    assert re.search(r"^SEED = \d+$", code, re.MULTILINE)
    assert not re.search(r"ihlda_(models|inference)", code)


def write_lesson(path, solution):
    code = "import warnings\nSEED = 0\nwarnings.warn('careful')\nprint('seed', SEED)"
    folded = f"<details><summary>Solution</summary>\n\n```python\n{solution}\n```\n\n</details>"
    nbformat.write(new_notebook(cells=[new_code_cell(code), new_markdown_cell(folded)]), path)
    return path.read_bytes()


def test_execute_rewrites_without_warnings_or_solutions(tmp_path, capsys):
    write_lesson(path := tmp_path / "lesson.ipynb", "print('solved')")
    assert script.main([str(path)]) == 0
    assert [output.text for output in outputs(read(path))] == ["seed 0\n"]
    assert not read(path).cells[0].metadata
    assert "careful" in capsys.readouterr().err


@pytest.mark.parametrize("options, status", [([], 1), (["--seed", "5"], 0)])
def test_a_failed_solution_or_another_seed_rewrites_nothing(tmp_path, options, status):
    before = write_lesson(path := tmp_path / "lesson.ipynb", "assert SEED == 5")
    assert script.main([str(path), *options]) == status
    assert path.read_bytes() == before
