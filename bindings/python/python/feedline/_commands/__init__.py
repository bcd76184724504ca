"""The commands of `python -m feedline` that are written in Python."""
