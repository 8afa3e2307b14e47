"""Runs over time: their figures, rolling windows and alarms."""
