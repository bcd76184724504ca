//! Which of a folder's files are its images.

use feedline::ImageFolder;
use zip::CompressionMethod;

use super::{assert_labels, assert_names, in_each_form, with_members};
use crate::builders::{tar, zip};
use crate::common::{assert_refused, png, write};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        images_are_listed_whatever_their_extension,
        a_pixmap_needs_no_extension,
        litter_is_left_out,
        thumbnails_without_originals_may_be_a_class,
        no_image_is_left_out_without_a_word,
        an_archive_that_is_unpacked_or_has_no_images_is_passed_over,
        a_folder_without_images_says_what_it_has,
    );
    #[cfg(unix)]
    tests!(suite.plain: a_broken_link_matters_only_if_it_may_hide_images);
}

fn images_are_listed_whatever_their_extension() {
    let names = [
        "a/1.png",
        "a/1.png.bak",
        "a/2.jpg_large",
        "a/3",
        "a/4.txt",
        "a/5.xml",
        "b/1.png",
    ];
    in_each_form(&names, |root| {
        assert_names(
            ImageFolder::open(root),
            &["a/1.png", "a/2.jpg_large", "a/3", "a/5.xml", "b/1.png"],
        );
        assert_eq!(ImageFolder::unlabelled(root).unwrap().len(), Some(5));
        assert_eq!(
            ImageFolder::options()
                .any_extension()
                .open(root)
                .unwrap()
                .names()
                .len(),
            6
        );
        assert_names(
            ImageFolder::options().image_extensions_only().open(root),
            &["a/1.png", "b/1.png"],
        );
    });
    // Without an extension every file is looked into, so one image among many notes is found.
    let notes: Vec<_> = (0..600).map(|number| format!("a/{number:03}")).collect();
    let mut members: Vec<_> = notes
        .iter()
        .map(|name| (&**name, b"a note".to_vec()))
        .collect();
    members[301].1 = png(1);
    members.push(("b/1.png", png(1)));
    with_members(&members, |root| {
        assert_names(ImageFolder::open(root), &["a/301", "b/1.png"])
    });
}

fn a_pixmap_needs_no_extension() {
    let members = [
        ("a/1", b"P5\n1 1\n255\n\x07".to_vec()),
        ("a/TODO", b"P5 is the least urgent".to_vec()),
        ("b/1.png", png(1)),
    ];
    with_members(&members, |root| {
        assert_names(ImageFolder::open(root), &["a/1", "b/1.png"])
    });
}

#[cfg(unix)]
fn a_broken_link_matters_only_if_it_may_hide_images() {
    let root = tempfile::tempdir().unwrap();
    write(root.path().join("a/1.png"), png(1));
    write(root.path().join("b/1.png"), png(1));
    let link = |name| {
        std::os::unix::fs::symlink(root.path().join("gone"), root.path().join(name)).unwrap()
    };
    link("latest.ckpt");
    link("b/2.png");
    assert_names(ImageFolder::open(&root), &["a/1.png", "b/1.png", "b/2.png"]);
    link("c");
    assert_refused(ImageFolder::open(&root), &["cannot be listed"]);
}

fn litter_is_left_out() {
    let names = [
        "#recycle/1.png",
        "a/1.png",
        "a/@eaDir/1.png/SYNOPHOTO_THUMB_M.jpg",
        "a/Folder.jpg",
        "a/thumbnails/1.png",
        "b/1-checkpoint.png",
        "b/1.png",
        "b/AlbumArtSmall.jpg",
        "b/border-checkpoint.png",
    ];
    in_each_form(&names, |root| {
        assert_names(
            ImageFolder::open(root),
            &["a/1.png", "b/1.png", "b/border-checkpoint.png"],
        );
        assert_labels(ImageFolder::open(root), &[0, 1, 1]);
        assert_names(
            ImageFolder::options().skip_litter().open(root),
            &["a/1.png", "b/1.png"],
        );
        assert_eq!(
            ImageFolder::options()
                .keep_litter()
                .unlabelled(root)
                .unwrap()
                .names()
                .unwrap(),
            names
        );
    });
}

fn thumbnails_without_originals_may_be_a_class() {
    in_each_form(
        &["banners/1.png", "logos/1.png", "thumbnails/1.png"],
        |root| {
            assert_refused(
                ImageFolder::open(root),
                &["thumbnails may", "skip_litter", "keep_litter"],
            );
            assert_eq!(
                ImageFolder::options()
                    .skip_litter()
                    .open(root)
                    .unwrap()
                    .classes(),
                ["banners", "logos"]
            );
            assert_labels(ImageFolder::options().keep_litter().open(root), &[0, 1, 2]);
        },
    );
}

fn no_image_is_left_out_without_a_word() {
    let inner = [("1.png", png(1))];
    for (name, bytes) in [
        ("c.zip", zip(CompressionMethod::Stored, &inner)),
        ("a/more.tar", tar(&inner)),
        ("a/more.7z", vec![0]),
        ("a/2.NEF", b"II*\0".to_vec()),
        ("a/IM0001", [&[0; 128][..], b"DICM"].concat()),
    ] {
        with_members(
            &[("a/0.png", png(1)), ("b/0.png", png(1)), (name, bytes)],
            |root| {
                assert_refused(ImageFolder::open(root), &[name, "skip_unsupported"]);
                assert_refused(ImageFolder::unlabelled(root), &[name]);
                assert_names(
                    ImageFolder::options().skip_unsupported().open(root),
                    &["a/0.png", "b/0.png"],
                );
            },
        );
    }
}

fn an_archive_that_is_unpacked_or_has_no_images_is_passed_over() {
    let images = [("a/1.png", png(1)), ("b/1.png", png(1))];
    let beside = [
        ("a/1.CR2", b"II*\0".to_vec()),
        ("a.tar.gz", vec![0]),
        ("b/b.tar", tar(&images[1..])),
        ("labels.csv.gz", vec![0]),
        ("model.pth.tar", vec![0]),
    ];
    with_members(&[&images[..], &beside].concat(), |root| {
        if root.is_dir() {
            write(
                root.join("download.zip"),
                zip(CompressionMethod::Stored, &images),
            );
            write(
                root.join("notes.zip"),
                zip(CompressionMethod::Stored, &[("1.txt", vec![0])]),
            );
        }
        assert_names(ImageFolder::open(root), &["a/1.png", "b/1.png"]);
    });
}

fn a_folder_without_images_says_what_it_has() {
    in_each_form(&["a/1.dcm"], |root| {
        assert_refused(ImageFolder::open(root), &["a/1.dcm", "convert"])
    });
    let root = tempfile::tempdir().unwrap();
    let outer = write(
        root.path().join("all.zip"),
        zip(CompressionMethod::Stored, &[("train.zip", vec![0])]),
    );
    assert_refused(ImageFolder::open(outer), &["holds train.zip", "unpack"]);
    assert_refused(ImageFolder::open(&root), &["holds all.zip"]);
}
