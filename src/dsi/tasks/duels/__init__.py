"""The two MuJoCo games of Bansal et al. (2018), with their published policies."""
