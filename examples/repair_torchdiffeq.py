"""Trains a network with torchdiffeq's euler, finds that it depends on euler, and repairs it."""

import odelock
import odelock.torch
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torchdiffeq import odeint

STEP = 0.5
torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
net = nn.Sequential(nn.Linear(2, 32), nn.Tanh(), nn.Linear(32, 2))


def solve(y0: Tensor, t: Tensor, method: str, step: float | None = None) -> Tensor:
    options = {"step_size": step} if step else {}
    return odeint(lambda _, y: net(y), y0, t, method=method, options=options)


def distance(a: Tensor, b: Tensor) -> float:
    return (a - b).abs().max().item()


# A damped pendulum, as [time, series, state].
frame = odelock.example("pendulum", series=24, points=21, interval=STEP)
y = torch.tensor(frame[["q", "p"]].to_numpy()).reshape(24, 21, 2).transpose(0, 1)
t = STEP * torch.arange(21)

optimizer = torch.optim.Adam(net.parameters(), lr=0.01)
for _ in range(600):
    optimizer.zero_grad()
    (solve(y[:-1], t[:2], "euler", STEP)[1] - y[1:]).square().mean().backward()
    optimizer.step()
trained = solve(y[0], t, "euler", STEP)
before = distance(solve(y[0], t, "dopri5"), trained)
print(f"dopri5 against euler: {before:.1e}")

model = odelock.torch.to_model(net, states=["q", "p"], method="euler", step=STEP)
predicted = torch.tensor(model.predict(y.transpose(0, 1), time=t)).transpose(0, 1)
print(f"odelock against torchdiffeq: {distance(predicted, trained):.1e}")

audit = odelock.audit(model, frame, series="series")
print(audit)

repaired = odelock.repair(model, frame, series="series")
repaired.export("repaired.safetensors", "torch")
net.load_state_dict(load_file("repaired.safetensors"))
dopri5, rk4 = solve(y[0], t, "dopri5"), solve(y[0], t, "rk4", STEP / 10)
print(f"repaired, dopri5 against rk4: {distance(dopri5, rk4):.1e}")
print(f"repaired, dopri5 against the old euler runs: {distance(dopri5, trained):.1e}")
