"""Folding the messages that cross a wire into each session's state.

Live use, `feed`, `replay` and journals all run this code, so they cannot disagree.
"""
