"""Undoing what a recording did to a module, so that on the called path a counter, a running sum or
a batch norm sees the solver's calls alone."""

from typing import Any

from torch import Tensor, nn

from odelock.torch._recording import version_of

# Counters and statistics are smaller. A larger buffer is data, and too slow to copy for each solve.
MOST_BUFFER_VALUES = 1 << 16


class Snapshot:
    def __init__(self, module: Any) -> None:
        self.tables: list[tuple[dict[str, Any], dict[str, Any]]] = []  # each with a copy
        self.lists: list[tuple[list[Any], int]] = []  # with its length
        self.buffers: list[tuple[Tensor, int, Tensor]] = []  # with its version, and a copy
        if isinstance(module, nn.Module):
            self.add(module)

    def add(self, module: nn.Module) -> None:
        if not type(module).__module__.startswith("torch."):
            self.tables += [(table, table.copy()) for table in (vars(module), module._buffers)]
            self.lists += [
                (item, len(item)) for item in vars(module).values() if type(item) is list
            ]
        for buffer in module._buffers.values():
            # A lazy module's are of another type, and have no values yet.
            if type(buffer) is Tensor and buffer.numel() <= MOST_BUFFER_VALUES:
                self.buffers.append((buffer, version_of(buffer), buffer.detach().clone()))
        for child in module._modules.values():
            if child is not None:
                self.add(child)

    def restore(self) -> None:
        for table, before in self.tables:
            for name in table.keys() - before.keys():
                del table[name]
            table.update(before)
        for items, length in self.lists:
            del items[length:]
        for buffer, version, values in self.buffers:
            if version_of(buffer) != version:
                buffer.data.copy_(values)
