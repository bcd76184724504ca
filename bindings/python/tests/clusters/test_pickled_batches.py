"""Batches pickle whole, and with protocol 5 without a copy of their images."""

import pickle

import numpy as np
import pytest
from conftest import REPOSITORY
from traces import contents, training

import feedline
from feedline import Augment, Dataset, Device, ImageArray, Shards

pytestmark = pytest.mark.filterwarnings("ignore::feedline.DataWarning")

CPU = Device.cpu()


@pytest.fixture
def batch(textures):
    return next(it for it in training(textures) if "replaced" in it.marks)


def out_of_band(value):
    buffers = []
    return pickle.dumps(value, 5, buffer_callback=buffers.append), buffers


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_a_copy_has_all_that_the_batch_has(batch, protocol):
    copy = pickle.loads(pickle.dumps(batch, protocol))
    assert contents(copy) == contents(batch)
    assert contents(pickle.loads(pickle.dumps(copy, protocol))) == contents(batch)
    np.testing.assert_array_equal(copy.soft_targets(3), batch.soft_targets(3))
    # The preview undoes the normalization, and shows the classes' names.
    assert copy._repr_png_() == batch._repr_png_()
    copy.images[:] = 0
    assert batch.images.any()


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
@pytest.mark.parametrize("dtype", ["u8", "f16", "bf16", "f32"])
def test_the_images_are_copied_on_neither_side(noise, dtype, layout):
    recipe = Augment().dtype(dtype).layout(layout)
    (batch,) = ImageArray(noise).unlabelled().batch(10).augment_on(CPU, recipe)
    pickled, (buffer,) = out_of_band(batch)
    assert len(pickled) < noise.nbytes / 4
    assert np.shares_memory(np.asarray(buffer), batch.images)

    received = bytearray(buffer.raw())
    copy = pickle.loads(pickled, buffers=[received])
    assert np.shares_memory(np.frombuffer(received, np.uint8), copy.images)
    del received
    assert contents(copy) == contents(batch)


def test_a_buffer_that_is_read_only_or_not_aligned_is_copied(batch):
    pickled, (buffer,) = out_of_band(batch)
    shifted = memoryview(bytearray(b"?" + buffer.raw()))[1:]
    for received in [bytes(buffer.raw()), shifted]:
        copy = pickle.loads(pickled, buffers=[received])
        assert contents(copy) == contents(batch)
        assert copy.images.flags.writeable
        assert copy.images.flags.aligned


def test_labels_of_every_kind(noise, records):
    labels = [None, 3, "three", {"label": 1, "age": 2.5}]
    pairs = Dataset.from_source(list(zip(noise, labels, strict=False)))
    (batch,) = pairs.batch(4).collate()
    assert pickle.loads(pickle.dumps(batch)).labels == labels

    samples = Shards.webdataset(records / "webdataset.tar").stream().decode()
    (batch,) = samples.batch(7).collate()
    copy = pickle.loads(pickle.dumps(batch))
    assert [fields.integers("cls") for fields in copy.labels] == [
        [number % 3] for number in range(7)
    ]


def test_what_the_user_has_changed_is_kept(batch):
    batch.images[0] = 7
    batch.unmixed_labels[1] = 99
    copy = pickle.loads(pickle.dumps(batch))
    assert (copy.images[0] == 7).all()
    assert copy.unmixed_labels[1] == 99
    for images in [batch.images[::-1] + 1, batch.images[:, 0]]:
        batch.images = images
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(batch)).images, images)


def test_parts_that_do_not_fit_are_an_error(batch):
    restore, (packed, labels, images), _ = batch.__reduce__()
    for parts in [(packed[:-9], labels, images), (packed, labels, images[1:])]:
        with pytest.raises(feedline.DataError, match="damaged"):
            restore(*parts)
    with pytest.raises(feedline.InvalidError, match="upgrade feedline"):
        restore(b"\2" + packed[1:], labels, images)


def test_a_stored_batch_opens():
    stored = REPOSITORY / "tests" / "stored" / "v1" / "python" / "batch.pickle"
    batch, expected = pickle.loads(stored.read_bytes())
    assert contents(batch) == expected
