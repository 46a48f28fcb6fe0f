"""From other programs' recordings to an episode file. docs/sources.md is its manual."""
