"""Usage: declare.py COMPILER INCLUDE_DIRECTORY OUTPUT

Writes the module that tells cffi of everything in the public headers, so that no struct or
prototype is written out a second time.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cffi

# cffi knows the types in these, and cannot read the system's own files.
STANDARD_HEADERS = ["stdbool.h", "stddef.h", "stdint.h"]


def preprocess(compiler: str, include: Path) -> str:
    source = "".join(f'#include "{header}"\n' for header in sorted(include.glob("odelock/*.h")))
    with tempfile.TemporaryDirectory() as empty:
        for name in STANDARD_HEADERS:
            Path(empty, name).touch()
        flags = ["-E", "-P", "-nostdinc", "-D__attribute__(x)=", f"-I{empty}", f"-I{include}"]
        return subprocess.check_output([compiler, *flags, "-"], input=source, encoding="utf-8")


def main(compiler: str, include: str, output: str) -> None:
    ffi = cffi.FFI()
    ffi.cdef(preprocess(compiler, Path(include).resolve()))
    ffi.set_source("odelock._ffi", None)
    ffi.emit_python_code(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
