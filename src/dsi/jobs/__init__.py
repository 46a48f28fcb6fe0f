"""The private commands that rules call: `python -m dsi.jobs MODULE --help`.

Each module has a `main` whose arguments are the command's options.
"""
