"""The stages that turn files into batches of augmented images."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from feedline import _native
from feedline._arguments import PathLike, expect
from feedline._augment import Augment
from feedline._batch import Batch, CudaBatch
from feedline._dataset.base import DatasetBase, T_co
from feedline._device import Device
from feedline._native import Sample
from feedline._replay import replayable

if TYPE_CHECKING:
    from feedline._dataset import Dataset


def native_device(device: Device) -> _native.Device:
    advice = "the device must be a feedline.Device, such as Device.cpu()"
    return expect(device, Device, advice)._native


def _json_of(recipe: Augment) -> str:
    return expect(recipe, Augment, "the recipe must be a feedline.Augment").to_json()


class ImageStages(DatasetBase[T_co]):
    @replayable
    def decode(
        self,
        *,
        grayscale: bool = False,
        sixteen_bits: bool = False,
        ignore_orientation: bool = False,
        reduced_scale: bool = False,
        lenient: bool = False,
        background: Sequence[int] | None = None,
        bands: Sequence[int] | None = None,
        value_range: Sequence[float] | None = None,
        calls: int | None = None,
        pixel_limit: int | None = None,
        index_folder: PathLike | None = None,
        indexes_in_memory: bool = False,
        place: Literal["auto", "cpu", "gpu"] = "auto",
    ) -> "Dataset[Sample]":
        """Reads and decodes images in parallel, by default to upright 8-bit RGB.

        `lenient` loads damaged JPEGs as libjpeg does, and `damaged_samples` lists them.
        `background` is the red, green and blue, from 0 to 255, to lay transparent
        images over; without it, alpha is dropped. `bands` picks one or three of a
        file's bands, counted from 0. `value_range` is the values of black and white in
        images that are signed or have more than 8 bits, and values past it are clipped.

        JPEGs are indexed when they are first seen, which makes later epochs faster.
        Ranks and later runs share the indexes in the user's cache folder, which
        `FEEDLINE_CACHE_DIR` moves. `index_folder` keeps them in a folder that has no
        bound, and `indexes_in_memory` in the memory budget alone.

        When `augment_on` runs on a GPU, `place` says which side decodes indexed JPEGs.
        The pixels are the same.
        """
        options = _native.DecodeOptions(
            grayscale=grayscale,
            sixteen_bits=sixteen_bits,
            ignore_orientation=ignore_orientation,
            reduced_scale=reduced_scale,
            lenient=lenient,
            background=background,
            bands=bands,
            value_range=value_range,
            calls=calls,
            pixel_limit=pixel_limit,
            index_folder=index_folder,
            indexes_in_memory=indexes_in_memory,
            place=place,
        )
        return self._then(self._native.decode, options)

    @replayable
    def label(
        self: "ImageStages[Sample]", field: str, classes: Sequence[str] | None = None
    ) -> "Dataset[Sample]":
        """Takes each record's label from one of its fields.

        The field holds a class index, or the name of one of `classes`. Given `classes`,
        an index goes through the names that Parquet or TFDS shards have for it.
        """
        return self._then(self._native.label, field, classes)

    @replayable
    def augment(self, recipe: Augment) -> "Dataset[Sample]":
        """Runs a recipe on each sample by itself, on the CPU.

        Use it for a resize before a cache, say.
        """
        return self._then(self._native.augment, _json_of(recipe))

    @replayable
    def augment_on(self, device: Device, recipe: Augment) -> "Dataset[Batch]":
        """Runs a recipe on each list of samples, and makes one array of it."""
        stage = self._native.augment_on
        return self._then(stage, native_device(device), _json_of(recipe))

    @replayable
    def augment_views_on(
        self, device: Device, recipes: Sequence[Augment]
    ) -> "Dataset[list[Batch]]":
        """As `augment_on`, with a batch for each recipe.

        A sample is decoded once, and each view has its own draws.
        """
        if not isinstance(recipes, Sequence):
            raise TypeError(
                "the recipes must be a list of feedline.Augment, one for each view"
            )
        texts = [_json_of(recipe) for recipe in recipes]
        return self._then(self._native.augment_views_on, native_device(device), texts)

    @replayable
    def collate(self) -> "Dataset[Batch]":
        """Stacks each list's images, which must have one size, as float32 in NCHW."""
        return self._then(self._native.collate)

    @overload
    def to_cuda(
        self: "ImageStages[Batch]", index: int | None = None
    ) -> "Dataset[CudaBatch]": ...

    @overload
    def to_cuda(
        self: "ImageStages[list[Batch]]", index: int | None = None
    ) -> "Dataset[list[CudaBatch]]": ...

    @replayable
    def to_cuda(self, index: int | None = None) -> "Dataset[Any]":
        """Puts each batch on CUDA's device `index`, by default this rank's.

        It follows `augment_on`, and works a batch ahead of the loop. After
        `augment_views_on` it gives a list of `CudaBatch`es.
        """
        return self._then(self._native.to_cuda, index)
