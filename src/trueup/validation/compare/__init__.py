"""`trueup.compare`: runs, decision columns and judges."""
