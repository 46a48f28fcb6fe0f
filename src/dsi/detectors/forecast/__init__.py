"""The parts of the default detector. docs/methods.md explains its design."""
