"""The parts of the paper's Deep State Identifier: networks, losses and settings."""
