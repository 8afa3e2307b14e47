"""`trueup.probe`: a judge's consistency and biases."""
