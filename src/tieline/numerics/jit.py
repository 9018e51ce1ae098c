"""How kernels are compiled and cached."""

import hashlib
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core import event

from tieline.common.clock import PAUSES

_SOURCE_ROOT = Path(__file__).parents[2]
_CACHE_ROOT = Path(numba.config.CACHE_DIR or platformdirs.user_cache_path("tieline") / "kernels")
_OWN_IMPORT = re.compile(rb"^from (tieline[\w.]*) import (\w+)?", re.MULTILINE)
# Division by zero gives inf or NaN, as in NumPy: a test on every division blocks vectorising.
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""

    def compile_cached(function: Function) -> Function:
        # Numba picks a function's cache folder when it is decorated.
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(_CACHE_ROOT / _digest(Path(function.__code__.co_filename)))
        try:
            return cast(Function, numba.njit(cache=True, **_OPTIONS | options)(function))
        except RuntimeError:  # no folder can be written, so each run compiles
            return cast(Function, numba.njit(**_OPTIONS | options)(function))
        finally:
            numba.config.CACHE_DIR = users_folder

    return compile_cached


def step[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Compile a function that only kernels call. Without a Python wrapper it compiles sooner."""
    decorator = numba.njit(no_cpython_wrapper=True, **_OPTIONS | options)
    return cast(Callable[[Function], Function], decorator)


@cache
def _source(path: Path) -> tuple[bytes, list[Path]]:
    """A module's text, and the modules of this package that it imports from."""
    text = path.read_bytes()
    imported = []
    for module, name in _OWN_IMPORT.findall(text):
        stem = _SOURCE_ROOT / module.decode().replace(".", "/")
        imported += [stem.with_suffix(".py"), stem / f"{name.decode()}.py"]
    return text, [file for file in imported if file.is_file()]


@cache
def _digest(path: Path) -> str:
    """A hash of a module and all that it imports.

    Numba watches only the file that a kernel is in, and would keep running the old code of a
    callee that was changed elsewhere.
    """
    files = [path]
    for file in files:
        files += [other for other in dict.fromkeys(_source(file)[1]) if other not in files]
    return hashlib.sha256(b"".join(_source(file)[0] for file in files)).hexdigest()[:16]


@cache
def _say_compiling() -> None:
    logging.getLogger("tieline").warning(
        "Compiling the solvers for this machine. Later runs load them from the cache."
    )


class _Listener(event.Listener):  # type: ignore[misc]
    def __init__(self, on_start: Callable[[], None], on_end: Callable[[], None]) -> None:
        self._on_start, self._on_end = on_start, on_end

    def on_start(self, _: Any) -> None:
        self._on_start()

    def on_end(self, _: Any) -> None:
        self._on_end()


# The compiler's lock is held both while compiling and while loading from the cache.
event.register("numba:compiler_lock", _Listener(PAUSES.begin, PAUSES.end))
event.register("numba:compile", _Listener(_say_compiling, lambda: None))
