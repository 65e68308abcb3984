"""The CPU that code is compiled for, and how wide that makes the lanes."""

import functools
import warnings
from typing import Any

from numba import NumbaPerformanceWarning

from ader_nb.compiler.internals import cpu_target


def machine() -> tuple[str, str, str]:
    """The system, the CPU and its features that code is compiled for."""
    return cpu_target.target_context.codegen().magic_tuple()  # type: ignore[no-any-return]


@functools.cache
def has_avx512() -> bool:
    """Whether code is compiled for AVX-512, which has eight lanes in a register, and registers for masks."""
    return "+avx512f" in machine()[2].split(",")


@functools.cache
def native_width() -> int:
    """The lanes of a block: enough vector registers' worth to hide the latency of a chain of multiply-adds."""
    triple, _, features = machine()
    if triple.startswith("x86") and "+fma" not in features.split(","):
        warnings.warn(
            "Numba is compiling for a CPU without fused multiply-add: results are the same, but many times slower. "
            "Unset NUMBA_CPU_NAME and NUMBA_CPU_FEATURES if they are set.",
            NumbaPerformanceWarning,
            stacklevel=2,
        )
    return 16 if has_avx512() else 8


def align_stack(function: Any) -> None:
    """Let an LLVM function spill its registers to whole cache lines.

    Left alone it aligns them to 16 bytes. In some processes one then lies across two pages, and the game runs slower.
    """
    function.attributes.alignstack = 64
    function.attributes.add("nounwind")  # It holds of all Numba's code. llvmlite writes no alignment without a flag.
