"""What the workflow builds: its configuration, runs, tables and figures. It imports no torch."""
