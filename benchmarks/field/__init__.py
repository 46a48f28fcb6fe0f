"""The default detector on episodes with a known cause. docs/results.md has the results."""
