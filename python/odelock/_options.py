"""The keywords that several functions share. They are the command line's options, and None leaves
one at its default."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from odelock._c import CData, lib
from odelock._errors import ArgumentError, LimitError
from odelock._struct import Struct, choose

Hold: TypeAlias = Literal["zero", "linear"]
Activation: TypeAlias = Literal["tanh", "softplus", "silu", "elu", "relu"]


class ColumnOptions(TypedDict, total=False):
    time: Any  # a column's name; for arrays, the times
    dt: float | None
    series: Any
    states: Any
    inputs: Any  # columns' names; for arrays, an array or {name: array}


class FileOptions(TypedDict, total=False):
    rows: slice | None
    encoding: str | None
    separator: str | None
    decimal: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None


class DataOptions(ColumnOptions, FileOptions):
    pass


class SolverOptions(TypedDict, total=False):
    method: str | None
    step: float | None
    rtol: float | None
    atol: float | None
    adams_order: int | None
    max_steps: int | None


class NetworkOptions(TypedDict, total=False):
    layers: int | Sequence[int] | None
    activation: Activation | None
    precision: Literal["f32", "f64"] | None
    linear_term: bool | None
    cubed_states: bool | None


class TrainingOptions(TypedDict, total=False):
    hold: Hold | None
    hidden_states: int | None
    warmup: int | None
    optimizer: Literal["auto", "lm", "adam", "rmsprop", "lbfgs"] | None
    loss: Literal["mse", "mae", "huber"] | None
    iterations: int | None
    lr: float | None
    batch: int | None
    window: int | None
    weight_decay: float | None
    restarts: int | None
    time_limit: float | None
    recipe: Literal["auto", "plain"] | None
    seed: int | None


class FitOptions(DataOptions, SolverOptions, NetworkOptions, TrainingOptions):
    pass


class LockOptions(SolverOptions, total=False):
    force: bool | None


class RunOptions(DataOptions, LockOptions, total=False):
    warmup: int | None
    horizon: float | None
    threads: int | None


def check(options: Mapping[str, object], allowed: Any) -> None:
    """Python itself accepts any keyword for **options."""
    for name in options.keys() - allowed.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {name!r}")


def select(options: Mapping[str, Any], group: Any) -> dict[str, Any]:
    """The options of one TypedDict that are given."""
    return {k: v for k, v in options.items() if k in group.__optional_keys__ and v is not None}


def as_list(items: Any) -> list[Any]:
    """One name or number may stand for a list of it."""
    return [items] if isinstance(items, str) or not hasattr(items, "__iter__") else list(items)


def fill_network(struct: Struct, network: CData, options: Mapping[str, Any]) -> None:
    given = select(options, NetworkOptions)
    widths = [operator.index(width) for width in as_list(given.pop("layers", []))]
    if len(widths) > lib.ODL_MAX_LAYERS:
        raise LimitError(f"a network may have at most {lib.ODL_MAX_LAYERS} hidden layers")
    if min(widths, default=1) < 1:
        raise ArgumentError("a layer needs at least one unit")
    struct.fill(given | {"layers": widths, "layer_count": len(widths) or None}, network)


def fill_fit(struct: Struct, fit: CData, options: Mapping[str, Any]) -> None:
    """`fit` is the odl_fit_options within `struct`."""
    if options.get("layers") is not None and not as_list(options["layers"]):
        raise ArgumentError("layers needs at least one width")
    training = select(options, TrainingOptions)
    training["learning_rate"] = training.pop("lr", None)
    training["plain_recipe"] = choose("recipe", training.pop("recipe", "auto"), ("auto", "plain"))
    struct.fill(training, fit)
    struct.fill(select(options, SolverOptions), fit.solver)
    fill_network(struct, fit.network, options)
