"""Whether a graph runs sooner than its function can be called.

The library saves PyTorch's overhead for each operation, and its networks are faster. But it takes
all else one scalar node at a time, where PyTorch loops over whole tensors, and it fills a vector of
lanes however few the samples are. The figures are nanoseconds of one evaluation and its gradient,
measured on one thread with AVX-512. Only their ratios matter, and near a tie either path will do.
"""

import itertools
from typing import Any

LANES = 16
# In C, for each lane. That of a node is what it takes beyond PyTorch's loop.
NODE, WEIGHT = 2.5, 0.035
# In PyTorch, for each call and each of its operations, and then for each sample.
CALL, OPERATION = 25_000, 7_000
TORCH_UNIT, TORCH_WEIGHT = 2, 0.083


def is_sooner_called(nodes: list[list[Any]], samples: int, operations: int) -> bool:
    calls = [node[1] for node in nodes if node[0] == "network"]
    widths = [[len(call["arguments"]), *call["layers"], call["results"]] for call in calls]
    layers = [pair for network in widths for pair in itertools.pairwise(network)]
    weights, units = sum(m * n for m, n in layers), sum(n for _, n in layers)
    scalars = sum(node[0] not in ("network", "state") for node in nodes)
    lanes = -(-samples // LANES) * LANES
    in_c = lanes * (NODE * scalars + WEIGHT * weights)
    in_torch = (
        CALL + OPERATION * operations + samples * (TORCH_UNIT * units + TORCH_WEIGHT * weights)
    )
    return in_torch < in_c
