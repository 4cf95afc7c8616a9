"""Build a wheel in dist/ that holds the compiled kernels, for this system and this Python.

`skerry compile` makes them for the lowest level of processor. It runs them, which this machine may not be able to do
for a higher level, so for those the same signatures are only compiled.
"""

import gc
import os
import pickle
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import import_module, metadata
from pathlib import Path

ROOT = Path(__file__).parents[1]
LEVELS = ("x86-64-v3", "x86-64-v4") if platform.machine() in ("x86_64", "AMD64") else ("generic",)
COMPILE = ("-m", "skerry", "compile")


def build(out, compiling=COMPILE):
    """Return the wheel's path. `compiling` are the arguments of a Python that uses every kernel which it is to hold."""
    from llvmlite.binding import get_host_cpu_features

    from skerry.base.cpu_levels import levels_within
    from skerry.base.kernels import SHIPPED
    from skerry.base.machine import usable_cores

    if LEVELS[0] != "generic" and LEVELS[0] not in levels_within(get_host_cpu_features().flatten()):
        sys.exit(f"This processor cannot run {LEVELS[0]}. `python -m build --wheel` makes a wheel without kernels.")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        site = _plain_wheel_unpacked(work)
        shipped = site / "skerry/base" / SHIPPED.name
        lowest = _compiled(site, work / "lowest", LEVELS[0], compiling)
        entries = list(lowest)
        for level in LEVELS[1:]:
            print(f"Compiling {len(lowest)} kernels for {level}.", file=sys.stderr)
            count = min(usable_cores(), len(lowest))
            shares = [(__file__, *lowest[first::count]) for first in range(count)]
            entries += _compiled(site, work / level, level, *shares)
        shipped.mkdir()
        for entry in entries:
            shutil.copyfile(entry, shipped / entry.name)
        if missing := _compiled(site, work / "missing", None, compiling):
            sys.exit(f"The wheel would lack these kernels: {', '.join(entry.name for entry in missing)}")
        return _packed(site, out)


def _plain_wheel_unpacked(work):
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "runs", "tests")
    source = shutil.copytree(ROOT, work / "source", ignore=unwanted)  # setuptools would keep what build/ once held
    _python("-m", "build", "--wheel", "--no-isolation", "--outdir", work, source)
    _python("-m", "wheel", "unpack", "--dest", work, *work.glob("*.whl"))
    return next(path for path in work.glob("skerry-*") if path.is_dir())


def _compiled(site, cache, level, *commands):
    """The entries that some Pythons make, side by side, with the package in `site`."""
    cache.mkdir()
    variables = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    variables |= {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": str(cache)}
    variables |= {"NUMBA_CPU_NAME": level, "NUMBA_CPU_FEATURES": ""} if level else {}
    how = {"env": variables, "cwd": cache, "stdout": subprocess.DEVNULL}
    running = [subprocess.Popen([sys.executable, *command], **how) for command in commands]
    if any([process.wait() for process in running]):  # noqa: C419, since all are to be waited for
        sys.exit("Compiling has failed.")
    return sorted(path for path in cache.glob("*/*") if not path.suffix)


def _packed(site, out):
    """With the tag of this Python and system, and asking for the Numba whose code it holds."""
    python = f"cp{sysconfig.get_config_var('py_version_nodot')}"
    system = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    tag, about = f"{python}-{python}{getattr(sys, 'abiflags', '')}-{system}", next(site.glob("*.dist-info"))
    for name, old, new in (
        ("WHEEL", "py3-none-any", tag),
        ("WHEEL", "Root-Is-Purelib: true", "Root-Is-Purelib: false"),
        ("METADATA", "Requires-Dist: numba", f"Requires-Dist: numba=={metadata.version('numba')},"),
    ):
        (about / name).write_bytes((about / name).read_bytes().replace(old.encode(), new.encode()))
    for folder in list(site.rglob("__pycache__")):
        shutil.rmtree(folder)
    out.mkdir(exist_ok=True)
    _python("-m", "wheel", "pack", "--dest-dir", out, site)
    return out / f"{site.name}-{tag}.whl"


def _python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


def compile_again(entries):
    """Compile for this process's level what some entries hold for the lowest."""
    from skerry.base import kernels
    from skerry.cli import rehearsal  # noqa: F401, for the kernels that are made as operators are imported

    kernels.announce_compiling(aloud=False)
    for entry in entries:
        _, description, _, signature, *_ = pickle.loads(entry.read_bytes()[kernels.DIGEST_BYTES :])
        import_module(description.modname)
        # A compiled loop is made only as a run goes, so it is not found here, and the lowest level's serves.
        for kernel in [one for one in gc.get_objects() if type(one) is kernels._Kernel]:
            is_named = kernel.__name__ == entry.name.partition("-")[0]
            if is_named and kernel._cache.name(signature.args, LEVELS[0]) == entry.name:
                kernel.compile(signature.args)


if __name__ == "__main__":
    if sys.argv[1:]:
        compile_again(map(Path, sys.argv[1:]))
    else:
        print(f"Built {build(ROOT / 'dist')}")
