from feedline._dataset.copies import copied, same

__all__ = ["copied", "same"]
