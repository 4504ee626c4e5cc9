"""The band about a prediction."""

import copy
import dataclasses
from typing import Any, NamedTuple

import numpy as np

from odelock._arrays import Arrays
from odelock._c import Doubles, address
from odelock._data import Data
from odelock._struct import Struct


class Band(NamedTuple):
    """A prediction on arrays, with its band. All four have one shape."""

    prediction: Any
    low: Any  # of a new measurement
    high: Any
    sd: Any  # of the noise-free value


def ask_for_band(run: Struct, level: float, states: Doubles) -> Band:
    """Points the options at new arrays, for the run that is to fill `states`."""
    band = Band(states, *np.empty((3, *states.shape)))
    places = {"low": band.low, "high": band.high, "deviation": band.sd}
    run.fill({name: address(array) for name, array in places.items()}, run.pointer.band)
    run.fill({"level": level}, run.pointer.band)
    return band


def band_like(data: Data, band: Band) -> Any:
    """In the form that the data came in. A frame gets the columns that the command line writes."""
    if isinstance(data, Arrays):
        return Band(*map(data.like, band))
    names = data.columns.states
    added = tuple(f"{name}_{part}" for name in names for part in Band._fields[1:])
    wider = copy.copy(data)
    wider.columns = dataclasses.replace(data.columns, states=names + added)
    parts = np.stack(band[1:], axis=2).reshape(len(band.prediction), -1)
    return wider.like(np.hstack([band.prediction, parts]))
