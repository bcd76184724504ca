//! Further columns beside a label, and boxes to crop to.

use feedline::{BoxFormat, Dataset, DiskCache, FieldType, Manifest, Sample};
use image::{Rgb, RgbImage};
use tempfile::TempDir;

use super::photos;
use crate::common::{all, assert_refused, assert_says, outcome, write};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_field_has_the_first_type_that_fits_its_column,
        fields_that_cannot_be_read_are_refused,
        each_box_of_a_file_is_a_sample_in_every_format,
        a_disk_cache_sees_a_corrected_box,
        a_box_without_pixels_is_a_bad_sample,
        boxes_that_cannot_be_read_are_refused,
    );
}

fn open(root: &TempDir, list: &str) -> Manifest {
    let list = write(root.path().join("list.csv"), list);
    Manifest::open(list, root.path().join("pets"), "id").unwrap()
}

fn a_field_has_the_first_type_that_fits_its_column() {
    let root = photos();
    let list = "id,kind,age,weight,vet,note\na_1,y,3,,007,old\nc_3,x,-4,2.5,12,9\n";
    let manifest = open(&root, list);
    let with_fields = manifest.with_fields(&["age", "weight", "vet", "note"]);
    let samples = all(&with_fields.unwrap().labelled("kind").unwrap());
    let (class, first) = samples[0].label();
    assert_eq!(*class, 1);
    assert_eq!(first.integers("age").unwrap(), [3]);
    assert!(first.floats("weight").unwrap()[0].is_nan());
    assert_eq!(first.text("vet").unwrap(), "007");
    let (class, second) = samples[1].label();
    assert_eq!(*class, 0);
    assert_eq!(second.floats("weight").unwrap(), [2.5]);
    assert_eq!(second.text("note").unwrap(), "9");

    let typed = manifest.with_typed_fields(&[("vet", FieldType::Integer)]);
    let first = typed.unwrap().unlabelled().get(0).unwrap();
    assert_eq!(first.label().1.integers("vet").unwrap(), [7]);
}

fn fields_that_cannot_be_read_are_refused() {
    let root = photos();
    let manifest = open(&root, "id,age,tag\na_1,3,x\nc_3,old,x\na_1,3,y\n");
    assert_refused(manifest.with_fields(&["size"]), &["size"]);
    assert_refused(manifest.with_fields(&["age", "age"]), &["twice"]);
    assert_refused(manifest.with_fields(&["tag"]), &["a_1.png", "keep one row"]);
    assert_refused(
        manifest.with_typed_fields(&[("age", FieldType::Integer)]),
        &["line 3", "\"old\", which is no integer"],
    );
}

/// A folder with `map.png`, whose red and green are each pixel's column and row, from 1.
fn with_a_map() -> TempDir {
    let root = photos();
    let map = RgbImage::from_fn(20, 10, |x, y| Rgb([x as u8 + 1, y as u8 + 1, 0]));
    map.save(root.path().join("pets/map.png")).unwrap();
    root
}

fn cropped(root: &TempDir, rows: &str, format: BoxFormat) -> feedline::Result<Manifest> {
    open(root, &format!("id,a,b,c,d\n{rows}")).cropped(&["a", "b", "c", "d"], format)
}

/// Each image's width and height, and the red and green of its first pixel.
fn corners(samples: &Dataset<Sample<()>>) -> Vec<[usize; 4]> {
    let corner = |sample: &Sample<()>| {
        let image = sample.image().unwrap();
        let first = image.as_u8().unwrap();
        [
            image.width(),
            image.height(),
            first[0].into(),
            first[1].into(),
        ]
    };
    all(&samples.decode()).iter().map(corner).collect()
}

fn each_box_of_a_file_is_a_sample_in_every_format() {
    let root = with_a_map();
    for (format, inside, past_the_edge) in [
        (BoxFormat::Xyxy, "4,2,10,6", "-2,0,6,12"),
        (BoxFormat::Xywh, "4,2,6,4", "-2,0,8,12"),
        (BoxFormat::Cxcywh, "7,4,6,4", "2,6,8,12"),
    ] {
        let rows = format!("map,{inside}\nmap,{past_the_edge}\nmap,,,,\nmap,{inside}\n");
        let samples = cropped(&root, &rows, format).unwrap().unlabelled();
        // A cache that took the boxes for one sample would give all the same pixels.
        let cached = samples.cache();
        for _ in 0..2 {
            let expected = [[6, 4, 5, 3], [8, 12, 0, 0], [20, 10, 1, 1]];
            assert_eq!(corners(&cached), expected);
        }
        // The boxes of one file stay together, which leaves one side with nothing.
        assert_refused(samples.split(0.5, 1), &["none of the 3"]);
    }
}

fn a_disk_cache_sees_a_corrected_box() {
    let root = with_a_map();
    let cache = DiskCache::new(root.path().join("cache"), "");
    for left in [4, 4, 7] {
        let manifest = cropped(&root, &format!("map,{left},2,6,4\n"), BoxFormat::Xywh);
        let cached = manifest.unwrap().unlabelled().cache_on_disk(&cache);
        assert_eq!(corners(&cached), [[6, 4, left + 1, 3]]);
    }
}

fn a_box_without_pixels_is_a_bad_sample() {
    let root = with_a_map();
    let rows = "map,30,0,40,5\nmap,8,2,4,6\nmap,0,0,1e12,1e12\nmap,1,1,3,3\n";
    let manifest = cropped(&root, rows, BoxFormat::Xyxy).unwrap();
    let (good, errors) = outcome(&manifest.unlabelled().decode());
    assert_eq!((good, errors.len()), (1, 3));
    assert_says(&errors[0], &["map.png", "outside the image"]);
    assert_says(&errors[1], &["map.png", "(8, 2, 4, 6)"]);
    assert_says(&errors[2], &["map.png", "from 1 to"]);
}

fn boxes_that_cannot_be_read_are_refused() {
    let root = with_a_map();
    let of = |rows| cropped(&root, rows, BoxFormat::Xyxy);
    assert_refused(of("map,0.1,0.2,0.9,1\n"), &["fractions"]);
    assert_refused(of("map,1,2,,9\n"), &["line 2", "blank"]);
    assert_refused(of("map,1,2,wide,9\n"), &["line 2", "wide"]);
    let three = open(&root, "id,a,b,c\nmap,1,2,3\n").cropped(&["a", "b", "c"], BoxFormat::Xyxy);
    assert_refused(three, &["3 numbers"]);
}
