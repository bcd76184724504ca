from feedline._batch import Views

__all__ = ["Views"]
