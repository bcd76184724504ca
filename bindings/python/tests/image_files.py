"""Image files for the tests of decoding.

Pillow writes most. The TIFFs that it reads and cannot write are put together here.
"""

import io
import struct
import zlib

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

import feedline

# Pillow's names for TIFF's lossless compressions.
LOSSLESS = ["raw", "packbits", "tiff_lzw", "tiff_adobe_deflate", "lzma", "zstd"]

# These numbers are those of the TIFF standard.
HEADER_BYTES = 8
UNCOMPRESSED = 1
DEFLATE = 8
INTEGER_PREDICTOR = 2
FLOAT_PREDICTOR = 3
SAMPLE_FORMATS = {"u": 1, "i": 2, "f": 3}
SHORT = 3
LONG = 4
RATIONAL = 5
FIELD_TYPES = {
    Tag.StripOffsets: LONG,
    Tag.StripByteCounts: LONG,
    Tag.TileOffsets: LONG,
    Tag.TileByteCounts: LONG,
    Tag.JpegIFOffset: LONG,
    Tag.JpegIFByteCount: LONG,
    Tag.YCbCrCoefficients: RATIONAL,
    Tag.ReferenceBlackWhite: RATIONAL,
}


def picture(height=37, width=45, bands=3, seed=0):
    """Returns smooth waves with a little noise, which differ in every band."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width]
    waves = []
    for band in range(bands):
        phase = x * rng.uniform(0.02, 0.1) + y * rng.uniform(0.02, 0.1) + band
        waves.append(127 + 110 * np.sin(phase))
    noise = rng.normal(0, 4, (height, width, bands))
    return np.clip(np.stack(waves, -1) + noise, 0, 255).astype(np.uint8)


def in_mode(mode):
    """Returns `picture` as a Pillow image of this mode."""
    image = Image.fromarray(picture(bands=4))
    if mode == "CMYK":
        return Image.frombytes(mode, image.size, image.tobytes())
    return (image if mode in ("LA", "RGBA") else image.convert("RGB")).convert(mode)


def encoded(image, kind, **options):
    """Returns the file that Pillow writes of an array or of one of its images."""
    if isinstance(image, np.ndarray):
        image = Image.fromarray(image)
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def decoded(file, **options):
    return feedline.Dataset.from_source([file]).decode(**options)[0].image


def by_pillow(file):
    return np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))


def distance(ours, theirs):
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(int) - theirs).max()


def tiff_of(
    pixels,
    photometric,
    *,
    order="<",
    bits=None,
    planar=False,
    tile=None,
    rows=None,
    deflate=0,
    tags=None,
):
    """Returns a TIFF of an H×W×C array.

    `deflate` is the predictor's code, or 0 for no compression. `tags` are added to the
    usual ones, or replace them.
    """
    height, width, bands = pixels.shape
    down, across = tile or (rows or height, width)
    if tile:
        pixels = np.pad(pixels, [(0, -height % down), (0, -width % across), (0, 0)])
    planes = np.split(pixels, bands, -1) if planar else [pixels]
    chunks = [
        chunk_of(plane[top : top + down, left : left + across], order, bits, deflate)
        for plane in planes
        for top in range(0, height, down)
        for left in range(0, width, across)
    ]
    usual = {
        Tag.ImageWidth: [width],
        Tag.ImageLength: [height],
        Tag.BitsPerSample: [bits or 8 * pixels.itemsize] * bands,
        Tag.Compression: [DEFLATE if deflate else UNCOMPRESSED],
        Tag.PhotometricInterpretation: [photometric],
        Tag.SamplesPerPixel: [bands],
        Tag.PlanarConfiguration: [2 if planar else 1],
        Tag.SampleFormat: [SAMPLE_FORMATS[pixels.dtype.kind]] * bands,
    }
    if tile:
        usual |= {Tag.TileWidth: [across], Tag.TileLength: [down]}
    else:
        usual[Tag.RowsPerStrip] = [down]
    if deflate:
        usual[Tag.Predictor] = [deflate]
    return container_of(chunks, usual | (tags or {}), order)


def chunk_of(pixels, order, bits, deflate):
    """Returns the bytes of one strip or tile."""
    height, _, bands = pixels.shape
    rows = pixels.reshape(height, -1)
    if deflate == FLOAT_PREDICTOR:
        # A row holds the highest byte of every value, then the next byte, and so on.
        big_endian = rows.astype(rows.dtype.newbyteorder(">"))
        rows = big_endian[..., None].view(np.uint8).swapaxes(1, 2).reshape(height, -1)
    if deflate in (INTEGER_PREDICTOR, FLOAT_PREDICTOR):
        differences = rows[:, bands:] - rows[:, :-bands]
        rows = np.concatenate([rows[:, :bands], differences], 1)
    if bits:
        digits = (rows[..., None] >> np.arange(bits)[::-1]) & 1
        rows = np.packbits(digits.reshape(height, -1), 1)
    data = rows.astype(rows.dtype.newbyteorder(order)).tobytes()
    return zlib.compress(data) if deflate else data


def container_of(chunks, tags, order="<"):
    """Returns a TIFF that has these strips or tiles, and a list of numbers a tag."""
    lengths = [len(chunk) for chunk in chunks]
    offsets = [HEADER_BYTES + sum(lengths[:at]) for at in range(len(chunks))]
    if Tag.TileWidth in tags:
        tags = {Tag.TileOffsets: offsets, Tag.TileByteCounts: lengths} | tags
    else:
        tags = {Tag.StripOffsets: offsets, Tag.StripByteCounts: lengths} | tags

    body = b"".join(chunks)
    entries = b""
    for tag, values in sorted(tags.items()):
        kind = FIELD_TYPES.get(tag, SHORT)
        code = "H" if kind == SHORT else "I"
        data = struct.pack(f"{order}{len(values)}{code}", *values)
        # Values that do not fit in their entry go in the body, and it points to them.
        if len(data) > 4:
            pointer = struct.pack(f"{order}I", HEADER_BYTES + len(body))
            body += data
            data = pointer
        count = len(values) // 2 if kind == RATIONAL else len(values)
        entries += struct.pack(f"{order}HHI4s", tag, kind, count, data)

    mark = b"II" if order == "<" else b"MM"
    header = struct.pack(f"{order}2sHI", mark, 42, HEADER_BYTES + len(body))
    return header + body + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)
