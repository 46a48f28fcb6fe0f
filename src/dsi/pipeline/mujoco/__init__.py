"""Table 5: the attacks on the two MuJoCo games."""
