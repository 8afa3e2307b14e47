"""`trueup.validate` and its results."""
