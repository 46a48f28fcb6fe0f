"""The reproduction of the paper. It uses the tool, and nothing in the tool imports it."""
