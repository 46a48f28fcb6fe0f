"""The Pong experiments."""
