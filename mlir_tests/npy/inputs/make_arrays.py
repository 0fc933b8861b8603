"""Writes .npy and .npz files, sound and damaged, into the current folder."""

import struct
import zipfile
from pathlib import Path


def npy(
    descr: object, shape: object, data: bytes, fortran: bool = False, version: int = 1
) -> bytes:
    return with_header(
        repr({"descr": descr, "fortran_order": fortran, "shape": shape}), data, version
    )


def with_header(header: str, data: bytes, version: int = 1) -> bytes:
    length = struct.pack("<H" if version == 1 else "<I", len(header) + 1)
    return b"\x93NUMPY" + bytes([version, 0]) + length + header.encode() + b"\n" + data


def floats(*values: float) -> bytes:
    return struct.pack(f"<{len(values)}f", *values)


def npz(name: str, method: int, **arrays: bytes) -> bytes:
    with zipfile.ZipFile(name, "w", method) as archive:
        for key, array in arrays.items():
            archive.writestr(key + ".npy", array)
    return Path(name).read_bytes()


def with_size(archive: bytes, size: int) -> bytes:
    """Changes what the directory says that the first array unpacks to."""
    field = archive.index(b"PK\1\2") + 24
    return archive[:field] + struct.pack("<I", size) + archive[field + 4 :]


MATRIX = npy("<f4", (2, 3), floats(1, 2, 3, 4, 5, 6))
COUNT = npy("<i8", (), struct.pack("<q", 2**53 + 1))
STORED = npz("stored.npz", zipfile.ZIP_STORED, x=MATRIX, count=COUNT)
DEFLATED = npz("deflated.npz", zipfile.ZIP_DEFLATED, count=COUNT, x=MATRIX)
# The numbers hardly compress, so the archive is large enough to hold a gibibyte of zeros.
NOISE = b"".join(struct.pack("<I", i * 2654435761 % 2**32) for i in range(500_000))

FILES = {
    "matrix.npy": MATRIX,
    "count.npy": COUNT,
    "version2.npy": npy("<f4", (2, 3), floats(1, 2, 3, 4, 5, 6), version=2),
    "version3.npy": npy(">f4", (2, 3), struct.pack(">6f", 1, 4, 2, 5, 3, 6), True, version=3),
    "python2.npy": with_header(
        '{"shape":(2L,3L),"fortran_order":False,"descr":"=f4"}', floats(1, 2, 3, 4, 5, 6)
    ),
    "cube.npy": npy("|u1", (2, 3, 2), bytes([0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11]), True),
    "bool.npy": npy("|b1", (3,), bytes([0, 1, 7])),
    "half.npy": npy(">f2", (2,), struct.pack(">2e", 1.5, -0.25)),
    "complex.npy": npy(">c8", (1,), struct.pack(">2f", 1, -2)),
    "empty.npy": npy("<f4", (0, 3), b"", True),
    "thirds.npy": npy("<f4", (1,), floats(1 / 3)),
    "long.npy": npy("<f4", (22, 3), floats(float("nan"), *range(65))),
    "object.npy": npy("|O", (1,), b"pickle"),
    "string.npy": npy("<U1", (1,), b"a\0\0\0"),
    "record.npy": npy([("a", "<f4")], (1,), floats(1)),
    "quad.npy": npy("<f16", (1,), bytes(16)),
    "short.npy": MATRIX[:-1],
    "headless.npy": MATRIX[:20],
    "trailing.npy": MATRIX + b"\0",
    "huge.npy": npy("<f4", (2**31, 2**31), b""),
    "overflow.npy": npy("<f4", (2**40, 2**40), b""),
    "negative.npy": npy("<f4", (-1,), b""),
    "deep.npy": npy("|u1", (1,) * 17, b"\0"),
    "shapeless.npy": with_header("{'descr': '<f4', 'fortran_order': False}", floats(1)),
    "version4.npy": npy("<f4", (), floats(1), version=4),
    "cut.npz": STORED[:-30],
    "flipped.npz": STORED.replace(floats(5, 6), floats(6, 5)),
    "understated.npz": with_size(DEFLATED, 20),
    "bomb.npz": with_size(npz("bomb.npz", zipfile.ZIP_DEFLATED, x=NOISE), 2**30 + 1),
}
for path, contents in FILES.items():
    Path(path).write_bytes(contents)

npz("single.npz", zipfile.ZIP_DEFLATED, arr_0=MATRIX)
npz("bzip2.npz", zipfile.ZIP_BZIP2, x=MATRIX)
# With no limit, every size and offset is written in its 64-bit form.
vars(zipfile)["ZIP64_LIMIT"] = 0
npz("zip64.npz", zipfile.ZIP_DEFLATED, x=MATRIX, count=COUNT)
