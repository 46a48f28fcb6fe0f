"""Replays recorded episodes in the user's simulator, and plays them on from any step."""
