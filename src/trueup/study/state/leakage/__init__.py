"""Labels that a judge's author saw: here, in another clone, or before they were removed."""
