//! Class folders in a tar.

use std::fs;

use feedline::ImageFolder;
use tar::{EntryType, Header};

use crate::builders::{tar, unfinished_tar};
use crate::common::{
    assert_refused, assert_says, first_error, fixture, levels_and_labels, outcome, png, write,
};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        a_tar_gives_what_its_unpacked_folder_does,
        a_tar_inside_a_tar_is_a_folder,
        links_are_followed_within_a_tar,
        a_tar_that_is_cut_anywhere_is_refused,
        zeros_in_place_of_files_are_refused,
        a_compressed_tar_gets_the_command_that_unpacks_it,
        a_tar_that_is_written_to_ends_the_pass,
    );
}

fn a_tar_gives_what_its_unpacked_folder_does() {
    let long = format!("food/images/pie/{}.png", "long ".repeat(30));
    let members = [
        ("./food/images/soup/cat.0.png", png(3)),
        ("food/images/pie/1.PNG", png(1)),
        (&long, png(2)),
        ("food/images/pie/._1.PNG", vec![0]),
        ("food/README", vec![0]),
    ];
    let root = tempfile::tempdir().unwrap();
    for (name, bytes) in &members {
        write(root.path().join(name), bytes);
    }
    let unpacked = ImageFolder::open(root.path().join("food/images")).unwrap();
    let whole = write(root.path().join("food.tar"), tar(&members));
    let joined = write(
        root.path().join("joined"),
        [tar(&members[..1]), tar(&members[1..])].concat(),
    );
    for path in [whole.join("food/images"), whole, joined] {
        let packed = ImageFolder::open(path).unwrap();
        assert!(packed.names().eq(unpacked.names()));
        assert_eq!(packed.classes(), ["pie", "soup"]);
        assert_eq!(
            levels_and_labels(&packed.dataset().select([2, 0, 1])),
            [(3, 1), (1, 0), (2, 0)]
        );
        assert_eq!(packed.dataset().warnings(), []);
    }
}

fn a_tar_inside_a_tar_is_a_folder() {
    let names: Vec<_> = (0..40).map(|class| format!("n{class:02}.tar")).collect();
    let class = |level: u8| {
        tar(&[
            ("b.JPEG", png(level + 100)),
            (&format!("n{level:02}/a.JPEG"), png(level)),
        ])
    };
    let mut members: Vec<_> = (0..40)
        .rev()
        .map(|level| (&*names[usize::from(level)], class(level)))
        .collect();
    let root = tempfile::tempdir().unwrap();
    let open = |members: &[(&str, Vec<u8>)]| {
        ImageFolder::open(write(root.path().join("train.tar"), tar(members)))
    };
    let folder = open(&members).unwrap();
    assert!(folder.names().take(2).eq(["n00/a.JPEG", "n00/b.JPEG"]));
    let expected = (0..40).flat_map(|level| [(level, level.into()), (level + 100, level.into())]);
    assert_eq!(
        levels_and_labels(&folder.dataset()),
        Vec::from_iter(expected)
    );

    // Beside images, a tar may be a backup.
    let beside_images = [
        members[0].clone(),
        ("cat/1.png", png(1)),
        ("dog/1.png", png(2)),
    ];
    assert_refused(open(&beside_images), &["n39.tar", "left out"]);
    // PyTorch's checkpoints are often named so, and are no tars.
    members.push(("model.pth.tar", vec![7; 2000]));
    assert_eq!(open(&members).unwrap().names().len(), 80);
    members[0].1.truncate(700);
    assert_refused(open(&members), &["train.tar", "n39.tar", "truncated"]);
}

fn links_are_followed_within_a_tar() {
    let mut archive = unfinished_tar(&[("a/1.png", png(1))]);
    for (kind, name, target) in [
        (EntryType::Link, "a/1.png", "a/1.png"),
        (EntryType::Link, "a/2.png", "./a/1.png"),
        (EntryType::Symlink, "b/1.png", "../a/2.png"),
        (EntryType::Symlink, "b/2.png", "2.png"),
        (EntryType::Symlink, "c", "/elsewhere"),
    ] {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(0);
        archive.append_link(&mut header, name, target).unwrap();
    }
    let root = tempfile::tempdir().unwrap();
    let path = write(root.path().join("links.tar"), archive.into_inner().unwrap());
    assert_refused(
        ImageFolder::open(&path),
        &["c is a link", "skip_unsupported"],
    );
    let samples = ImageFolder::options()
        .skip_unsupported()
        .open(path)
        .unwrap()
        .dataset();
    assert_eq!(
        levels_and_labels(&samples.take(3)),
        [(1, 0), (1, 0), (1, 1)]
    );
    assert_says(&first_error(&samples), &["links.tar/b/2.png", "is a link"]);
}

fn a_tar_that_is_cut_anywhere_is_refused() {
    let whole = tar(&[("a/1.png", png(1)), ("b/1.png", png(2))]);
    let root = tempfile::tempdir().unwrap();
    let open = |bytes: &[u8]| ImageFolder::open(write(root.path().join("cut.tar"), bytes));
    for len in (512..whole.len() - 512).step_by(64) {
        assert_refused(open(&whole[..len]), &["cut.tar", "truncated"]);
    }
    assert_refused(open(&whole[..100]), &["cut.tar", "unfinished"]);
    assert_refused(
        open(&[&whole[..1024], &vec![0; 17 << 20]].concat()),
        &["unfinished at byte 1024"],
    );
    let mut damaged = whole.clone();
    // This byte is in the second member's name.
    damaged[1025] ^= 1;
    assert_refused(open(&damaged), &["damaged or truncated at byte 1024"]);
}

/// A download that has only reserved its space has such zeros.
fn zeros_in_place_of_files_are_refused() {
    let names: Vec<_> = (0..99).map(|number| format!("{number}.png")).collect();
    let whole = tar(&Vec::from_iter(names.iter().map(|name| (&**name, png(1)))));
    let root = tempfile::tempdir().unwrap();
    let count = |bytes: &[u8]| {
        ImageFolder::unlabelled(write(root.path().join("a.tar"), bytes)).map(|files| files.len())
    };
    // Each member is a header and one block.
    for end in [31 * 1024, whole.len()] {
        let mut unfinished = whole.clone();
        unfinished[10 * 1024..end].fill(0);
        assert_refused(count(&unfinished), &["unfinished at byte 10240", "zeros"]);
    }
    for record in [10_240, 1 << 16, 1 << 20] {
        let mut padded = whole.clone();
        padded.resize(whole.len().next_multiple_of(record), 0);
        assert_eq!(count(&padded).unwrap(), Some(99));
        assert_eq!(
            count(&[padded, tar(&[("more.png", png(1))])].concat()).unwrap(),
            Some(100)
        );
    }
}

fn a_compressed_tar_gets_the_command_that_unpacks_it() {
    let path = fixture("webdataset.tar.gz");
    assert_refused(
        ImageFolder::open(&path),
        &["gzip", &format!("tar -xf \"{}\"", path.display())],
    );
}

fn a_tar_that_is_written_to_ends_the_pass() {
    let root = tempfile::tempdir().unwrap();
    let path = write(root.path().join("a.tar"), tar(&[("a/1.png", png(1))]));
    let samples = ImageFolder::unlabelled(&path).unwrap();
    fs::write(&path, tar(&[("a/0.png", png(9)), ("a/1.png", png(1))])).unwrap();
    let (good, errors) = outcome(&samples);
    assert_eq!(good, 0);
    assert!(errors[0].ends_pass());
    assert_says(&errors[0], &["a.tar", "has changed"]);
}
