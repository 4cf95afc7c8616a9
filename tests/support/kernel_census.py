"""Play every scene of the rehearsal, and print the kernels that none of them reaches."""

import gc
import importlib
import inspect

from helpers import ROOT

from skerry.base import kernels
from skerry.cli import rehearsal

PACKAGES = ("base", "problems", "operators", "islands", "applications", "studies", "reports", "cli")


def callees(function):
    """What a kernel's code names, which is compiled with it, and not loaded on its own afterwards."""
    closed_over = [cell.cell_contents for cell in function.__closure__ or ()]
    values = (*map(function.__globals__.get, function.__code__.co_names), *closed_over)
    return [inner for value in values if inspect.isfunction(inner := getattr(value, "__wrapped__", value))]


def unreached():
    for path in (path for package in PACKAGES for path in (ROOT / package).rglob("*.py")):
        if "kernel" in path.read_text(encoding="utf-8"):
            importlib.import_module(".".join(["skerry", *path.relative_to(ROOT).with_suffix("").parts]))
    every = [one for one in gc.get_objects() if type(one) is kernels._Kernel]
    reached, waiting = set(), [one.py_func for one in every if one.overloads]
    while waiting:
        if (function := waiting.pop()) not in reached:
            reached.add(function)
            waiting += callees(function)
    names = [f"{one.py_func.__module__}.{one.py_func.__name__}" for one in every if one.py_func not in reached]
    return sorted(name for name in names if "compiled_loop" not in name)  # one for each choice of operators


if __name__ == "__main__":
    for name in rehearsal.scenes():
        rehearsal.play(name)
    print(*unreached())
