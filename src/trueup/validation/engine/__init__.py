"""From a table to joint bootstrap draws."""
