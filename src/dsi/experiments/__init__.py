"""What the workflow builds: its configuration, runs and exhibits. It imports no torch."""
