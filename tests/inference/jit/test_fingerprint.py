import pytest

from ihlda_inference.jit.compiling import fingerprint

CALLEE = 'def factor():\n    """Doubles."""\n    return 2\n'


def fingerprint_with(folder, statement, callee=CALLEE, bystander=""):
    package = folder / "toy"
    (package / "inner").mkdir(parents=True)
    files = {
        "caller.py": statement,
        "bystander.py": bystander,
        "inner/__init__.py": "from toy.inner.callee import factor",
        "inner/callee.py": callee,
    }
    for name, text in files.items():
        (package / name).write_text(text)
    return fingerprint(package / "caller.py", package)


@pytest.mark.parametrize(
    "statement",
    [
        "from toy.inner.callee import factor",
        "from toy.inner import factor",
        "from toy.inner import callee",
        "import toy.inner.callee",
        "from .inner import factor",
        "try:\n    pass\nexcept ImportError:\n    from toy.inner import factor",
    ],
)
def test_a_changed_callee_is_noticed(statement, tmp_path):
    changed = fingerprint_with(tmp_path / "new", statement, CALLEE.replace("2", "3"))
    assert changed != fingerprint_with(tmp_path / "old", statement)


def test_comments_docstrings_and_other_modules_are_not(tmp_path):
    statement, reworded = "from toy.inner import factor", "# A comment\n" + CALLEE.replace("Doubles", "Twice")
    same = fingerprint_with(tmp_path / "new", statement, reworded, bystander="x = 1")
    assert same == fingerprint_with(tmp_path / "old", statement)
