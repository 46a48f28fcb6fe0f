"""Policies and their trainers."""
