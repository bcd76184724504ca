//! Class folders in a zip.

use feedline::ImageFolder;

use zip::CompressionMethod;

use crate::builders::zip;
use crate::common::{
    all, assert_refused, assert_says, count_good, first_error, levels_and_labels, outcome, png,
    write,
};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_zip_gives_what_its_unpacked_folder_does,
        a_folder_inside_a_zip_can_be_named,
        a_damaged_zip_is_named,
        a_count_of_files_that_has_wrapped_loses_none,
        a_file_past_the_limit_is_a_bad_sample,
        deflate64_is_read,
        names_in_a_code_page_never_merge_classes,
    );
}

const STORED: u16 = 0;
const DEFLATE_64: u16 = 9;
const PPMD: u16 = 98;

struct RawMember<'a> {
    name: &'a [u8],
    content: &'a [u8],
    /// The content as the zip's method has compressed it.
    packed: &'a [u8],
}

impl<'a> RawMember<'a> {
    fn empty(name: &'a [u8]) -> Self {
        Self {
            name,
            content: b"",
            packed: b"",
        }
    }
}

/// Writes a zip by hand, for methods that the crate cannot write, and names that are not UTF-8.
fn raw_zip(method: u16, members: &[RawMember]) -> Vec<u8> {
    let mut body = Vec::new();
    let mut directory = Vec::new();
    for &RawMember {
        name,
        content,
        packed,
    } in members
    {
        let mut checksum = flate2::Crc::new();
        checksum.update(content);
        // A member's own header and its entry in the directory have these in common.
        let fields = [
            // The version that is needed, the flags, the method, the time and the date.
            [21, 0, method, 0, 33].map(u16::to_le_bytes).concat(),
            [checksum.sum(), packed.len() as u32, content.len() as u32]
                .map(u32::to_le_bytes)
                .concat(),
            // The lengths of the name and of the extra field.
            [name.len() as u16, 0].map(u16::to_le_bytes).concat(),
        ]
        .concat();
        let offset = (body.len() as u32).to_le_bytes();
        directory.extend([b"PK\x01\x02\x15\0", &fields[..], &[0; 10], &offset, name].concat());
        body.extend([b"PK\x03\x04", &fields[..], name, packed].concat());
    }
    let counts = [0, 0, members.len() as u16, members.len() as u16]
        .map(u16::to_le_bytes)
        .concat();
    let place = [directory.len() as u32, body.len() as u32]
        .map(u32::to_le_bytes)
        .concat();
    [
        &body[..],
        &directory,
        b"PK\x05\x06",
        &counts,
        &place,
        &[0; 2],
    ]
    .concat()
}

fn deflate64_is_read() {
    // In fixed codes, this is the literal "a" and a match of 1,000 at distance 1. Plain Deflate's
    // longest match is 258.
    let packed = &[0x4b, 0x1c, 0x2d, 0x1f, 0x00, 0x00];
    let member = RawMember {
        name: b"1.png",
        content: &[b'a'; 1001],
        packed,
    };
    let root = tempfile::tempdir().unwrap();
    let path = write(
        root.path().join("large.zip"),
        raw_zip(DEFLATE_64, &[member]),
    );
    assert_eq!(
        all(&ImageFolder::unlabelled(&path).unwrap())[0].encoded_bytes(),
        Some(&[b'a'; 1001][..])
    );
    write(&path, raw_zip(PPMD, &[RawMember::empty(b"1.png")]));
    assert_says(
        &first_error(&ImageFolder::unlabelled(&path).unwrap()),
        &["unpack the archive"],
    );
}

fn names_in_a_code_page_never_merge_classes() {
    // In code page 932, the second byte of ソ is a backslash.
    let classes: [&[u8]; 3] = [
        b"\x83\x5c\x83\x74\x83\x40",
        b"\x83\x5c\x81\x5b\x83\x58",
        b"\x8a\xf7",
    ];
    let root = tempfile::tempdir().unwrap();
    let zipped = |separator: &[u8]| {
        let names = classes.map(|class| [class, separator, b"1.png"].concat());
        let members = names.each_ref().map(|name| RawMember::empty(name));
        write(root.path().join("home.zip"), raw_zip(STORED, &members))
    };
    assert!(
        ImageFolder::open(zipped(b"/"))
            .unwrap()
            .labels()
            .eq([0, 1, 2])
    );
    assert_refused(
        ImageFolder::open(zipped(b"\\")),
        &["not UTF-8", "name_encoding"],
    );
    let open_in = |encoding, separator| {
        ImageFolder::options()
            .name_encoding(encoding)
            .open(zipped(separator))
    };
    for separator in [b"/", b"\\"] {
        assert_eq!(
            open_in("cp932", separator).unwrap().classes(),
            ["ソファ", "ソース", "机"]
        );
    }
    assert_eq!(open_in("cp437", b"/").unwrap().classes(), ["â", "è≈"]);
    assert_refused(open_in("klingon", b"/"), &["name_encoding cannot be"]);
}

fn a_zip_gives_what_its_unpacked_folder_does() {
    let members = [
        ("PetImages/Dog/1.jpg", png(3)),
        ("PetImages/Cat/2.JPG", png(2)),
        ("PetImages/Cat/1.jpg", png(1)),
        ("PetImages/Cat/Thumbs.db", vec![0]),
        ("__MACOSX/PetImages/Cat/._1.jpg", vec![0]),
        ("readme[1].txt", vec![0]),
    ];
    let root = tempfile::tempdir().unwrap();
    for (name, bytes) in &members {
        write(root.path().join(name), bytes);
    }
    let unpacked = ImageFolder::open(root.path().join("PetImages")).unwrap();
    for method in [CompressionMethod::Stored, CompressionMethod::Deflated] {
        let zipped =
            ImageFolder::open(write(root.path().join("pets.zip"), zip(method, &members))).unwrap();
        assert!(zipped.names().eq(unpacked.names()));
        assert_eq!(zipped.classes(), ["Cat", "Dog"]);
        assert_eq!(
            levels_and_labels(&zipped.dataset()),
            [(1, 0), (2, 0), (3, 1)]
        );
        assert_eq!(
            levels_and_labels(&zipped.dataset().shuffle()),
            levels_and_labels(&unpacked.dataset().shuffle())
        );
    }
}

fn a_folder_inside_a_zip_can_be_named() {
    let members = [
        ("train/a/1.png", png(1)),
        ("train\\b\\1.png", png(2)),
        ("test/9.png", png(3)),
    ];
    let root = tempfile::tempdir().unwrap();
    let archive = write(
        root.path().join("all.zip"),
        zip(CompressionMethod::Stored, &members),
    );
    assert_eq!(
        levels_and_labels(&ImageFolder::open(archive.join("train")).unwrap().dataset()),
        [(1, 0), (2, 1)]
    );
    assert_eq!(
        all(&ImageFolder::unlabelled(archive.join("test")).unwrap())[0].name(),
        "9.png"
    );
    assert_refused(
        ImageFolder::open(archive.join("valid")),
        &["all.zip/valid", "no images"],
    );
}

fn a_damaged_zip_is_named() {
    let mut bytes = zip(
        CompressionMethod::Stored,
        &[("a/1.png", png(1)), ("b/2.png", png(2))],
    );
    let root = tempfile::tempdir().unwrap();
    let open = |bytes: &[u8]| ImageFolder::open(write(root.path().join("pets.zip"), bytes));
    assert_refused(open(&bytes[..150]), &["pets.zip", "zip archive"]);
    // This byte is in the first member's data.
    bytes[60] ^= 1;
    let (good, errors) = outcome(&open(&bytes).unwrap().dataset());
    assert_eq!(good, 1);
    assert_says(&errors[0], &["pets.zip/a/1.png", "checksum"]);
}

fn a_file_past_the_limit_is_a_bad_sample() {
    let members = [("a/bomb.png", vec![0; 100_000]), ("b/small.png", png(1))];
    let root = tempfile::tempdir().unwrap();
    for (name, bytes) in &members {
        write(root.path().join(name), bytes);
    }
    let zipped = write(
        root.path().join("a.zip"),
        zip(CompressionMethod::Deflated, &members),
    );
    let limited = ImageFolder::options().byte_limit(5000);
    for path in [&zipped, root.path()] {
        let (good, errors) = outcome(&limited.open(path).unwrap().dataset());
        assert_eq!(good, 1);
        assert_eq!(count_good(&limited.unlabelled(path).unwrap()), 1);
        assert_eq!(count_good(&ImageFolder::unlabelled(path).unwrap()), 2);
        assert_says(
            &errors[0],
            &["bomb.png", "100000 bytes", "the limit is 5000"],
        );
    }
}

/// A tool that knows no Zip64 writes only the low 16 bits of the count.
fn a_count_of_files_that_has_wrapped_loses_none() {
    let root = tempfile::tempdir().unwrap();
    for count in [0x1_0000, 0x1_0003] {
        let names: Vec<_> = (0..count)
            .map(|number| format!("{}/{number:05}.png", number % 2))
            .collect();
        let members: Vec<_> = names
            .iter()
            .map(|name| (&**name, name.clone().into_bytes()))
            .collect();
        let mut bytes = zip(CompressionMethod::Stored, &members);
        // Take off the end record, and the two records of Zip64 before it. Put back only the first.
        let mut end = bytes.split_off(bytes.len() - 22);
        let zip64 = bytes.split_off(bytes.len() - 56 - 20);
        assert!(zip64.starts_with(b"PK\x06\x06") && end.starts_with(b"PK\x05\x06"));
        // The counts on this disk and in all.
        end[8..12].copy_from_slice(&[(count as u16).to_le_bytes(); 2].concat());
        // The directory's size.
        end[12..16].copy_from_slice(&zip64[40..44]);
        let folder =
            ImageFolder::open(write(root.path().join("many.zip"), [bytes, end].concat())).unwrap();
        assert_eq!(folder.names().len(), count);
        for sample in all(&folder.dataset().select([0, count / 2, count - 1])) {
            assert_eq!(sample.encoded_bytes(), Some(sample.name().as_bytes()));
        }
    }
}
