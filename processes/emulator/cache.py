"""Keeps each kernel on disk, where Numba keeps its machine code beside it."""

import atexit
import hashlib
import importlib.util
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import platformdirs
from numba.extending import is_jitted

from loihi_eig.processes import chip
from loihi_eig.processes.emulator.jit import ENGINE_DIGEST

CACHE_VARIABLE = "LOIHI_EIG_CACHE"


def load_kernel(source: str, functions: Mapping[str, Any]) -> Callable[..., None]:
    """The function ``run`` of this source, which calls the compiled ``functions`` by their names.

    Numba compiles it, or loads it, on the first call.
    """
    # Numba notices edits to the kernel's own file alone, so the name covers all that it calls.
    digest = hashlib.sha256(source.encode() + ENGINE_DIGEST.encode())
    for dependency in (chip, *functions.values()):
        for part in _ingredients(dependency, set()):
            digest.update(part)
    name = f"loihi_eig_kernel_{digest.hexdigest()[:24]}"
    try:
        path = _write(cache_folder() / f"{name}.py", source)
    except OSError:
        path = _write(_temporary_folder() / f"{name}.py", source)

    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    vars(module).update(functions)
    exec(compile(source, path, "exec"), vars(module))
    return module.run


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("loihi-eig"))


@cache
def _temporary_folder() -> Path:
    """Stands in for a cache folder that cannot be written."""
    folder = tempfile.mkdtemp(prefix="loihi-eig-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _write(path: Path, source: str) -> Path:
    """Write atomically, and only if needed: a new timestamp discards the machine code."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not (path.exists() and path.read_bytes() == source.encode()):
        with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".tmp", delete=False) as draft:
            draft.write(source.encode())
        os.replace(draft.name, path)
    if not os.access(path.parent, os.W_OK):
        raise PermissionError(path.parent)
    return path


def _ingredients(item: Any, seen: set[int]) -> Iterator[bytes]:
    """All that compiling ``item`` bakes in: its code, and the functions and values it names."""
    if isinstance(item, ModuleType):
        file = getattr(item, "__file__", None)
        yield Path(file).read_bytes() if file else item.__name__.encode()
    elif isinstance(item, np.ndarray):
        yield item.tobytes()
    elif not is_jitted(item):
        yield getattr(item, "__qualname__", repr(item)).encode()
    elif id(item) not in seen:
        seen.add(id(item))
        function, code = item.py_func, item.py_func.__code__
        yield code.co_code + repr((code.co_consts, code.co_names, function.__defaults__)).encode()
        named = [function.__globals__[n] for n in code.co_names if n in function.__globals__]
        modules = [value for value in named if isinstance(value, ModuleType)]
        named += [vars(m)[n] for m in modules for n in code.co_names if n in vars(m)]
        named += [cell.cell_contents for cell in function.__closure__ or ()]
        for value in named:
            yield from _ingredients(value, seen)
