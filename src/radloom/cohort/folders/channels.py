"""Files that hold several sequences: a 4-D NIfTI of the Decathlon, or slices with one in each colour."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path

import numpy as np

from radloom.cohort.folders.layouts import channel_names
from radloom.cohort.scans.images import read_scan
from radloom.errors import InputError

_MAX_CHANNELS = 8  # more are the frames of a series in time
_SAMPLE = 5


def channels_of(paths: Sequence[Path]) -> dict[str, int]:
    """By name, the channels of one image column. None if most of its files can be read without naming one."""
    sample = paths[:: ceil(len(paths) / _SAMPLE)]
    refused = [path for path in sample if _varies(path, None) is None]
    if len(refused) <= len(sample) / 2:
        return {}
    channels = []
    for channel in range(_MAX_CHANNELS + 1):
        varies = _varies(refused[0], channel)
        if varies is None:
            break
        if varies:  # a picture's alpha does not
            channels.append(channel)
    else:
        return {}
    described = channel_names(refused[0])
    names = [described.get(channel) or f"channel{channel}" for channel in channels]
    if len(set(names)) < len(names):
        names = [f"channel{channel}" for channel in channels]
    return dict(zip(names, channels, strict=True))


def _varies(path: Path, channel: int | None) -> bool | None:
    """None if it cannot be read."""
    try:
        return bool(np.ptp(read_scan(path, channel=channel).volume.array))
    except InputError:
        return None
