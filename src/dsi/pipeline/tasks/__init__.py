"""The tasks. Each module or package here, but for `base` and `registry`, has a `TASK`."""
