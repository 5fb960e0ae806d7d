"""Finding one scan under several ids."""

from collections.abc import Iterable, Mapping

import numpy as np
import xxhash

from radloom.volume import Volume

_VOXELS_AT_ONCE = 100_000  # they stay in the processor's cache


def fingerprint(image: Volume) -> str:
    """Of the voxels, whatever their format, type and storage order. A blank image has none."""
    values = np.atleast_1d(image.upright().array.squeeze())
    if np.ptp(values[len(values) // 2]) == 0 and values.min() == values.max():
        return ""
    found = xxhash.xxh3_128(repr(values.shape).encode())
    rows = max(len(values) * _VOXELS_AT_ONCE // values.size, 1)
    for start in range(0, len(values), rows):
        slab = values[start : start + rows].astype(np.float32, order="C")
        found.update((slab + 0 if values.dtype.kind == "f" else slab).data)  # adding 0 turns -0 into 0
    return found.hexdigest()


def groups_sharing(fingerprints: Mapping[str, Iterable[str]]) -> tuple[list[list[str]], list[list[str]]]:
    """The groups of cases that scans link, and apart from them the holders of each image that most cases share."""
    holders: dict[str, list[str]] = {}
    for case, prints in fingerprints.items():
        for each in set(prints) - {""}:
            holders.setdefault(each, []).append(case)
    group_of: dict[str, set[str]] = {}
    atlases = []
    for cases in holders.values():
        if len(cases) > max(len(fingerprints) / 2, 2):
            atlases.append(cases)
        elif len(cases) > 1:
            merged = set(cases).union(*(group_of.get(case, ()) for case in cases))
            group_of.update(dict.fromkeys(merged, merged))
    groups: dict[int, list[str]] = {}
    for case in filter(group_of.__contains__, fingerprints):
        groups.setdefault(id(group_of[case]), []).append(case)
    return list(groups.values()), atlases
