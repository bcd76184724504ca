from feedline._batch import CudaBatch

__all__ = ["CudaBatch"]
