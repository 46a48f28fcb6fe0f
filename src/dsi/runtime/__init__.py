"""Devices, files, checkpoints and progress: what every long job needs."""
