from feedline._dataset import batching_of, samples_of_all_ranks

__all__ = ["batching_of", "samples_of_all_ranks"]
