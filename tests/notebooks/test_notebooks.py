"""Every lesson runs, and is committed with clean outputs. The lessons assert their own claims."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from matplotlib import pyplot
from nbformat.v4 import new_code_cell, new_notebook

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


def test_the_index_lists_all_lessons():
    listed = re.findall(r"\]\((\w+\.ipynb)\)", (FOLDER / "README.md").read_text(encoding="utf-8"))
    assert listed == [path.name for path in LESSONS] and len(listed) == 9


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
@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning", "error::FutureWarning")
def test_lesson_and_its_solutions_run_without_a_warning(path):
    notebook = read(path)
    notebook.cells += map(new_code_cell, script.solutions(path))
    assert run_here(notebook) >= 3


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
def test_lesson_has_its_parts_good_links_and_only_public_imports(path):
    notebook, solutions = read(path), script.solutions(path)
    prose = "\n".join(cell.source for cell in cells(notebook, "markdown"))
    assert all(part in prose for part in ("**Assumes:**", "**Takes:**", "notation.md", "## Reading"))
    problems = re.findall(r"^\*\*\d\.\*\* (.*)", prose.partition("## Homework")[2], re.MULTILINE)
    answers = (FOLDER / "solutions" / f"{path.stem}.md").read_text(encoding="utf-8")
    assert 3 <= len(problems) == len(solutions)
    assert all(problem.replace("*", "") in answers for problem in problems)
    assert not any(solution in prose for solution in solutions)
    targets = re.findall(r"\]\(([\w./-]+\.(?:md|ipynb))[#)]", prose)
    assert [target for target in targets if not (FOLDER / target).exists()] == []
    code = "\n".join([*(cell.source for cell in cells(notebook, "code")), *solutions])
    assert re.search(r"^SEED = \d+$", code, re.MULTILINE)
    assert not re.search(r"ihlda_(models|inference)", code)


def write_lesson(path, solution):
    (path.parent / "solutions").mkdir()
    (path.parent / "solutions" / f"{path.stem}.md").write_text(f"```python\n{solution}\n```\n")
    nbformat.write(new_notebook(cells=[new_code_cell("SEED = 0\nprint('seed', SEED)")]), path)
    return path.read_bytes()


def test_execute_rewrites_without_the_solutions(tmp_path):
    write_lesson(path := tmp_path / "lesson.ipynb", "print('solved')")
    assert script.main([str(path)]) == 0
    assert [output.text for output in outputs(read(path))] == ["seed 0\n"]
    assert not read(path).cells[0].metadata


@pytest.mark.parametrize(
    "solution, options, status",
    [
        ("assert SEED == 5", [], 1),
        ("assert SEED == 5", ["--seed", "5"], 0),
        ("import warnings; warnings.warn('careful')", [], 1),
    ],
)
def test_a_failure_a_warning_or_another_seed_rewrites_nothing(tmp_path, solution, options, status):
    before = write_lesson(path := tmp_path / "lesson.ipynb", solution)
    assert script.main([str(path), *options]) == status
    assert path.read_bytes() == before
