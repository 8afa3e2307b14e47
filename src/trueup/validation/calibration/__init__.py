"""`trueup.calibration` and `trueup.calibrate`."""
