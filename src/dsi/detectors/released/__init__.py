"""Forward passes of designs that are no longer trained, so that their stored models still score.

Only `load_model` imports this folder.
"""
