"""Copying a traced module into a Model."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import torch
from torch import Tensor, nn

from odelock._c import address, create, doubles, lib
from odelock._errors import ArgumentError
from odelock._model import Model, import_options
from odelock._options import Hold, SolverOptions
from odelock.torch._graph import Graph, trace
from odelock.torch._problem import Field, is_sequential
from odelock.torch._symbols import UntraceableError
from odelock.torch._traced import slot_tensors, starts_of


def on_cpu(function: Any) -> Any:
    tensors = function.state_dict().values() if isinstance(function, nn.Module) else ()
    is_elsewhere = any(isinstance(tensor, Tensor) and not tensor.is_cpu for tensor in tensors)
    return copy.deepcopy(function).cpu() if is_elsewhere else function


def zeros_for(function: Any, count: int) -> Tensor:
    weights = function.parameters() if isinstance(function, nn.Module) else iter(())
    return torch.zeros(1, count, dtype=next(weights, torch.empty(())).dtype)


def field_of_sequential(net: Any, inputs: int) -> Field:
    """Its inputs come after the states in y, and stand still."""
    first = next((module for module in net.modules() if isinstance(module, nn.Linear)), None)
    if first is None:
        raise ArgumentError("the nn.Sequential has no nn.Linear to show its states, so give y0")

    def slopes(_: Tensor, y: Tensor) -> Tensor:
        found = net(y)
        if found.shape[-1] + inputs != y.shape[-1]:
            raise ArgumentError(
                f"the network takes {y.shape[-1]} values and gives {found.shape[-1]}, which does "
                f"not suit {inputs} inputs"
            )
        return torch.cat([found, y.new_zeros(1, inputs)], -1)

    return Field(slopes, zeros_for(net, first.in_features))


def parameter_values(graph: Graph, constants: Sequence[Tensor]) -> tuple[Graph, list[Any]]:
    """Gives the blocks, and a graph in which what PyTorch would not train is a constant."""
    tensors, blocks = slot_tensors(graph, constants), iter(graph.blocks)
    nodes, values = [], []
    for node in graph.nodes:
        if node[0] == "network":
            for width in [*node[1]["layers"], node[1]["results"]]:
                weight, bias = next(blocks).slot, next(blocks).slot
                values += [np.zeros(width) if s is None else tensors[s] for s in (weight, bias)]
        elif node[0] == "parameter":
            slot, element = next(blocks)
            value = tensors[slot or 0].ravel()[element]
            if not value.requires_grad:
                nodes.append(["constant", value.item()])
                continue
            values.append(value)
        nodes.append(node)
    return replace(graph, nodes=nodes), [doubles(value, "weights").ravel() for value in values]


def with_inputs(graph: Graph, states: int, starts: Tensor) -> tuple[Graph, int]:
    """States from that number on become inputs, with time after them. A context that all samples
    share, such as a column of ones, becomes a constant. Also gives the inputs other than time."""
    is_shared = (starts == starts[0]).all(0).tolist()
    own = sum(graph.sizes)
    columns = [i for i in range(states, len(is_shared)) if i < own or not is_shared[i]]

    def renamed(kind: str, *operands: Any) -> list[Any]:
        if kind == "input":
            return [kind, len(columns)]
        if kind != "state" or operands[0] < states:
            return [kind, *operands]
        if operands[0] in columns:
            return ["input", columns.index(operands[0])]
        return ["constant", starts[0, operands[0]].item()]

    nodes = [renamed(*node) for node in graph.nodes]
    return replace(graph, nodes=nodes, slope=graph.slope[:states]), len(columns)


def to_model(
    net: Callable[..., Any],
    *,
    states: Sequence[str] | None = None,
    inputs: Sequence[str] = (),
    hidden_states: int = 0,
    hold: Hold | None = None,
    y0: Any = None,
    **solver: Unpack[SolverOptions],
) -> Model:
    """Copies a module that can be traced into a Model, with the solver that it was trained with.

    An nn.Sequential is fed the states and then the inputs. Any other is traced from `y0`, or from
    one row of states, and its inputs are the values of its context, and then time as t. States are
    called y0, y1, ... by default.
    """
    net, fed = on_cpu(net), 0
    if is_sequential(net) and y0 is None:
        field, fed = field_of_sequential(net, len(inputs)), len(inputs)
    elif y0 is None and states is None:
        raise ArgumentError("name the module's states, or give a y0 that it takes")
    else:
        field = Field(net, zeros_for(net, len(states or ()) + hidden_states) if y0 is None else y0)
    with torch.enable_grad():
        try:
            graph, constants = trace(field, 0)
        except UntraceableError as refusal:
            raise ArgumentError(
                f"a Model needs a module that can be traced, but {refusal}"
            ) from None
        starts = starts_of(graph, field.parts, constants)
        graph, values = parameter_values(graph, constants)
    order, reads_time = sum(graph.sizes) - fed, ["input", 0] in graph.nodes
    graph, input_count = with_inputs(graph, order, starts)
    states = [f"y{i}" for i in range(order - hidden_states)] if states is None else states
    inputs = inputs or [f"context{i}" for i in range(input_count)]
    if (len(states) + hidden_states, len(inputs)) != (order, input_count):
        raise ArgumentError(
            f"the module has {order} states and {input_count} inputs, but "
            f"{len(states) + hidden_states} and {len(inputs)} are named"
        )
    settings = import_options(states, [*inputs, *["t"] * reads_time], solver)
    settings.fill({"hold": hold})
    parameters = np.concatenate([[], *values])
    given = graph.text(), address(parameters), len(parameters), settings.pointer
    return Model(create("odl_model", lib.odl_model_from_graph, *given))
