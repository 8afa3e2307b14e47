"""Moved to labels.py. This goes when its last caller has moved."""

from trueup.study.state.labels import deal as deal
