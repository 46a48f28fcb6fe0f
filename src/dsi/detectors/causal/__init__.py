"""The settings of `dsi-causal`, which the workflow reads without importing torch."""
