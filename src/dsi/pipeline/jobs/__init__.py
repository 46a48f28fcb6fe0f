"""The private functions that rules call. `python -m dsi.pipeline.jobs --help` says how."""
