"""Runs clang-tidy on C files, on all cores, with the flags that a build gave them.

Usage: tidy.py BUILD_DIRECTORY FILE...
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

Command = dict[str, str]


def one_for_each_precision(commands: list[Command]) -> list[Command]:
    """Kernels are compiled for each instruction set too, which gives a linter nothing new."""
    chosen: dict[tuple[str, bool], Command] = {}
    for command in commands:
        single = re.search(r"f32[^/ ]*\.dir/", command["command"]) is not None
        chosen.setdefault((command["file"], single), command)
    return list(chosen.values())


def passes(database: str, source: Path) -> bool:
    run = subprocess.run(
        [
            "clang-tidy",
            "--quiet",
            "--extra-arg=-Wno-ignored-optimization-argument",
            "-p",
            database,
            source,
        ],
        capture_output=True,
        text=True,
    )
    if run.returncode != 0:
        print(run.stdout + run.stderr, flush=True)
    return run.returncode == 0


def main(build: Path, sources: list[Path]) -> int:
    commands = json.loads((build / "compile_commands.json").read_text())
    largest_first = sorted(sources, key=lambda source: -source.stat().st_size)
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        chosen = one_for_each_precision(commands)
        Path(database, "compile_commands.json").write_text(json.dumps(chosen))
        failures = list(pool.map(partial(passes, database), largest_first)).count(False)
    print(f"clang-tidy: findings in {failures} of {len(sources)} files")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]]))
