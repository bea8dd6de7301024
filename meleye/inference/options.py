"""Checks of the options that both detectors take."""

from meleye.core.errors import InputError


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"threshold is {threshold}. Give a score from 0 to 1.")


def check_channel_order(channel_order: str) -> None:
    if channel_order not in ("rgb", "bgr"):
        raise InputError(f"channel_order is {channel_order!r}. Give 'rgb', or 'bgr' for OpenCV's arrays.")
