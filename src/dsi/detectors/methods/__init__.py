"""One module for each method, named as the method with `_` for `-`. It defines DETECTOR."""
