"""Measures of scores, and the baselines that need ground truth, a simulator or the policy."""
