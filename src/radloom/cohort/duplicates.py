"""Finding one scan under several ids."""

import hashlib
from collections.abc import Iterable, Mapping

import numpy as np

from radloom.volume import Volume


def fingerprint(image: Volume) -> str:
    """Of the voxels, whatever their format, type and storage order. A blank image has none."""
    values = image.aligned_with(np.eye(image.array.ndim)).array.squeeze()
    if np.ptp(image.sample()) == 0 and values.min() == values.max():
        return ""
    found = hashlib.sha256(repr(values.shape).encode())
    for slab in np.array_split(values, values.size // 1_000_000 + 1):
        found.update(np.add(slab, 0, dtype=np.float32, order="C").data)  # adding 0 turns -0 into 0
    return found.hexdigest()[:32]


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
