"""Asynchronous advantage actor-critic, in the style of baby-a3c."""
