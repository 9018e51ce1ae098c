"""The command line. Each module here registers its commands, and imports no solver to do so."""

import gc
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Any

from tieline.common.errors import InputError

_INTERRUPTED, _INTERNAL_FAULT = 130, 70
_FIRST_IN_HELP = ["ask", "flow", "opf", "n1", "check", "export", "report", "call", "mcp"]


def _place_in_help(command: Any) -> int:
    name = command.name or command.callback.__name__
    return _FIRST_IN_HELP.index(name) if name in _FIRST_IN_HELP else len(_FIRST_IN_HELP)


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    import typer

    from tieline.interfaces.cli import frame
    from tieline.interfaces.terminal import complain

    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    frame.app.registered_commands.sort(key=_place_in_help)
    try:
        status = frame.app(list(arguments), prog_name="tieline", standalone_mode=False)
        if status != _INTERRUPTED:
            return int(status or 0)
        message = "Interrupted. The study is as it was before this command."
    except typer.TyperException as error:
        status, message = frame.BAD_INPUT, f"{error.format_message()} See `tieline --help`."
    except InputError as error:
        status, message = frame.BAD_INPUT, str(error)
    except Exception as error:
        if os.environ.get("TIELINE_DEBUG"):
            raise
        status = _INTERNAL_FAULT
        message = (
            f"tieline failed through a fault of its own ({type(error).__name__}: {error}). "
            "The study is unchanged. TIELINE_DEBUG=1 shows the details to report."
        )
    if "--json" in arguments:
        frame.print_json({"status": "error", "message": message})
    else:
        complain(message)
    return int(status)


def main() -> None:
    if sys.dont_write_bytecode and not sys.pycache_prefix:
        import platformdirs

        # Compiling NumPy and Numba anew would take most of each command's time. The setting
        # asks for clean source folders, so the bytecode goes beside the kernels instead.
        sys.pycache_prefix = str(platformdirs.user_cache_path("tieline") / "bytecode")
        sys.dont_write_bytecode = False
    # Work is shared out by `--threads`; idle BLAS threads would only spin against it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage. Searching them, there and again at exit, took
    # a quarter of a small command's time.
    gc.set_threshold(200_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
