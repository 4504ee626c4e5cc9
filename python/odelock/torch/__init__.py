"""PyTorch networks under odelock's solvers.

ode = odelock.torch.NeuralODE(net, method="rk4", step=0.1)
loss = (ode(y0, t) - y).abs().mean()  # in place of odeint(f, y0, t, ...)
loss.backward()
"""

from odelock.torch._layer import NeuralODE
from odelock.torch._network import Cube, to_model

__all__ = ["Cube", "NeuralODE", "to_model"]
