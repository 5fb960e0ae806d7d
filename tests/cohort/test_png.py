"""radloom's own reader of grey PNG files, against ITK."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from radloom.cohort.scans.png import grey_pixels
from radloom.cohort.scans.rasters import read_raster
from radloom.errors import InputError


def write_png(folder: Path, bits: int, filters: list[int], width: int = 37) -> Path:
    """Any bytes are valid under any filter. Few values make ties, which Paeth's filter must break in its order."""
    rows = np.random.default_rng(0).choice(np.uint8([0, 1, 2, 128, 254, 255]), (len(filters), 1 + width * bits // 8))
    rows[:, 0] = filters
    packed = zlib.compress(rows.tobytes())
    header = struct.pack(">IIB4x", width, len(filters), bits)
    chunks = [b"IHDR" + header, b"tEXtTitle\0slice", b"IDAT" + packed[:20], b"IDAT" + packed[20:], b"IEND"]
    framed = ((len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks)
    (path := folder / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    return path


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("first", range(5))
def test_every_filter_gives_the_pixels_of_itk(tmp_path, bits, first):
    path = write_png(tmp_path, bits, [first, *[0, 1, 2, 3, 4, 4, 4, 3, 1, 4, 2] * 3])
    np.testing.assert_array_equal(grey_pixels(path), sitk.GetArrayFromImage(sitk.ReadImage(path)), strict=True)


@pytest.mark.parametrize("damage", ["cut", "width", "pixels", "filter"])
def test_a_damaged_file_is_an_error(tmp_path, damage):
    path = write_png(tmp_path, 8, [1, 5 if damage == "filter" else 4, 2] * 9)
    content = bytearray(path.read_bytes())
    if damage in ("width", "pixels"):
        content[19 if damage == "width" else -60] ^= 1
    path.write_bytes(content[:-60] if damage == "cut" else content)
    with pytest.raises(InputError, match="cut short, damaged"):
        read_raster(path)


@pytest.mark.parametrize("mode", ["1", "LA", "P", "RGB"])
def test_other_kinds_are_left_to_itk(tmp_path, mode):
    Image.new(mode, (8, 8)).save(tmp_path / "a.png")
    assert grey_pixels(tmp_path / "a.png") is None
