"""How and where the agent fails, and what got worse."""
