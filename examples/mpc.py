"""Model predictive control of a plant that is known only from its measurements.

A force u pushes a mass on a hardening spring, and a noisy sensor gives its place x. The model has
to find the speed for itself. At each sample the filter estimates the state, CasADi plans the forces
that bring x to its target, and the first of them is applied. Needs `pip install casadi scipy`.
"""

import runpy

import casadi
import numpy as np
import odelock
import pandas as pd
from scipy.integrate import solve_ivp

NOISE, STRONGEST_FORCE, PLANNED_STEPS, COST_OF_CHANGE = 0.01, 1.0, 25, 0.02

training = odelock.example("driven-spring", noise=NOISE)
model = odelock.fit(training, series="series", states=["x"], inputs=["u"], delay={"u": 0})
model.export("spring_model.py", "casadi")
exported = runpy.run_path("spring_model.py")
step, outputs, interval = exported["step"], exported["outputs"], exported["INTERVAL"]

# The plan, by multiple shooting.
problem = casadi.Opti()
states = problem.variable(model.info.order, PLANNED_STEPS + 1)
forces = problem.variable(1, PLANNED_STEPS)
estimate, target, last_force = (
    problem.parameter(model.info.order),
    *(problem.parameter() for _ in "tf"),
)
problem.subject_to(states[:, 0] == estimate)
problem.subject_to(states[:, 1:] == step(states[:, :-1], forces))
problem.subject_to(problem.bounded(-STRONGEST_FORCE, forces, STRONGEST_FORCE))
misses = outputs(states[:, 1:], forces) - target
changes = casadi.diff(casadi.horzcat(last_force, forces), 1, 1)
problem.minimize(casadi.sumsqr(misses) + COST_OF_CHANGE * casadi.sumsqr(changes))
problem.solver("ipopt", {"print_time": False}, {"print_level": 0, "sb": "yes"})
plan = problem.to_function("plan", [estimate, target, last_force], [forces])


def plant(state: list[float], force: float) -> list[float]:
    """The real thing, one sample later."""
    run = solve_ivp(
        lambda _, s: [s[1], force - 0.4 * s[1] - s[0] - 0.5 * s[0] ** 3], (0, interval), state
    )
    return list(run.y[:, -1])


random, state, force = np.random.default_rng(0), [0.0, 0.0], 0.0
log: list[dict[str, float]] = []
for k, wanted in enumerate([0.5] * 60 + [-0.3] * 60):
    log.append({"t": k * interval, "x": state[0] + random.normal(0, NOISE), "u": force})
    now = model.estimate_states(pd.DataFrame(log)).states[-1]
    force = log[-1]["u"] = float(plan(now, wanted, force)[0])
    state = plant(state, force)
    if k % 60 == 59:
        print(f"target {wanted:.3f}, reached {state[0]:.3f}")
