"""Where Numba does work that no kernel needs. Leaving it out makes compiling a fifth shorter.

Numba builds a *library* for each function that it compiles, down to every `min` and `np.empty`. Most are *parts*:
Python cannot call them, and they are only linked into others, which optimise them and make machine code again.
A user's functions, which a kernel may call, are never treated as parts.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite.binding import parse_assembly
from numba.core.codegen import JITCodeLibrary

OWN_FUNCTIONS = ("_ZN5numba", "_ZN6skerry")  # how their mangled names begin


class LeanLibrary(JITCodeLibrary):
    _final_module: Any
    _is_part: bool | None = None

    def add_ir_module(self, module: Any) -> None:
        """First comes the function itself, and then any wrappers."""
        if self._is_part is None:
            defined = [function.name for function in module.functions if not function.is_declaration]
            self._is_part = bool(defined) and defined[0].startswith(OWN_FUNCTIONS)
        if module.name == "wrapper":  # for Python
            self._is_part = False
        if not (self._is_part and module.name == "cfunc_wrapper"):
            super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Numba sets up LLVM's passes even for functions that are only declared."""
        module.data_layout = self._codegen._data_layout
        super()._optimize_functions(SimpleNamespace(functions=[f for f in module.functions if not f.is_declaration]))

    def _optimize_final_module(self) -> None:
        if not self._is_part:
            super()._optimize_final_module()
            return
        self._finalized = True
        self._get_module_for_linking()  # which it keeps
        # Of a part, only the variables that Numba goes on to set need a place in memory.
        environments = [str(one) for one in self._final_module.global_variables if one.name.startswith("_ZN08NumbaEnv")]
        empty = str(self._codegen._create_empty_module(self.name))
        self._final_module = parse_assembly("\n".join([empty, *environments]))
