"""Folders of numbered pictures that are the slices of one volume."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from PIL import Image

from radloom.cohort.folders.layouts import is_role
from radloom.cohort.folders.levels import are_patients
from radloom.cohort.scans.pictures import PICTURES

_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")
_FEWEST_SLICES = 5  # as a median; fewer are more likely several views


def slice_stacks(files: Sequence[Path], base: Path) -> dict[Path, list[Path]]:
    """The slices of each volume, under the name that it would have as one file. None unless all pictures are slices."""
    stacks: dict[Path, dict[int, Path]] = defaultdict(dict)
    pictures = [file for file in files if file.name.lower().endswith(PICTURES)]
    for file in pictures:
        if match := _NUMBERED.fullmatch(file.stem):
            name = f"{match[1].rstrip(' _-.')}{match[3]}".strip(" _-.") or "image"
            stacks[file.with_name(name + file.suffix)][int(match[2])] = file
    count = sum(map(len, stacks.values()))
    if not stacks or count < 0.9 * len(pictures):
        return {}
    owners = {path: _owner(path.relative_to(base)) for path in stacks}
    if not are_patients({owner[-1] for owner in owners.values()}, count) or len(set(owners.values())) < 2:
        return {}
    # A mask may leave slices out, and an image may not. `check` names the odd case that does.
    longest = {owners[path]: slices for path, slices in sorted(stacks.items(), key=lambda item: len(item[1]))}
    whole = [slices for slices in longest.values() if max(slices) - min(slices) + 1 == len(slices)]
    if len(whole) < 0.8 * len(longest) or median(map(len, whole)) < _FEWEST_SLICES:
        return {}
    if len(set(map(_size, whole[0].values()))) > 1:
        return {}
    if max(Counter(path.parent for path in stacks).values()) > 2:  # a folder stands for one image and its mask
        return {}
    return {path: [slices[number] for number in sorted(slices)] for path, slices in stacks.items()}


def _owner(path: Path) -> tuple[str, ...]:
    return ("", *(folder for folder in path.parent.parts if not is_role(folder)))


def _size(path: Path) -> tuple[int, int] | None:
    try:
        with Image.open(path) as picture:
            return picture.size
    except OSError:
        return None
