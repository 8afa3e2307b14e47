"""What the store means. Nothing here imports a command."""
