"""Detectors behind one `fit` / `score` interface. They see observations and outcomes only."""
