"""Tianshou's DQN, and the paper's adaptive multi-step variant of it."""
