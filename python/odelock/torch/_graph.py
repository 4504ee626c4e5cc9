"""From the record of a call to the expression graph of one sample, as docs/model-file.md has it."""

import functools
import json
import math
import pickle
import random
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from odelock._c import lib
from odelock.torch._costs import is_sooner_called
from odelock.torch._operations import RULES
from odelock.torch._problem import PRECISIONS, Field, conformed
from odelock.torch._recording import Record, decode, name_of, perform, record
from odelock.torch._sequential import take_apart
from odelock.torch._symbols import Constant, Layer, Symbols, UntraceableError

# The tape keeps each node's value at each stage, for each lane.
MOST_NODES = 8192
# Each call of a network has a copy of its weights.
MOST_NETWORKS = 64
MOST_KEPT_GRAPHS = 64

LEAVES = {"state", "input", "constant", "element", "context"}


class Slot(NamedTuple):
    """A tensor that the library reads parameters from, and gives a gradient for."""

    constant: int
    is_transposed: bool = False
    is_whole: bool = True  # every element is a parameter


class Block(NamedTuple):
    """Where one of the graph's blocks of parameters begins."""

    slot: int | None  # None for a bias that is left out
    element: int = 0


@dataclass(frozen=True, eq=False)
class Graph:
    """Its states are a sample's own, and then that sample's row of each context. Those stand still,
    so their gradient comes with that of the start."""

    nodes: list[list[Any]]
    slope: list[int]
    dtype: torch.dtype
    samples: int
    sizes: tuple[int, ...]  # of each part of a sample
    contexts: tuple[int, ...]  # the numbers of constants
    slots: tuple[Slot, ...]
    blocks: tuple[Block, ...]
    is_slow: bool  # the function is sooner called

    def text(self) -> bytes:
        unused: dict[str, Any] = {"outputs": [], "start": [], "jump": []}
        graph = {"precision": PRECISIONS[self.dtype], "nodes": self.nodes, "slope": self.slope}
        return json.dumps(graph | unused).encode()


def replay(call: Record, constants: Sequence[Constant], symbols: Symbols) -> list[int]:
    """Gives the expressions of a sample's slopes."""
    traced, states = [symbols.shared("input", 0)], 0
    for shape in call.shapes:
        traced.append(symbols.of_each_sample(shape, ("state",), states))
        states += math.prod(shape) // symbols.samples
    for step in call.steps:
        try:
            perform(step, functools.partial(RULES[step[0]], symbols), traced, constants)
        except (TypeError, ValueError, AttributeError, IndexError, RuntimeError) as cause:
            reason = f"it calls {name_of(step[0])} in a way that a graph does not have"
            raise UntraceableError(reason) from cause
    slopes = []
    for slope, start in zip(decode(call.slopes, traced, constants), traced[1:], strict=False):
        slopes += symbols.of_one_sample(conformed(symbols.lift(slope, [start]), start))
    return slopes


class Network(NamedTuple):
    layers: list[Layer]
    activation: str


def network_ending_in(last: Layer, symbols: Symbols) -> Network:
    """Takes in each layer before it whose results reach it whole, through one activation."""
    layers, activation = [last], None
    while len(layers) <= lib.ODL_MAX_LAYERS:
        units = [symbols.expressions[number] for number in layers[0].arguments]
        name = activation or units[0][2:3]
        if any(unit[0] != "unit" or unit[2:3] != name for unit in units):
            break
        sums = [symbols.expressions[unit[1]] for unit in units]
        before = symbols.layers[sums[0][1]] if sums[0][0] == "layer" else None
        if not before or sums != [("layer", sums[0][1], i) for i in range(before.width)]:
            break
        layers, activation = [before, *layers], name
    return Network(layers, activation[0] if activation else "tanh")


class Writer:
    """Writes the nodes that the slopes need, each after its operands."""

    def __init__(self, symbols: Symbols, slopes: Sequence[int]) -> None:
        self.symbols = symbols
        self.networks: dict[int, Network] = {}  # by the number of the last layer
        self.needed = self.find_needed(slopes)
        self.nodes: list[list[Any]] = []
        self.node_count = 0  # a network is one entry of `nodes`, and a node for each result
        self.places: dict[int, int] = {}  # the node of each expression
        self.first_results: dict[int, int] = {}  # of each network
        self.slots: list[Slot] = []
        self.blocks: list[Block] = []

    def find_needed(self, slopes: Sequence[int]) -> list[int]:
        needed, waiting = set(), list(slopes)
        while waiting:
            if (number := waiting.pop()) in needed:
                continue
            needed.add(number)
            kind, *items = self.symbols.expressions[number]
            if kind == "layer" and items[0] not in self.networks:
                last = self.symbols.layers[items[0]]
                self.networks[items[0]] = network_ending_in(last, self.symbols)
                waiting += self.networks[items[0]].layers[0].arguments
            elif kind != "layer" and kind not in LEAVES:
                waiting += items[-1:] if kind == "unit" else items
        results = [network.layers[-1].width for network in self.networks.values()]
        if max([len(needed), *results]) > MOST_NODES or len(results) > MOST_NETWORKS:
            raise UntraceableError("each sample has too many values for a graph")
        return sorted(needed)

    def add(self, *node: Any, count: int = 1) -> int:
        self.nodes.append(list(node))
        self.node_count += count
        return self.node_count - count

    def add_block(self, slot: Slot | None, element: int = 0) -> None:
        """A layer's tensor takes a slot for each use, so that autograd sums their gradients."""
        if slot is None:
            self.blocks.append(Block(None))
            return
        if slot.is_whole or slot not in self.slots:
            self.slots.append(slot)
        place = len(self.slots) - 1 if slot.is_whole else self.slots.index(slot)
        self.blocks.append(Block(place, element))

    def add_network(self, network: Network) -> int:
        for layer in network.layers:
            self.add_block(Slot(layer.weight, layer.is_transposed))
            self.add_block(None if layer.bias is None else Slot(layer.bias))
        *hidden, results = [layer.width for layer in network.layers]
        call = {
            "name": f"network{len(self.first_results)}." if len(self.networks) > 1 else "",
            "layers": hidden,
            "activation": network.activation,
            "linear_term": False,
            "arguments": [self.places[number] for number in network.layers[0].arguments],
            "results": results,
        }
        return self.add("network", call, count=results)

    def write(self, number: int, first_context_states: dict[int, int]) -> int:
        kind, *items = self.symbols.expressions[number]
        if kind == "unit":
            return self.places[items[-1]]
        if kind == "layer":
            if items[0] not in self.first_results:
                self.first_results[items[0]] = self.add_network(self.networks[items[0]])
            return self.first_results[items[0]] + items[1]
        if kind == "context":
            return self.add("state", first_context_states[items[0]] + items[1])
        if kind == "element":
            self.add_block(Slot(items[0], is_whole=False), items[1])
            return self.add("parameter", f"p{items[0]}_{items[1]}")
        return self.add(kind, *(items if kind in LEAVES else [self.places[i] for i in items]))


def graph_for(call: Record, constants: Sequence[Tensor], batch: Sequence[int]) -> Graph:
    symbols = Symbols(batch)
    sizes = tuple(math.prod(shape) // symbols.samples for shape in call.shapes)
    if sum(sizes) > lib.ODL_MAX_STATES:
        raise UntraceableError("each sample has too many values for a graph")
    slopes = replay(call, [Constant(k, c.shape) for k, c in enumerate(constants)], symbols)
    writer, states, first_context_states = Writer(symbols, slopes), sum(sizes), {}
    for kind, constant, *_ in (symbols.expressions[number] for number in writer.needed):
        if kind == "context" and constant not in first_context_states:
            first_context_states[constant] = states
            states += constants[constant].numel() // symbols.samples
    if states > lib.ODL_MAX_STATES:
        raise UntraceableError("each sample has too large a context for a graph")
    for number in writer.needed:
        writer.places[number] = writer.write(number, first_context_states)
    slope = [writer.places[number] for number in slopes]
    if states > len(slope):
        slope += [writer.add("constant", 0.0)] * (states - len(slope))
    layout = tuple(first_context_states), tuple(writer.slots), tuple(writer.blocks)
    is_slow = is_sooner_called(writer.nodes, symbols.samples, len(call.steps))
    return Graph(writer.nodes, slope, call.dtype, symbols.samples, sizes, *layout, is_slow)


def batch_shapes(shapes: Sequence[torch.Size], most_axes: int) -> list[torch.Size]:
    """The leading axes that may count samples, the most first. A lone vector is one sample."""
    axes = min(max(map(len, shapes)) - 1, *map(len, shapes), most_axes)
    common = [shapes[0][:k] for k in range(axes, 0, -1) if len({s[:k] for s in shapes}) == 1]
    return common or [torch.Size()]


def compile_record(call: Record, constants: Sequence[Tensor], most_axes: int) -> Graph | str:
    """Or the reason that there is none."""
    reasons = []
    for batch in batch_shapes(call.shapes, most_axes):
        try:
            return graph_for(call, constants, batch)
        except UntraceableError as refusal:
            reasons.append(str(refusal))
    return reasons[-1]


def other_random_states() -> bytes:
    """Python's and NumPy's. Unlike PyTorch's, they are too slow to read for each solve."""
    return pickle.dumps((random.getstate(), np.random.get_state()))


def check_repeats(field: Field, t0: float, call: Record, constants: Sequence[Tensor]) -> None:
    before = [constant.detach().clone() for constant in constants]
    random_states = other_random_states()
    again, after = record(field.slopes, t0, field.parts)
    if again != call or not all(map(same_values, before, after)):
        raise UntraceableError("it changes from one call to the next")
    if other_random_states() != random_states:  # for a branch, which may fall the same way twice
        raise UntraceableError("it draws random numbers")


def same_values(a: Tensor, b: Tensor) -> bool:
    return bool(((a == b) | (a != a)).all())


KEPT: dict[Any, Graph | str] = {}
KEEPING = threading.Lock()


def keep(key: Any, graph: Graph | str) -> None:
    with KEEPING:
        KEPT[key] = graph
        if len(KEPT) > MOST_KEPT_GRAPHS:
            del KEPT[next(iter(KEPT))]


def trace_by_recording(field: Field, t0: float, most_axes: int) -> tuple[Graph, list[Tensor]]:
    """The function is recorded anew each time, so no graph is ever stale. Only the way from a
    record to its graph is kept. When a record is new, a second call has to give it again."""
    call, constants = record(field.slopes, t0, field.parts)
    code = getattr(field.function, "__code__", type(field.function))
    # Noise from a generator of the module's own may come with its training mode.
    key = call, most_axes, code, getattr(field.owner, "training", None)
    graph = KEPT.get(key)
    if graph is None:
        graph = compile_record(call, constants, most_axes)
        if isinstance(graph, Graph):
            check_repeats(field, t0, call, constants)
        keep(key, graph)
    if isinstance(graph, str):
        raise UntraceableError(graph)
    return graph, constants


def trace(field: Field, t0: float, most_axes: int = 64) -> tuple[Graph, list[Tensor]]:
    """The function's graph as it is now, and the constants that its numbers refer to."""
    if torch._C._is_any_autocast_enabled():
        raise UntraceableError("it runs under autocast")
    plain = None if field.in_parts else take_apart(field.function)
    if plain is None:
        return trace_by_recording(field, t0, most_axes)
    traits, tensors = plain
    key = traits, field.parts[0].shape, field.dtype, most_axes
    if isinstance(graph := KEPT.get(key), Graph):
        return graph, tensors
    graph, constants = trace_by_recording(field, t0, most_axes)
    if [*map(id, constants)] == [*map(id, tensors)]:
        keep(key, graph)
    return graph, constants
