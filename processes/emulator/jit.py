"""How the emulator's functions are compiled."""

from typing import Any

import numba

njit: Any = numba.njit  # Numba's type stubs lack the options used here

# They allocate nothing, so they can do without reference counts, which cost more than a small
# population's step. Inlining lets the compiler hoist what a loop does not change.
inlined = njit(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)
called = njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
entry_point = njit(_nrt=False, cache=True, nogil=True, no_cfunc_wrapper=True)
