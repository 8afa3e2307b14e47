"""Moved to judges.py. This goes when its last caller has moved."""

from trueup.study.state.judges import vote as vote
