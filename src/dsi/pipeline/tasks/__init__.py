"""The tasks. Each module or package here, but for `base` and `field`, has a `TASK`."""
