"""`trueup.plan`: how many labels a margin needs."""
