"""The `ihlda` command. Results go to stdout, progress to stderr; a mistake is one line and status 2."""

import codecs
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from ihlda_models.errors import InputError
from ihlda_ppl._util import __version__
from ihlda_ppl._util.text import note
from ihlda_ppl.cli import analysing, editing, fitting, judging, viewing
from ihlda_ppl.cli.flags import with_modest_numbers

COMMANDS: dict[str, Callable[..., None]] = {
    command.__name__: command
    for command in (
        *(fitting.demo, fitting.width, fitting.fit, viewing.show, editing.name, editing.edit),
        *(viewing.document, judging.diagnose, judging.evaluate, judging.compare, analysing.prevalence),
        *(analysing.effects, viewing.methods, analysing.infer, fitting.resume, viewing.export),
        *(viewing.report, judging.simulate, judging.check),
    )
}
"""In the order of `--help`. Each imports what is heavy only when it runs."""
MISTAKE, INTERRUPTED = 2, 130


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"ihlda-ppl {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Turn a corpus into a tree of topics with ihLDA. Try `ihlda demo` first."""


def make_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    for name, command in COMMANDS.items():
        app.command(name)(with_modest_numbers(command))
    return app


def _keep_compiled_programs() -> None:
    """For the programs of `check` and `simulate`. JAX reads this when it is first imported."""
    from ihlda_inference.jit.cache import own_folder

    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and (folder := own_folder("jax")):
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status. Without `arguments` it is the program itself, and reads its own."""
    _keep_compiled_programs()
    if arguments is None:
        _tolerate_any_encoding()
    status = _run(list(sys.argv[1:] if arguments is None else arguments))
    if status == INTERRUPTED and arguments is None:
        sys.stdout.flush()
        os._exit(status)  # all is saved, and Python would wait for chains that may compile for a minute
    if arguments is None:
        gc.freeze()  # or Python would search them all again as it exits
    return status


def _run(arguments: list[str]) -> int:
    try:
        return make_app()(arguments or ["--help"], prog_name="ihlda", standalone_mode=False) or 0
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except (InputError, OSError) as error:
        message = str(error)
    except MemoryError:
        message = "there is not enough memory"
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer does not export the class of its usage errors
            raise
        message = error.format_message()
    note(f"ihlda: {message}")
    return MISTAKE


# Output that survives a narrow encoding, such as Windows gives a file that stdout is sent to

_PLAIN = str.maketrans({"├": "|", "│": "|", "└": "`", "─": "-", "–": "-", "…": "~", "×": "x"})
_HANDLER = "ihlda-plain"


def _plainly(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    text = error.object[error.start : error.end].translate(_PLAIN)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _tolerate_any_encoding() -> None:
    """The tree's lines are drawn in ASCII where need be, and other characters are spelt out."""
    codecs.register_error(_HANDLER, _plainly)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors=_HANDLER)
