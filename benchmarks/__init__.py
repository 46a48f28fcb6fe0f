"""Speed and memory, each beside its baseline. Run `python -m benchmarks` from the checkout."""
