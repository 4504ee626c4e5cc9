"""Print the time and the peak memory of a whole `odelock fit` of one long series.

Options that are not listed here go to `odelock fit`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--points", type=int, default=1_000_000, help="rows of the series")
    parser.add_argument("--odelock", default=Path(__file__).resolve().parents[1] / "build/odelock")
    options, fit_options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        data, model = Path(folder) / "spring.csv", Path(folder) / "spring.safetensors"
        example = ["driven-spring", "--series=1", f"--points={options.points}", "--noise=0.01"]
        subprocess.run([options.odelock, "example", *example, "--quiet", "-o", data], check=True)
        began = time.perf_counter()
        command = [options.odelock, "fit", data, "--inputs=u", "-o", model, *fit_options]
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        seconds = time.perf_counter() - began
    print(f"\n{options.points:,} rows: {seconds:.1f} s, {usage.ru_maxrss * 1024e-6:.0f} MB at most")
    sys.exit(os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
