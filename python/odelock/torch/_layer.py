"""A module whose forward and backward passes are the library's."""

import array
import functools
import json
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import torch
from torch import Tensor, nn

from odelock._c import CData, call, create, ffi, lib
from odelock._errors import ArgumentError
from odelock._model import Model
from odelock._options import SolverOptions, check, fill_network
from odelock._records import Solver
from odelock._struct import Struct
from odelock.torch._network import Architecture, take_apart, to_model

# What an Architecture says of its modules without weights.
UNWEIGHTED = ("activation", "cubed_states")


class NeuralODE(nn.Module):
    """y' = net(y) for an nn.Sequential MLP on the CPU, under a solver that stays with it.

    The solver is part of the state dict: loading weights also loads the solver that trained them.
    """

    def __init__(self, net: nn.Sequential, **solver: Unpack[SolverOptions]) -> None:
        super().__init__()
        check_square(take_apart(net)[0])
        self.net = net
        self._solver = resolve(solver)

    @property
    def solver(self) -> Solver:
        return self._solver

    def forward(self, y0: Tensor, t: Tensor) -> Tensor:
        """Solves from y0 [..., states] at t[0], into [len(t), ..., states], as odeint() does."""
        if torch.compiler.is_compiling():
            return torch.compiler.disable(self._solve)(y0, t)
        return self._solve(y0, t)

    def _solve(self, y0: Tensor, t: Tensor) -> Tensor:
        shape, tensors = take_apart(self.net)
        check_arguments(y0, t, tensors[0])
        t = t if t.dtype is torch.float32 else t.double()
        return Solve.apply(shape, self._solver, *map(in_memory, (t, y0, *tensors)))

    def to_model(self, states: Sequence[str] | None = None) -> Model:
        """A copy as a Model, to save, audit, repair or export."""
        return to_model(self.net, states=states, **self._solver.options())

    def get_extra_state(self) -> Tensor:
        """JSON, in a tensor because safetensors stores nothing else. `odelock import` reads it, and
        so it also tells of the modules that have no weights."""
        shape = take_apart(self.net)[0]
        settings = self._solver.options() | {name: getattr(shape, name) for name in UNWEIGHTED}
        return torch.tensor(list(json.dumps(settings).encode()), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        settings = json.loads(bytes(state.byte().tolist()))
        self._solver = resolve({name: settings[name] for name in settings.keys() - UNWEIGHTED})

    def extra_repr(self) -> str:
        return repr(self._solver)


def resolve(options: Mapping[str, Any]) -> Solver:
    check(options, SolverOptions)
    solver = Struct(lib.odl_solver_defaults())
    solver.fill(options)
    call(lib.odl_solver_resolve, solver.pointer, 0)
    return Solver.read(solver.pointer)


def check_square(shape: Architecture) -> None:
    if shape.widths[0] != shape.widths[-1]:
        raise ArgumentError(
            f"the network takes {shape.widths[0]} values and gives {shape.widths[-1]}, but it must "
            "map states to their slopes; for a system with inputs, use odelock.fit()"
        )


def check_arguments(y0: Tensor, t: Tensor, weight: Tensor) -> None:
    if not (isinstance(y0, Tensor) and isinstance(t, Tensor)):
        raise ArgumentError("y0 and t must each be one tensor")
    if y0.dtype != weight.dtype:
        raise ArgumentError(f"y0 is {y0.dtype}, but the network is {weight.dtype}")
    if y0.shape[-1:] != weight.shape[1:]:
        raise ArgumentError(
            f"y0 has shape {tuple(y0.shape)}, but the network has {weight.shape[1]} states"
        )
    if t.ndim != 1:
        raise ArgumentError(f"t has shape {tuple(t.shape)}, and must have one axis")
    if t.requires_grad and torch.is_grad_enabled():
        raise ArgumentError("there are no gradients by the times; pass t.detach()")


def in_memory(tensor: Tensor | None) -> Tensor | None:
    """As the library can read it."""
    if tensor is None:
        return None
    if not tensor.is_cpu:
        raise ArgumentError("odelock runs on the CPU; move the network, y0 and t there with .cpu()")
    return tensor.contiguous()


@functools.lru_cache(maxsize=16)
def workspace(shape: Architecture, solver: Solver, threads: int, _owner: int) -> CData:
    """Each thread has its own. They are kept out of the modules, which then copy and pickle."""
    check_square(shape)
    options = Struct(lib.odl_batch_defaults())
    options.fill({"states": shape.widths[0], "threads": threads})
    options.fill(solver.options(), options.pointer.solver)
    fill_network(options, options.pointer.network, shape._asdict() | {"layers": shape.widths[1:-1]})
    return create("odl_batch", lib.odl_batch_create, options.pointer)


def describe(given: Sequence[Any], results: Sequence[Tensor | None]) -> tuple[CData, CData]:
    """The problem of t, y0 and the network's tensors, and the addresses of the results' data.

    The second owns memory that the first points to.
    """
    t, y0 = given[:2]
    numbers = [0 if tensor is None else tensor.data_ptr() for tensor in (*results, *given)]
    at = ffi.from_buffer("void *[]", array.array("L", numbers))
    ours = at + len(results)
    starts, times = (y0.numel() // y0.shape[-1], ours[1]), (t.numel(), ours[0])
    precision = lib.ODL_F32 if t.dtype is torch.float32 else lib.ODL_F64
    return ffi.new("odl_batch_problem *", (ours + 2, *starts, *times, precision)), at


class Solve(torch.autograd.Function):
    """The library reads and writes the tensors' own memory."""

    @staticmethod
    def forward(ctx: Any, shape: Architecture, solver: Solver, *given: Any) -> Tensor:
        """`given` is t, y0, and the network's tensors."""
        ctx.key = shape, solver, torch.get_num_threads()
        ctx.save_for_backward(*given)
        t, y0 = given[:2]
        outputs = y0.new_empty((len(t), *y0.shape))
        problem, at = describe(given, [outputs])
        call(lib.odl_batch_solve, workspace(*ctx.key, threading.get_ident()), problem, at[0])
        return outputs

    @staticmethod
    def backward(ctx: Any, by_outputs: Tensor) -> tuple[Tensor | None, ...]:
        # Otherwise a loss on these gradients would quietly take them for constants.
        if torch.is_grad_enabled():
            raise ArgumentError("there are no second derivatives, so create_graph must be False")
        given, by_outputs = ctx.saved_tensors, by_outputs.contiguous()
        wanted = zip(given[1:], ctx.needs_input_grad[3:], strict=True)
        gradients = [torch.empty_like(tensor) if needed else None for tensor, needed in wanted]
        problem, at = describe(given, [by_outputs, *gradients])
        batch = workspace(*ctx.key, threading.get_ident())
        call(lib.odl_batch_pull_back, batch, problem, at[0], at + 2, at[1])
        return None, None, None, *gradients
