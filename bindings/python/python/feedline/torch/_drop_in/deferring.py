"""`deferred`, which stands in for a transform."""

import contextlib
import copy
import io
from typing import Any, Unpack

from feedline import _native
from feedline._augment import Augment
from feedline._errors import InvalidError
from feedline._given import (
    DecodeKeywords,
    Decoding,
    ImageSource,
    Pixels,
    edges_of,
    is_pillow_image,
    pixels_of_pillow_image,
    source_of,
)
from feedline.torch._drop_in.generators import global_generators_kept
from feedline.torch._drop_in.placeholder import Placeholder, Reading, View

# Decoding is strict, so that Pillow itself decides what becomes of a damaged file.
_AS_PILLOW = Decoding(ignore_orientation=True)
# Albumentations is used with OpenCV's `imread`, which turns photos upright.
_AS_OPENCV = Decoding(lenient=True)
# Pillow would get these files in the end. Here it gets them in PyTorch's workers.
_LEFT_TO_PILLOW = (
    *(".tif", ".tiff", ".pbm", ".pgm", ".pnm", ".ppm"),
    *(".avif", ".heic", ".heif", ".jp2", ".jxl"),
)

# Only its identity matters, which no pickled copy has.
_current_pass = object()


def follow_changed_transforms() -> None:
    """Has each `deferred` import its transform again, when it is next called."""
    global _current_pass
    _current_pass = object()


class deferred:
    """Stands in for a transform, and leaves its work to `feedline.torch.DataLoader`.

    `transform` is a recipe, or anything that `Augment.from_transform` takes. Call this
    in `__getitem__`, and return the placeholder that it gives anywhere in the sample's
    tuples, lists and dicts. Several transforms of one file decode it once, and each has
    its own draws. A recipe cannot mix images, since the labels are yours. A
    `collate_fn` gets tensors, even where the transform gave arrays, and their sizes may
    differ.

    Files are read as the transform's own users read them: by Pillow's
    `open(path).convert("RGB")`, for Albumentations by OpenCV's `imread`, and for a
    recipe by `Dataset.decode`. The keywords of `decode` change that.

    The transform stays in the attribute `transform`. A change to it is followed from
    the next epoch on.
    """

    # Setting one of the transform's attributes here is an error, and is not ignored.
    __slots__ = (
        *("transform", "_keywords", "_reading_of_data_set", "_imported_in", "_recipe"),
        *("_view", "_takes_keywords", "_reading", "_readings_of_pixels"),
    )

    def __init__(self, transform: Any, **decoding: Unpack[DecodeKeywords]) -> None:
        if transform is None or isinstance(transform, deferred):
            raise InvalidError(f"deferred: {transform} is not a transform to defer")
        self.transform = transform
        self._keywords = decoding
        self._reading_of_data_set: Reading | None = None
        self._import_transform()
        # This reports a wrong keyword here, and not at the first batch.
        self._reading.decoding.to_native()

    def __call__(self, image: Any, *, box: Any = None, **others: Any) -> Any:
        """Returns the placeholder for what the transform makes of `image`.

        That is a path, a file's bytes, a Pillow image or an array. `box` is the left,
        top, right and bottom to crop it to first, as by Pillow's `crop`. For
        Albumentations, the placeholder is the "image" of a dict.

        An array is H×W, H×W×1 or H×W×3, of uint8 or uint16. Grey pixels stay grey, and
        Pillow's other modes become RGB. Of a baseline JPEG, only the box is decoded.
        """
        if others:
            raise InvalidError(
                f"deferred: it transforms only an image, and no {' or '.join(others)}"
            )
        if self._imported_in is not _current_pass:
            self._import_transform()
        source = self._source_of(image)
        reading = self._reading
        if isinstance(source, Pixels):
            reading = self._reading_of_pixels(source, image)
        view = self._view
        if self._takes_keywords and self._gives_plane_of(image, reading):
            view = view._replace(drops_single_channel=True)
        placeholder = Placeholder(source, edges_of(box), reading, view)
        return {"image": placeholder} if self._takes_keywords else placeholder

    def __repr__(self) -> str:
        return f"deferred({self.transform!r})"

    def _import_transform(self) -> None:
        transform = self.transform
        is_recipe = isinstance(transform, Augment)
        recipe = transform if is_recipe else Augment.from_transform(transform)
        _native.check_mixes_nothing(recipe.to_json())
        self._recipe: Augment = recipe
        is_channels_last = is_recipe and recipe._stored["layout"] == "nhwc"
        self._view = View(recipe.to_json(), is_channels_last)

        self._takes_keywords = _is_of_albumentations(transform)
        if is_recipe:
            defaults = Decoding()
        else:
            defaults = _AS_OPENCV if self._takes_keywords else _AS_PILLOW
        self._reading = self._reading_of_data_set or self._reading_like(defaults)
        self._readings_of_pixels: dict[tuple[int, bool], Reading] = {}
        self._imported_in = _current_pass

    def _gives_plane_of(self, image: Any, reading: Reading) -> bool:
        """Albumentations leaves an H×W array so, unless it ends in `ToTensorV2`."""
        is_plane = reading.decoding.grayscale and getattr(image, "ndim", 2) == 2
        return is_plane and self._recipe._stored["layout"] == "nhwc"

    def _for_files_of_pillow(self, grayscale: bool) -> "deferred":
        """The same, for the files that a data set would have opened with Pillow."""
        twin = copy.copy(self)
        twin._reading = self._reading_like(_AS_PILLOW._replace(grayscale=grayscale))
        twin._reading_of_data_set = twin._reading
        twin._readings_of_pixels = {}
        return twin

    def _reading_like(self, defaults: Decoding) -> Reading:
        decoding = defaults.with_keywords(self._keywords)
        # Pillow can stand in for these two options, and for no other.
        follows_pillow = decoding._replace(grayscale=False, reduced_scale=False)
        is_pillow_s = defaults.ignore_orientation and follows_pillow == _AS_PILLOW
        return Reading(decoding, is_pillow_s)

    def _source_of(self, image: Any) -> ImageSource:
        if not self._reading.follows_pillow:
            return source_of(image)
        if not isinstance(image, str) and _is_unread_jpeg(image):
            image.fp.seek(0)
            return bytes(image.fp.read())
        source = source_of(image)
        if isinstance(source, str) and source.lower().endswith(_LEFT_TO_PILLOW):
            # The loader tries a bad file again, and knows what to do about it.
            with contextlib.suppress(OSError):
                return read_with_pillow(source, self._reading)
        return source

    def _reading_of_pixels(self, pixels: Pixels, image: Any) -> Reading:
        """Pixels keep their depth, and stay grey if the transform leaves them so."""
        kind = (pixels.channels, pixels.has_16_bits)
        if kind in self._readings_of_pixels:
            return self._readings_of_pixels[kind]
        decoding, follows_pillow = self._reading
        if pixels.channels == 1 and not decoding.grayscale:
            decoding = decoding._replace(grayscale=not self._makes_colour_of(image))
        if pixels.has_16_bits:
            decoding = decoding._replace(sixteen_bits=True)
        reading = Reading(decoding, follows_pillow)
        self._readings_of_pixels[kind] = reading
        return reading

    def _makes_colour_of(self, grey: Any) -> bool:
        """Tries the transform, since a recipe does not show a conversion to RGB."""
        if self.transform is not self._recipe and not self._takes_keywords:
            with contextlib.suppress(Exception), global_generators_kept():
                result = self.transform(grey)
                if is_pillow_image(result):
                    return len(result.getbands()) == 3
                return bool(result.shape[0] == 3)
        return self._recipe._needs_colour


def read_with_pillow(file: str | bytes, reading: Reading) -> Pixels:
    """Reads a path or a file's bytes as torchvision's and timm's data sets do."""
    # Only those who bring a transform for Pillow's images need to have Pillow.
    from PIL import Image

    mode = "L" if reading.decoding.grayscale else "RGB"
    with Image.open(file if isinstance(file, str) else io.BytesIO(file)) as image:
        return pixels_of_pillow_image(image.convert(mode))


def _is_unread_jpeg(image: Any) -> bool:
    """Whether it is a Pillow image of a colour JPEG, as `Image.open` has left it."""
    if getattr(image, "format", None) != "JPEG" or image.mode != "RGB":
        return False
    # Loading empties `tile`, and `draft` sets `decoderconfig`.
    return bool(image.tile) and not image.decoderconfig and image.fp is not None


def _is_of_albumentations(transform: Any) -> bool:
    return any(
        kind.__module__.startswith("albumentations.")
        for kind in type(transform).__mro__
    )
