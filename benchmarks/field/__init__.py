"""The default detector on episodes with a known cause. docs/forecast.md has the results."""
