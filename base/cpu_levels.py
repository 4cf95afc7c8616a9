"""The levels of processor that a wheel holds kernels for."""

import functools

_V3 = "cx16 sahf popcnt sse3 ssse3 sse4.1 sse4.2 avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave"

# By LLVM's names, the best first: what each needs. The last is any 64-bit Arm.
LEVELS = {"x86-64-v4": f"{_V3} avx512f avx512bw avx512cd avx512dq avx512vl", "x86-64-v3": _V3, "generic": "neon"}


@functools.cache
def levels_within(features: str) -> list[str]:
    """Those that a processor can run, the best first, given its features as LLVM lists them: `+avx,-sse4a`."""
    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    return [level for level, needed in LEVELS.items() if present.issuperset(needed.split())]
