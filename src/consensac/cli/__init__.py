"""The `consensac` command: its table of commands, and how each of them ends.

Every command's module is imported for `--help`, so it imports heavy libraries inside its function.

The modules that the table does not name serve the others. What a user typed is a `request`. With the file's table and
`model_table` that makes a `problem`, whose `outcome` is printed; `fit_files` and `compare_files` lead those steps.
"""

import functools
import os
import pkgutil
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer

from consensac.errors import InputError, MissingExtraError

# What a user types, and the function under `consensac.cli` that runs. Two words make a subcommand.
COMMANDS: dict[str, str] = {
    "fit": "fit:fit",
    "shapes": "shapes:shapes",
    "demo": "demo:demo",
    "warmup": "warmup:warmup",
    "methods": "methods:methods",
    "compare": "compare:compare",
    "match": "match:match",
    "verify": "verify:verify",
    "stitch": "stitch:stitch",
    "recognize": "recognize:recognize",
    "align-rows": "align_rows:align_rows",
    "hough lines": "hough:lines",
    "hough circles": "hough:circles",
    "horizon": "ng_dsac:horizon",
    "locate": "ng_dsac:locate",
    "train guide": "ng_ransac:train_guide",
    "train horizon": "ng_dsac:train_horizon",
    "train scene": "ng_dsac:train_scene",
}

GROUPS = {
    "hough": "Find lines or circles by voting.",
    "train": "Train a network that guides sampling.",
}

NO_MODEL = 1
WRONG_CALL = 2
INTERNAL_ERROR = 70  # EX_SOFTWARE of sysexits.h. Python's own 1 would read as "no model".
BROKEN_PIPE = 141  # What a shell reports for a program that SIGPIPE ended.
USER_ERRORS = (InputError, MissingExtraError, OSError)


def explain(error: Exception) -> str:
    """One of `USER_ERRORS` in words, without Python's error numbers."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def build_app() -> typer.Typer:
    """The Typer application, with every command of the table."""
    app = _new_group("Fit models to data full of outliers.")
    app.callback()(_global_options)
    groups = {"": app}
    for words, target in COMMANDS.items():
        group, _, name = words.rpartition(" ")
        if group not in groups:
            groups[group] = _new_group(GROUPS[group])
            app.add_typer(groups[group], name=group)
        groups[group].command(name)(_ending_cleanly(pkgutil.resolve_name(f"{__name__}.{target}")))
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command and exit: 0 for success, 1 for no model, 2 for a wrong call, 70 for a fault of ours."""
    for stop in filter(None, (signal.SIGTERM, getattr(signal, "SIGHUP", None))):
        if signal.getsignal(stop) == signal.SIG_DFL:  # Under `nohup` a hang-up stays ignored.
            signal.signal(stop, _unwind)
    try:
        build_app()(arguments, prog_name="consensac")
    except Exception:
        traceback.print_exc()
        print("consensac: this is an unexpected error; please report it with the lines above", file=sys.stderr)
        sys.exit(INTERNAL_ERROR)


def _unwind(number: int, frame: object) -> None:
    """End with the signal's usual status, but by an exception, so that unfinished outputs are removed."""
    sys.exit(128 + number)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    print(f"consensac: {message}", file=sys.stderr)


def _new_group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("consensac", version("consensac"))
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Declare the options that stand before a command."""


def _ending_cleanly(command: Callable[..., Any]) -> Callable[..., None]:
    """Turn the errors that a user can cause into a message and an exit status."""

    @functools.wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                try:
                    command(*arguments, **options)
                finally:  # A command may end by raising its exit status.
                    sys.stdout.flush()
        except BrokenPipeError:
            # Python flushes once more at exit, and would complain again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(BROKEN_PIPE) from None
        except USER_ERRORS as error:
            print(f"consensac: {explain(error)}", file=sys.stderr)
            raise typer.Exit(WRONG_CALL) from None
        except EOFError as error:  # Typer would take it for the end of a prompt, and exit with 1.
            raise RuntimeError("something ended before it was read in full") from error

    return run
