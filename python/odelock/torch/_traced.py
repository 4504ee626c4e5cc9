"""The fast path: the library runs a function's graph forward and backward, on the tensors' own
memory."""

import array
import functools
import threading
import weakref
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from odelock._c import CData, call, create, ffi, lib
from odelock._struct import Struct
from odelock.torch._graph import Graph
from odelock.torch._problem import (
    Field,
    Stepping,
    Timetable,
    address_of,
    apply,
    check_is_first_derivative,
    split_outputs,
)


@functools.lru_cache(maxsize=16)
def workspace(graph: Graph, stepping: Stepping, threads: int, _owner: int) -> CData:
    """Each thread has its own. They are kept out of the modules, which then copy and pickle."""
    options = Struct(lib.odl_batch_defaults())
    options.fill({"graph": graph.text(), "threads": threads})
    stepping.fill(options, graph.sizes)
    return create("odl_batch", lib.odl_batch_create, options.pointer)


def slot_tensors(graph: Graph, constants: Sequence[Tensor]) -> list[Tensor]:
    """As the library reads them. Autograd takes their gradients back to the constants."""
    tensors = []
    for number, is_transposed, _ in graph.slots:
        tensor = constants[number].T if is_transposed else constants[number]
        tensors.append(
            (tensor if tensor.dtype is graph.dtype else tensor.to(graph.dtype)).contiguous()
        )
    return tensors


def starts_of(graph: Graph, parts: Sequence[Tensor], constants: Sequence[Tensor]) -> Tensor:
    """[samples][states]"""
    tensors = [*parts, *[constants[number].to(graph.dtype) for number in graph.contexts]]
    are_rows = [tensor.ndim == 2 and len(tensor) == graph.samples for tensor in tensors]
    pairs = zip(tensors, are_rows, strict=True)
    return torch.cat([t if is_rows else t.reshape(graph.samples, -1) for t, is_rows in pairs], 1)


def addresses(graph: Graph, tensors: Sequence[Tensor | None]) -> CData:
    """Of the graph's blocks, in the tensors of its slots."""
    firsts = [0 if tensor is None else tensor.data_ptr() for tensor in tensors]
    size = graph.dtype.itemsize
    numbers = [
        0 if slot is None or not firsts[slot] else firsts[slot] + size * element
        for slot, element in graph.blocks
    ]
    return ffi.from_buffer("void *[]", array.array("L", numbers))


class Job:
    """One solve, with what its backward pass needs besides the tensors."""

    def __init__(
        self, graph: Graph, stepping: Stepping, timetable: Timetable, has_gradient: bool
    ) -> None:
        self.graph, self.stepping, self.timetable = graph, stepping, timetable
        self.problem = timetable.problem(graph.samples)
        self.problem.ticket = self.ticket = ffi.new("uint64_t *") if has_gradient else ffi.NULL
        self.batch: CData = None

    def call(self, function: CData, given: Sequence[Tensor], *arguments: CData) -> None:
        """`given` is the starts, and the tensors of the graph's slots."""
        batch = workspace(self.graph, self.stepping, torch.get_num_threads(), threading.get_ident())
        if self.batch is not None and self.batch() is not batch:
            self.problem.ticket = ffi.NULL  # it is another workspace's
        self.batch, at = weakref.ref(batch), addresses(self.graph, given[1:])
        self.problem.starts, self.problem.parameters = address_of(given[0]), at
        call(function, batch, self.problem, *arguments)


class Solve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, job: Job, *given: Tensor) -> Tensor:
        ctx.job = job
        ctx.save_for_backward(*given)
        outputs = given[0].new_empty((job.timetable.count, *given[0].shape))
        job.call(lib.odl_batch_solve, given, address_of(outputs))
        return outputs

    @staticmethod
    def backward(ctx: Any, by_outputs: Tensor) -> tuple[Tensor | None, ...]:
        check_is_first_derivative()
        given, by_outputs = [t.contiguous() for t in ctx.saved_tensors], by_outputs.contiguous()
        wanted = zip(given, ctx.needs_input_grad[1:], strict=True)
        gradients = [torch.zeros_like(tensor) if needed else None for tensor, needed in wanted]
        into = addresses(ctx.job.graph, gradients[1:]), address_of(gradients[0])
        ctx.job.call(lib.odl_batch_pull_back, given, address_of(by_outputs), *into)
        return None, *gradients


def solve_graph(
    field: Field,
    graph: Graph,
    constants: Sequence[Tensor],
    stepping: Stepping,
    timetable: Timetable,
) -> Sequence[Tensor]:
    is_plain = len(field.parts) == 1 and not graph.contexts
    starts = field.parts[0].contiguous() if is_plain else starts_of(graph, field.parts, constants)
    given = starts, *slot_tensors(graph, constants)
    has_gradient = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in given)
    outputs = apply(Solve, Job(graph, stepping, timetable, has_gradient), *given)
    return (outputs,) if is_plain else split_outputs(outputs, field.parts, graph.sizes)
