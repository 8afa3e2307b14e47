"""Choosing actions by least expected cost, and scoring that policy against labels."""

from trueup.validation.decisions.policy import score_policy
from trueup.validation.decisions.rule import decide

__all__ = ["decide", "score_policy"]
