"""Four tasks with a known cause of failure. They enter the leaderboard as a user's tasks would."""
