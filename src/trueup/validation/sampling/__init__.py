"""`trueup.sample`: choosing the items to label."""
