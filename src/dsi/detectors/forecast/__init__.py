"""The parts of the default detector. docs/forecast.md explains its design."""
