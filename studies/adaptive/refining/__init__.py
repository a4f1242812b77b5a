"""Finding where the winner between two methods changes."""
