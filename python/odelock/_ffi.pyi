# The build makes this module from the public headers, with python/declare.py.
from typing import Any

ffi: Any
