"""PyTorch modules under odelock's solvers.

from odelock.torch import odeint  # in place of torchdiffeq's
"""

from odelock.torch._layer import NeuralODE
from odelock.torch._locked import Locked
from odelock.torch._models import to_model
from odelock.torch._odeint import odeint, odeint_adjoint
from odelock.torch._sequential import Cube
from odelock.torch._solve import Explanation, explain

__all__ = [
    "Cube",
    "Explanation",
    "Locked",
    "NeuralODE",
    "explain",
    "odeint",
    "odeint_adjoint",
    "to_model",
]
