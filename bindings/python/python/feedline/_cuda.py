"""Batches in a CUDA device's memory."""


class CudaBatch:
    pass
