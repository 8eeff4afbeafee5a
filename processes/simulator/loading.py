"""Imports Lava safely."""

import importlib
import importlib.util
import multiprocessing
import sys

RUNTIME_MODULE = "lava.magma.runtime.message_infrastructure.multiprocessing"


def is_installed() -> bool:
    """Whether Lava can be imported."""
    return importlib.util.find_spec("lava") is not None


def load_lava() -> None:
    """Call this before importing anything of Lava's.

    On import Lava sets multiprocessing's start method, which raises if anything, even a
    progress bar, has used multiprocessing before.
    """
    if not is_installed():
        raise ImportError(
            "Lava is not installed: lava-nc 0.10.0 needs Python 3.10. "
            'Use backend="emulator", which is bit-equal to it.'
        )
    if RUNTIME_MODULE in sys.modules:
        return
    method = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method(None, force=True)
    try:
        importlib.import_module(RUNTIME_MODULE)
    finally:
        multiprocessing.set_start_method(method, force=True)
