"""Time odelock and its peers in turn on the same arrays, and print Markdown tables.

iteration  the steady time of one iteration, without compilation
variants   odelock alone: on one thread, with AVX2, and at sizes one off
training   the time of a whole process that trains a model, and the loss that it reaches

Exits with status 1 if a peer's losses differ from odelock's.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
WORKLOADS = ["small", "medium", "wide", "rollout", "ensemble"]
METHODS = ["rk4", "dopri5"]
PEERS = {"torchdiffeq": METHODS, "jax": ["rk4"], "diffrax": ["dopri5"]}
TABLES = ["iteration", "variants", "training"]

TRAINING_ITERATIONS = {"small": 1000, "medium": 100, "wide": 5}
TRAINING_RATE = 1e-3
# The losses must agree to within this share of their fall, so training that does nothing fails.
LOSS_TOLERANCE = 0.01

Result = dict[str, Any]


def run(*command: object, **environment: str) -> Result:
    """The JSON that a command prints, and the `seconds` that its process lasted."""
    words = [str(word) for word in command]
    began = time.perf_counter()
    done = subprocess.run(words, env=os.environ | environment, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    return {**json.loads(done.stdout), "seconds": seconds}


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(caption: str, *columns: str) -> None:
    print(f"\n{caption}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def microseconds(result: Result) -> str:
    value = result["us_per_iteration"]
    return f"{value:,.{1 if value < 100 else 0}f}"


def losses_agree(ours: Result, theirs: Result) -> bool:
    allowed = LOSS_TOLERANCE * (ours["first_loss"] - ours["last_loss"])
    return all(abs(ours[loss] - theirs[loss]) < allowed for loss in ("first_loss", "last_loss"))


@dataclass(frozen=True)
class Comparison:
    options: argparse.Namespace
    arrays: Path  # each peer writes its arrays here, and odelock reads them

    def cases(self) -> Iterator[tuple[str, str]]:
        return itertools.product(self.options.workloads, self.options.methods)

    def peers_with(self, method: str) -> list[str]:
        return [peer for peer in self.options.peers if method in PEERS[peer]]

    def ours(self, *words: object, **environment: str) -> Result:
        return run(self.options.bench, "--seconds", self.options.seconds, *words, **environment)

    def theirs(self, script: Path, peer: str, *words: object) -> Result:
        python = self.options.torch_python if peer == "torchdiffeq" else self.options.jax_python
        return run(python, script, peer, *words, "--save", self.arrays)

    def print_iteration(self) -> None:
        peak = self.ours("--peak")
        print_head(
            f"Microseconds an iteration. The peak is {peak['gflops']:.0f} GFLOP/s in float32, "
            f"with {peak['instruction_set']} on {peak['threads']} threads.",
            *("workload", "method", "odelock", *self.options.peers),
            *("fastest peer / odelock", "share of peak"),
        )
        for case in self.cases():
            words = (*case, "--seconds", self.options.seconds)
            peers = {
                peer: self.theirs(self.options.peer_script, peer, *words)
                for peer in self.peers_with(case[1])
            }
            if not peers:
                continue
            ours = self.ours(*case, "--arrays", self.arrays)
            fastest = min(result["us_per_iteration"] for result in peers.values())
            print_row(
                *case,
                microseconds(ours),
                *(microseconds(peers[p]) if p in peers else "" for p in self.options.peers),
                f"{fastest / ours['us_per_iteration']:.2f}",
                f"{ours['gflops'] / peak['gflops']:.0%}",
            )

    def print_variants(self) -> None:
        print_head(
            "Microseconds an iteration of odelock, on arrays of its own. The last columns take 1 "
            "from the states, width and batch, or add 1, and give the relative time of a "
            "multiply-add.",
            *("workload", "method", "all threads", "one thread", "gain from threads", "AVX2"),
            *("sizes − 1", "sizes + 1"),
        )
        for case in self.cases():
            usual, alone = self.ours(*case), self.ours(*case, "--threads=1")
            avx2 = self.ours(*case, ODELOCK_ISA="avx2")
            resized = [self.ours(*case, f"--resize={change}") for change in (-1, 1)]
            print_row(
                *case,
                microseconds(usual),
                microseconds(alone),
                f"{alone['us_per_iteration'] / usual['us_per_iteration']:.2f}",
                microseconds(avx2) if avx2["instruction_set"] == "avx2" else "",
                *(f"{usual['gflops'] / result['gflops']:.2f}" for result in resized),
            )

    def print_training(self) -> bool:
        """Returns whether every peer reached odelock's loss."""
        print_head(
            f"Seconds for a whole process, with Adam at a rate of {TRAINING_RATE}. Losses are the "
            f"same if they differ by less than {LOSS_TOLERANCE:.0%} of their fall.",
            *("workload", "method", "iterations", "peer", "odelock", "the peer", "peer / odelock"),
            *("first loss", "odelock's last", "the peer's last", "same"),
        )
        verdicts = []
        for workload, method in self.cases():
            count = TRAINING_ITERATIONS.get(workload)
            for peer in self.peers_with(method) if count else []:
                words = (workload, method, "--iterations", count, "--rate", TRAINING_RATE)
                theirs = self.theirs(HERE / "peers.py", peer, *words)
                ours = self.ours(*words, "--arrays", self.arrays)
                verdicts.append(losses_agree(ours, theirs))
                print_row(
                    *(workload, method, count, peer),
                    *(f"{ours['seconds']:.3f}", f"{theirs['seconds']:.1f}"),
                    f"{theirs['seconds'] / ours['seconds']:.1f}",
                    *(f"{ours['first_loss']:.6f}", f"{ours['last_loss']:.6f}"),
                    f"{theirs['last_loss']:.6f}",
                    "yes" if verdicts[-1] else "NO",
                )
        return all(verdicts)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    lists = {"tables": TABLES, "workloads": WORKLOADS, "methods": METHODS, "peers": list(PEERS)}
    for name, choices in lists.items():
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=choices)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each timing")
    parser.add_argument("--bench", type=Path, default=HERE.parent / "build" / "odelock-bench")
    parser.add_argument("--torch-python", default=sys.executable, help="has torchdiffeq")
    parser.add_argument("--jax-python", default=sys.executable, help="has jax, optax and diffrax")
    parser.add_argument(
        "--peer-script",
        type=Path,
        default=HERE / "peers.py",
        help="for the iteration table: another script with the --seconds and --save of peers.py",
    )
    options = parser.parse_args()
    if not options.bench.exists():
        parser.error(f"there is no {options.bench}: run make, or give --bench")
    return options


def main() -> None:
    options = parse_options()
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(options, Path(folder) / "arrays.safetensors")
        if "iteration" in options.tables:
            comparison.print_iteration()
        if "variants" in options.tables:
            comparison.print_variants()
        if "training" in options.tables and not comparison.print_training():
            sys.exit("The losses differ.")


if __name__ == "__main__":
    main()
