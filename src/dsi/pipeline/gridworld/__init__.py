"""The GridWorld experiments."""
