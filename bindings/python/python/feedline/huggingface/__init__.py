"""Hugging Face's `Trainer`, fed by pipelines."""

from feedline._adapter import refuse_old_version
from feedline.huggingface._trainer import Trainer

__all__ = ["Trainer"]

refuse_old_version("accelerate")
refuse_old_version("transformers")
