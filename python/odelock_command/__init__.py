"""The wheel's `odelock` command, which becomes the program that lies beside this file.

It stands apart from the package `odelock`, so that a command does not wait for NumPy and pandas.
"""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "odelock")
    os.execv(program, ["odelock", *sys.argv[1:]])
