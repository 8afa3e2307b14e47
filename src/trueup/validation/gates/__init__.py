"""Figures against their thresholds."""
