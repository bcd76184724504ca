//! Images in an array.

use feedline::ImageArray;

use crate::common::{all, assert_refused};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain: each_row_of_an_array_is_an_image, a_wrong_shape_is_refused);
}

fn each_row_of_an_array_is_an_image() {
    let colour = ImageArray::from_u8(Vec::from_iter(0..12), &[2, 1, 2, 3]).unwrap();
    let second = all(&colour.labelled(vec![5, 8]).unwrap().decode()).remove(1);
    assert_eq!((second.name(), *second.label()), ("1", 8));
    assert_eq!(
        second.image().unwrap().as_u8().unwrap(),
        [6, 7, 8, 9, 10, 11]
    );

    let deep = ImageArray::from_u16([0, 65535, 13107, 0], &[2, 2, 1]).unwrap();
    // 13,107 is a fifth of 65,535.
    let batch = all(&deep.unlabelled().batch(2).collate()).remove(0);
    assert_eq!(
        (batch.images().shape(), batch.images().as_f32().unwrap()),
        ([2, 1, 2, 1], &[0.0, 1.0, 0.2, 0.0][..])
    );
}

fn a_wrong_shape_is_refused() {
    assert_refused(
        ImageArray::from_u8([0; 48], &[1, 3, 4, 4]),
        &["channels last", "[1, 3, 4, 4]"],
    );
    assert_refused(ImageArray::from_u8([0; 48], &[2, 4, 4, 3]), &["48 values"]);
    assert_refused(
        ImageArray::from_u8([0; 48], &[usize::MAX, 4, 4]),
        &["48 values"],
    );
    assert_refused(
        ImageArray::from_u8([0; 48], &[3, 4, 4])
            .unwrap()
            .labelled(vec![0]),
        &["1 labels for 3 images"],
    );
}
