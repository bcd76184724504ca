"""The workloads through tf.data, with parallel maps and a prefetch on AUTOTUNE, as its
guide advises."""

from typing import Any

import tensorflow as tf

from timing import BATCH, MEAN, SIZE, STD, print_rate, workload_and_files


def read(path: Any) -> Any:
    return tf.io.decode_image(
        tf.io.read_file(path), channels=3, expand_animations=False
    )


def jitter(image: Any) -> Any:
    flipped = tf.image.random_flip_up_down(tf.image.random_flip_left_right(image))
    saturated = tf.image.random_saturation(
        tf.image.random_brightness(flipped, 0.1), 0.75, 1.5
    )
    return tf.image.random_contrast(tf.image.random_hue(saturated, 0.15), 0.75, 1.5)


def read_crop(path: Any) -> Any:
    file = tf.io.read_file(path)
    corner, size, _ = tf.image.sample_distorted_bounding_box(
        tf.io.extract_jpeg_shape(file),
        bounding_boxes=tf.zeros([1, 0, 4]),
        min_object_covered=0.0,
        aspect_ratio_range=(3 / 4, 4 / 3),
        area_range=(0.08, 1.0),
        use_image_if_no_bounding_boxes=True,
    )
    crop = tf.io.decode_and_crop_jpeg(
        file, tf.concat([corner[:2], size[:2]], 0), channels=3
    )
    return (
        tf.image.random_flip_left_right(tf.image.resize(crop, SIZE, antialias=True))
        / 255
        - MEAN
    ) / STD


def main() -> None:
    workload, files = workload_and_files()
    paths, auto = tf.data.Dataset.from_tensor_slices(files), tf.data.AUTOTUNE
    match workload:
        case "guide":
            images = paths.map(
                lambda path: tf.image.resize(jitter(read(path)), SIZE) / 255, auto
            )
        case "imagenet":
            images = paths.map(read_crop, auto)
        case "cached":
            small = paths.map(
                lambda path: tf.cast(
                    tf.round(tf.image.resize(read(path), SIZE)), tf.uint8
                ),
                auto,
            )
            images = small.cache().map(
                lambda image: jitter(tf.cast(image, tf.float32) / 255), auto
            )
    batches = images.batch(BATCH).prefetch(auto)
    print_rate(lambda: sum(map(len, batches)))


if __name__ == "__main__":
    main()
