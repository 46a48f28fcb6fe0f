"""Environments that make and replay episodes."""
