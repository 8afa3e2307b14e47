"""Until `study` imports these from `disagreements`."""

from trueup.report.pages.disagreements import MOST_MISTAKES, Mistake

__all__ = ["MOST_MISTAKES", "Mistake"]
