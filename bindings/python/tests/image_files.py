"""Image files for the tests of decoding: Pillow's, and TIFFs that it reads and cannot write."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

import feedline


def picture(height=37, width=45, bands=3, seed=0):
    """Smooth, with a little noise, and different in every band."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width]
    waves = [
        127 + 110 * np.sin(x * rng.uniform(0.02, 0.1) + y * rng.uniform(0.02, 0.1) + band) for band in range(bands)
    ]
    return np.clip(np.stack(waves, -1) + rng.normal(0, 4, (height, width, bands)), 0, 255).astype(np.uint8)


def encoded(image, kind, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def decoded(file, **options):
    return feedline.Dataset.from_source([file]).decode(**options)[0].image


def by_pillow(file):
    return np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))


def distance(ours, theirs):
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(int) - theirs).max()


def tiff_of(pixels, photometric, *, order="<", bits=None, planar=False, tile=None, rows=None, deflate=0, tags=None):
    """Of an H x W x C array. `deflate` is the predictor's code, or 0 for no compression."""
    height, width, bands = pixels.shape
    down, across = tile or (rows or height, width)
    if tile:
        pixels = np.pad(pixels, [(0, -height % down), (0, -width % across), (0, 0)])
    chunks = [
        chunk_of(plane[top : top + down, left : left + across], order, bits, deflate)
        for plane in (np.split(pixels, bands, -1) if planar else [pixels])
        for top in range(0, height, down)
        for left in range(0, width, across)
    ]
    described = {256: [width], 257: [height], 258: [bits or 8 * pixels.itemsize] * bands, 262: [photometric]}
    described |= {277: [bands], 284: [1 + planar], 339: [{"u": 1, "i": 2, "f": 3}[pixels.dtype.kind]] * bands}
    described |= {322: [across], 323: [down]} if tile else {278: [down]}
    described |= {259: [8], 317: [deflate]} if deflate else {259: [1]}
    return container_of(chunks, described | (tags or {}), order)


def chunk_of(pixels, order, bits, deflate):
    bands, rows = pixels.shape[-1], pixels.reshape(len(pixels), -1)
    if deflate == 3:
        rows = rows.astype(rows.dtype.newbyteorder(">"))[..., None].view(np.uint8).swapaxes(1, 2).reshape(len(rows), -1)
    if deflate > 1:
        rows = np.concatenate([rows[:, :bands], rows[:, bands:] - rows[:, :-bands]], 1)
    if bits:
        rows = np.packbits((rows[..., None] >> np.arange(bits)[::-1] & 1).reshape(len(rows), -1), 1)
    data = rows.astype(rows.dtype.newbyteorder(order)).tobytes()
    return zlib.compress(data) if deflate else data


def container_of(chunks, tags, order="<"):
    offsets, counts = (324, 325) if 322 in tags else (273, 279)
    lengths = [len(chunk) for chunk in chunks]
    tags = {offsets: [8 + sum(lengths[:at]) for at in range(len(chunks))], counts: lengths} | tags
    body, entries = b"".join(chunks), b""
    for tag, values in sorted(tags.items()):
        kind, code = (5, "I") if tag in (529, 532) else (4, "I") if tag in (offsets, counts, 513, 514) else (3, "H")
        data = struct.pack(f"{order}{len(values)}{code}", *values)
        if len(data) > 4:
            data, body = struct.pack(f"{order}I", 8 + len(body)), body + data
        entries += struct.pack(f"{order}HHI4s", tag, kind, len(values) // (2 if kind == 5 else 1), data)
    header = struct.pack(f"{order}2sHI", b"II" if order == "<" else b"MM", 42, 8 + len(body))
    return header + body + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)
