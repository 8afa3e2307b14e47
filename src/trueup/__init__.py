"""Measure an LLM judge against people's labels, and correct the rate and cost that it reports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from trueup.core.errors import InputError, TrueupError
from trueup.core.results import Estimate, Rendered

if TYPE_CHECKING:
    from trueup.study.study import Study as Study
    from trueup.validation.calibration.api import calibrate as calibrate
    from trueup.validation.calibration.api import calibration as calibration
    from trueup.validation.compare.api import compare as compare
    from trueup.validation.decisions import decide as decide
    from trueup.validation.decisions import score_policy as score_policy
    from trueup.validation.engine.earlier_runs import with_earlier_runs as with_earlier_runs
    from trueup.validation.history.api import history as history
    from trueup.validation.plan.api import plan as plan
    from trueup.validation.probes.api import probe as probe
    from trueup.validation.sampling.api import sample as sample
    from trueup.validation.table.pools import pool as pool
    from trueup.validation.validate.api import validate as validate

__version__ = "0.3.0"

# Loaded on first use, so that `import trueup` does not pay for pandas or SciPy.
_LAZY = {
    "Study": "study.study",
    "calibrate": "validation.calibration.api",
    "calibration": "validation.calibration.api",
    "compare": "validation.compare.api",
    "decide": "validation.decisions",
    "history": "validation.history.api",
    "plan": "validation.plan.api",
    "pool": "validation.table.pools",
    "probe": "validation.probes.api",
    "sample": "validation.sampling.api",
    "score_policy": "validation.decisions",
    "validate": "validation.validate.api",
    "with_earlier_runs": "validation.engine.earlier_runs",
}
__all__ = ["Estimate", "InputError", "TrueupError", *_LAZY]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'trueup' has no attribute {name!r}")
    return getattr(import_module(f"trueup.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def _render(result: Rendered, form: str) -> Any:
    from trueup.report import render

    return render(result, form)


# Results are made below `report`, so they get their renderer from here.
Rendered.renderer = _render
