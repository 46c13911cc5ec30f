"""A hash of all the code that a compiled function can depend on.

Numba's own cache looks at one file, so it would run stale code after a change to a callee in another.
"""

import ast
import hashlib
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

PACKAGE_FOLDER = Path(__file__).parents[1]


def fingerprint(file: Path, package: Path) -> str:
    """Covers the file and every module of the package that it imports, directly or not."""
    digests: dict[Path, bytes] = {}
    pending = [file]
    while pending:
        if (module := pending.pop()) not in digests:
            digests[module], imported = _read(module, package)
            pending += imported
    return hashlib.sha256(b"".join(digests[module] for module in sorted(digests))).hexdigest()[:16]


@cache
def _read(file: Path, package: Path) -> tuple[bytes, list[Path]]:
    """A digest of the code without its comments and docstrings, and the package's files that it imports."""
    tree, names = ast.parse(file.read_bytes()), []
    pending: list[ast.AST] = [tree]
    while pending:
        match node := pending.pop():
            case ast.Import():
                names += [alias.name for alias in node.names]
            case ast.ImportFrom():  # what follows `import` may be a module itself
                here = ".".join(file.parent.relative_to(package.parent).parts)
                module = resolve_name("." * node.level + (node.module or ""), here)
                names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
            case ast.Module() | ast.ClassDef() | ast.FunctionDef():
                node.body = [statement for statement in node.body if not _is_docstring(statement)]
        pending += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
    stems = [package.parent.joinpath(*name.split(".")) for name in names if name.startswith(package.name)]
    files = [path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py")]
    return hashlib.sha256(ast.dump(tree).encode()).digest(), [path for path in files if path.is_file()]


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
