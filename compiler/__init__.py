"""Compiles featsel_cli/kernels to one shared library, for any target and with no C compiler.

`frontend` has Numba compile each kernel module to LLVM bitcode, which is the same for all targets.
`backend` generates one target's machine code from it, and links that with the `ziglang` wheel.
featsel_cli/kernels/loader.py loads the result, and states the kernels' rules.
"""

import os

# Numba reads its settings when it is imported. Neither the user's settings nor the features of this
# machine's CPU may affect the bitcode.
for _name in [name for name in os.environ if name.startswith("NUMBA_")]:
    del os.environ[_name]
os.environ["NUMBA_CPU_NAME"] = "generic"
