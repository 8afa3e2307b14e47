"""Judges: one LiteLLM call, reading its reply, the cache, and the runner."""

from trueup.judges.forecasts import Forecast, forecast
from trueup.judges.judge import PROBABILITIES, Example, Judge
from trueup.judges.run.meter import Meter
from trueup.judges.run.runner import CONCURRENCY, grade

__all__ = [
    "CONCURRENCY",
    "PROBABILITIES",
    "Example",
    "Forecast",
    "Judge",
    "Meter",
    "forecast",
    "grade",
]
