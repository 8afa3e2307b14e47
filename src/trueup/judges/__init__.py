"""Judges: one LiteLLM call, reading its reply, the cache, and the runner."""

from trueup.judges.forecasts import SpendForecast, forecast
from trueup.judges.grader import Grader
from trueup.judges.judge import PROBABILITIES, Example, Judge
from trueup.judges.models import has_cheap_tier, retirement
from trueup.judges.run.budget import Meter
from trueup.judges.run.runner import CONCURRENCY, grade

__all__ = [
    "CONCURRENCY",
    "PROBABILITIES",
    "Example",
    "Grader",
    "Judge",
    "Meter",
    "SpendForecast",
    "forecast",
    "grade",
    "has_cheap_tier",
    "retirement",
]
