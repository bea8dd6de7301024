"""Optimisers and recipes."""

from meleye.training.schedule import cosine_adam

__all__ = ["cosine_adam"]
