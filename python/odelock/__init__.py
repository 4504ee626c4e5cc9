"""Fit Neural ODEs to time series, and make sure that the result is a real ODE.

    model = odelock.fit(frame, inputs=["heater"])
    model.predict(frame)
    odelock.audit(model, frame).verdict

Options have the command line's names, with underscores. `odelock.torch` is for PyTorch users.
"""

from odelock._audit import Audit, AuditEstimate, OutputGap, Trial, audit
from odelock._bands import Band
from odelock._c import lib, text
from odelock._control import Equilibrium, Linearization, Matrices, Simulation, StateEstimates
from odelock._discover import Alternative, DiscoveredModel, Discovery, discover
from odelock._errors import (
    ArgumentError,
    DataError,
    Error,
    FileError,
    FitError,
    LimitError,
    LockedError,
    OdelockWarning,
    SolverError,
)
from odelock._examples import example
from odelock._fit import Interrupted, fit, repair
from odelock._mathematics import Equations
from odelock._model import Model, import_weights, load
from odelock._records import (
    Estimate,
    Export,
    FitSummary,
    ModelInfo,
    Network,
    Outlier,
    Progress,
    Quality,
    RepairSide,
    RepairSummary,
    Score,
    Solver,
    TraceLine,
)
from odelock._report import Report
from odelock._study import Study, study

__version__ = text(lib.odl_version())

predict = Model.predict
score = Model.score
save = Model.save
export = Model.export

__all__ = [
    "Alternative", "ArgumentError", "Audit", "AuditEstimate", "Band", "DataError",
    "DiscoveredModel", "Discovery", "Equations", "Equilibrium", "Error", "Estimate", "Export",
    "FileError", "FitError", "FitSummary", "Interrupted", "LimitError", "Linearization",
    "LockedError", "Matrices", "Model", "ModelInfo", "Network", "OdelockWarning", "Outlier",
    "OutputGap", "Progress", "Quality", "RepairSide", "RepairSummary", "Report", "Score",
    "Simulation", "Solver", "SolverError", "StateEstimates", "Study", "TraceLine", "Trial", "audit",
    "discover", "example", "export", "fit", "import_weights", "load", "predict", "repair", "save",
    "score", "study",
]  # fmt: skip
