"""Other ways to model a plant from one run, for the tables of accuracy.

Each takes the training and the test rows as [rows][outputs + inputs], scaled to a spread of one,
and gives the RMS error of a free run on the test rows after the warm-up.
"""

import itertools
from typing import Any

import numpy as np

Array = Any
ARX_ORDERS, ARX_DELAYS = (1, 2, 4, 8, 16), (0, 3, 6, 12, 24)
SYSID_UNITS, SYSID_EPOCHS, SYSID_DECAY = 8, 1000, 1e-4  # the last two as in its README


def arx_of_shape(
    train: Array, test: Array, outputs: int, shape: tuple[int, int], warmup: int
) -> float:
    """y[k] from `order` past outputs, and from `order` + 1 inputs that end `delay` rows back."""
    order, delay = shape

    def regressors(table: Array, k: int) -> Array:
        inputs = table[k - delay - order : k - delay + 1, outputs:]
        return np.concatenate([table[k - order : k, :outputs].ravel(), inputs.ravel(), [1]])

    rows = range(order + delay, len(train))
    weights = np.linalg.lstsq([regressors(train, k) for k in rows], train[rows, :outputs])[0]
    run, first = test.copy(), max(warmup, order + delay)
    with np.errstate(all="ignore"):
        for k in range(first, len(run)):
            run[k, :outputs] = regressors(run, k) @ weights
        error = np.sqrt(np.mean((run - test)[first:, :outputs] ** 2))
    return float(np.nan_to_num(error, nan=np.inf))


def arx_error(train: Array, test: Array, outputs: int, warmup: int) -> float:
    """Its order and delay are chosen on the last quarter of the training rows."""
    split = 3 * len(train) // 4
    shape = min(
        itertools.product(ARX_ORDERS, ARX_DELAYS),
        key=lambda s: arx_of_shape(train[:split], train[split:], outputs, s, warmup),
    )
    return arx_of_shape(train, test, outputs, shape, warmup)


def jax_sysid_error(
    train: Array, test: Array, outputs: int, warmup: int, order: int, seed: int
) -> float:
    """Bemporad's package, on a linear model with a network in its step. It is given the order."""
    import jax.numpy as jnp
    from jax_sysid.models import Model

    def step(x: Array, u: Array, params: list[Array]) -> Array:
        linear, inner, biases, outer, offsets = params[:5]
        both = jnp.concatenate([x, u])
        return linear @ both + outer @ jnp.tanh(inner @ both + biases) + offsets

    def output(x: Array, u: Array, params: list[Array]) -> Array:
        return params[5] @ jnp.concatenate([x, u]) + params[6]

    inputs, rng = train.shape[1] - outputs, np.random.default_rng(seed)
    size, units = order + inputs, SYSID_UNITS
    of_step = [(order, size), (units, size), (units,), (order, units), (order,)]
    shapes: list[Any] = [*of_step, (outputs, size), (outputs,)]
    first: list[Array] = [0.1 * rng.normal(size=shape) for shape in shapes]
    first[0][:, :order] = 0.5 * np.eye(order)
    model = Model(order, outputs, inputs, state_fcn=step, output_fcn=output)
    model.init(params=first)
    model.loss(rho_x0=SYSID_DECAY, rho_th=SYSID_DECAY)
    model.optimization(adam_epochs=SYSID_EPOCHS, lbfgs_epochs=SYSID_EPOCHS, iprint=-1)
    model.fit(train[:, :outputs], train[:, outputs:])
    start = model.learn_x0(test[:warmup, outputs:], test[:warmup, :outputs], verbosity=False)
    run = np.asarray(model.predict(start, test[:, outputs:])[0])
    return float(np.sqrt(np.mean((run - test[:, :outputs])[warmup:] ** 2)))
