"""Tests marked moments in a simulator, by replaying episodes with their actions changed."""
