"""The yardstick: every detector and blind baseline on every task."""
