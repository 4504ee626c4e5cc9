"""Models of any graph for the tests of exports, written straight into model files."""

import hashlib
import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
from exporting import EVEN, Array, Run, predict, stairs, write_data
from safetensors import safe_open
from safetensors.numpy import load_file, save, save_file

UNARY = [
    "negate",
    "square",
    "cube",
    "sqrt",
    "abs",
    "exp",
    "log",
    "sin",
    "cos",
    "tan",
    "tanh",
    "erf",
]
BINARY = ["add", "subtract", "multiply", "divide", "power", "min", "max"]
COMPARISONS = ["less", "less_or_equal", "equal"]


def rewrite(changes: dict[str, str], tensors: dict[str, Array] | None = None) -> None:
    """Changes the metadata of the file `model`, and maybe its tensors, and seals it again."""
    with safe_open("model", "numpy") as file:
        metadata = file.metadata() | changes | {"sha256": "0" * 64}
    unsealed = save(load_file("model") if tensors is None else tensors, metadata)
    seal = hashlib.sha256(unsealed).hexdigest().encode()
    Path("model").write_bytes(unsealed.replace(b"0" * 64, seal, 1))


class Graph:
    """Its inputs are u, time and v. Methods return the numbers of new nodes."""

    def __init__(self, states: int, columns: str = "xy") -> None:
        self.nodes: list[list[Any]] = []
        self.tensors: dict[str, Array] = {}
        self.count, self.columns, self.random = 0, columns, np.random.default_rng(0)
        self.z = [self.node("state", i) for i in range(states)]
        self.v = [self.node("input", i) for i in range(3)]
        self.slope: list[int] = []
        self.outputs: list[int] = []
        self.logarithmic, self.delays = "", (0.0, 0.0)

    def node(self, *node: Any) -> int:
        self.nodes.append(list(node))
        self.count += 1
        return self.count - 1

    def parameter(self, name: str, value: float) -> int:
        self.tensors[name] = np.array(value)
        return self.node("parameter", name)

    def network(
        self, arguments: list[int], layers: list[int], linear: Array, activation: str = "tanh"
    ) -> list[int]:
        """The matrix `linear`, bent by a random network if there are layers."""
        name, widths = f"n{self.count}.", [len(arguments), *layers, len(linear)]
        for k, (before, after) in enumerate(itertools.pairwise(widths)):
            bend = self.random.normal(0, 0.4 / before**0.5, (after, before))
            self.tensors[f"{name}{2 * k}.weight"] = bend if layers else linear
            self.tensors[f"{name}{2 * k}.bias"] = self.random.normal(0, 0.2, after)
        if layers:
            self.tensors[f"{name}linear.weight"] = linear
        call: dict[str, Any] = {"name": name, "layers": layers, "activation": activation}
        call |= {"linear_term": bool(layers), "arguments": arguments, "results": len(linear)}
        first = self.node("network", call)
        self.count += len(linear) - 1
        return list(range(first, self.count))

    def damped(self, layers: list[int]) -> "Graph":
        """Makes the slope a damped rotation that the inputs drive."""
        n = len(self.z)
        turn = self.random.normal(0, 1 / n**0.5, (n, n))
        linear = np.hstack([turn - turn.T - 0.5 * np.eye(n), self.random.normal(0, 0.5, (n, 3))])
        self.slope = self.network(self.z + self.v, layers, linear)
        return self

    def mixed(self, layers: list[int], direct: bool = True) -> "Graph":
        arguments = self.z + self.v * direct
        matrix = self.random.normal(0, 0.7, (len(self.columns), len(arguments)))
        self.outputs = self.network(arguments, layers, matrix, "silu")
        return self

    def describe(self) -> dict[str, str]:
        n, m = len(self.z), len(self.columns)
        root = self.random.normal(0, 1 / n**0.5, (n, n))
        numbers: dict[str, Any] = {
            "offset": [*(1.5 + np.arange(m)), 0.3, 2, -0.2],
            "scale": [*(0.4 + 0.1 * np.arange(m)), 1.5, 3, 0.8],
            "logarithmic": [*(int(name in self.logarithmic) for name in self.columns), 0, 0, 0],
            "delay": [*[0] * m, self.delays[0], 0, self.delays[1]],
            "prior_mean": self.random.normal(0, 0.2, n),
            "prior_covariance": (root @ root.T + 0.3 * np.eye(n)).ravel(),
            "time_scale": [0.8],
        }
        graph = {"precision": "f64", "nodes": self.nodes, "slope": self.slope}
        graph |= {"outputs": self.outputs, "start": [], "jump": []}
        texts = {key: " ".join(map(str, values)) for key, values in numbers.items()}
        return texts | {"graph": json.dumps(graph), "start_rule": "likeliest"}

    def write(self, odelock: Any, solver: str) -> None:
        """Writes `model`: an imported one, with this in place of its graph and its scaling."""
        m = len(self.columns)
        save_file({"0.weight": np.zeros((m, m + 3))}, "weights")
        Path("model").unlink(missing_ok=True)
        odelock(
            f"import weights -o model --states {','.join(self.columns)} --inputs u,t,v {solver}"
        )
        rewrite(self.describe(), self.tensors)

    def start(self) -> Array:
        return 2.0 + np.arange(len(self.columns))

    def run(self, odelock: Any, solver: str, times: Array = EVEN, every: int = 3) -> Run:
        """Writes `model` and `data.csv`, whose first row has the columns start()."""
        self.write(odelock, solver)
        inputs, empty = stairs(len(times), every), [""] * (len(times) - 1)
        first = zip(self.columns, self.start(), strict=True)
        columns = {name: [value, *empty] for name, value in first}
        write_data({"t": times, **columns, "u": inputs[:, 0], "v": inputs[:, 1]})
        return predict(odelock, times, inputs)


def formulas() -> Graph:
    """Every operation, on states, an input, parameters and constants, and no network."""
    g = Graph(2)
    half, rate = g.node("constant", 0.5), g.parameter("a rate", -0.7)
    a, b = (
        g.node("add", g.node("multiply", half, g.node("sin", z)), g.node("constant", 0.75))
        for z in g.z
    )
    terms = [g.node(name, a) for name in UNARY] + [g.node(name, a, b) for name in BINARY]
    # A comparison that switched inside a step would make the model depend on its solver.
    pairs = [(g.v[0], g.node("add", g.v[0], half)), (a, a), (g.node("add", a, half), a)]
    terms += [g.node(name, *pair) for name in COMPARISONS for pair in pairs]
    terms += [g.node("divide", g.node("constant", 1), g.node("constant", 2))]
    terms += [g.node("subtract", b, rate), g.node("power", half, b), g.node("min", b, a), g.v[2]]
    g.slope = [g.node("multiply", rate, z) for z in g.z]
    for k, term in enumerate(terms):
        weighted = g.node("multiply", term, g.node("constant", g.random.normal(0, 0.2)))
        g.slope[k % 2] = g.node("add", g.slope[k % 2], weighted)
    return g


def nested() -> Graph:
    """Networks that read formulas, each other or no state, and a state that stands still."""
    g = Graph(3)
    [drive] = g.network(g.v, [3], np.ones((1, 3)), "softplus")
    inner = g.network([g.node("multiply", g.z[0], drive), g.z[1]], [4, 3], 0.3 * np.eye(2), "elu")
    matrix = np.array([[1, 0, -1, 1, 0.5], [0, 1, -1, -1, 0]])
    g.network(g.z, [2], np.eye(3))  # that nothing reads
    g.slope = [*g.network([*inner, *g.z], [5], matrix), g.node("constant", 0)]
    return g


def logarithmic() -> Graph:
    g = Graph(3).damped([6])
    g.logarithmic = "x"
    return g


def direct_term() -> Graph:
    """The columns are states, but for a network of the states and the inputs."""
    g = Graph(3).damped([6])
    terms = g.network(g.z + g.v, [4], g.random.normal(0, 0.2, (2, 6)))
    g.outputs = [g.node("add", z, term) for z, term in zip(g.z, terms, strict=False)]
    g.logarithmic = "y"
    return g


def delayed(u: float, v: float) -> Graph:
    g = Graph(4).damped([5]).mixed([])
    g.delays = (u, v)
    return g


def ignoring(unread: int) -> Graph:
    g = Graph(2)
    read = [v for i, v in enumerate(g.v) if i != unread]
    g.slope = g.network(g.z + read, [5], np.array([[-0.5, 1, 1, 0.2], [-1, -0.5, 0.3, -0.4]]))
    return g


# EVEN has a row every 0.1, so there are delays of whole rows, of a fraction, and under one row.
GRAPHS = {
    "formulas": formulas,
    "nested": nested,
    "logarithmic": logarithmic,
    "direct term": direct_term,
    "many states": lambda: Graph(34).damped([]).mixed([]),
    "few states": lambda: Graph(2, "xyz").damped([5]).mixed([4], direct=False),
    "first input ignored": lambda: ignoring(0),
    "last input ignored": lambda: ignoring(2),
    "one delay": lambda: delayed(0.7, 0),
    "two delays": lambda: delayed(0.04, 0.35),
}
