"""The private functions that rules call. `python -m dsi.jobs --help` says how."""
