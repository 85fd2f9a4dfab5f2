"""How every numba kernel is compiled and cached.

numba's cache notices edits only in a kernel's own file, so kernels that call each other, and
their constants, share a file.
"""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Reassociation lets sums vectorise. NaN and infinity keep their meaning.
_OPTIONS = {
    "fastmath": {"reassoc", "contract", "nsz"},
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
}


def kernel(function: F) -> F:
    """A compiled function that Python calls. List it in `precompile`."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # numba found no folder that it may write its cache to
        return cast(F, numba.njit(**_OPTIONS)(function))


def helper(function: F) -> F:
    """A compiled function that only kernels call. It is cached as a part of them."""
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


class _NotCachedError(Exception):
    pass


class _CacheOnly(event.Listener):  # type: ignore[misc]
    def on_start(self, _: object) -> None:
        raise _NotCachedError

    def on_end(self, _: object) -> None:
        pass


def precompile(what: str, signatures: Mapping[Any, Any]) -> None:
    """Load each kernel for its one signature, compiling it, with a notice, if it is not cached.

    Of several workers that start together, one compiles and the others wait for its cache.
    """

    def load() -> None:
        for function, signature in signatures.items():
            function.compile(signature)

    def cached() -> bool:
        try:
            with event.install_listener("numba:compile", _CacheOnly()):
                load()
        except _NotCachedError:
            return False
        return True

    notice = f"simstudy: compiling {what} for this machine; this happens once."
    if (folder := next(iter(signatures)).stats.cache_path) is None:
        print(f"simstudy: compiling {what}; set NUMBA_CACHE_DIR to keep it.", file=sys.stderr)
        load()
    elif not cached():
        with FileLock(Path(folder, "compile.lock")):
            if not cached():
                print(notice, file=sys.stderr, flush=True)
                load()
    for function in signatures:
        function.disable_compile()  # another layout converts to the signature, or is an error
