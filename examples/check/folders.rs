//! Opens a folder or an archive of images.

use feedline::{Dataset, FolderOptions, ImageFolder, Result, Sample, Splits};

use super::options::Options;
use super::split::Split;

pub fn splits(options: &Options) -> Result<Vec<Split>> {
    let path = &options.path;
    let listing = folder_options(options);
    let unlabelled = || {
        Ok(vec![Split::at(
            path,
            listing.unlabelled(path)?.map_label(|()| Vec::new()),
        )])
    };
    if options.unlabelled {
        return unlabelled();
    }
    let reason = match listing.open(path) {
        Ok(folder) => return Ok(vec![Split::at(path, samples_of(folder))]),
        Err(reason) => reason,
    };
    // A folder that has splits is refused as one of classes.
    if let Ok(Splits { train, val, test }) = listing.splits(path) {
        let mut splits = Vec::new();
        for (name, folder) in [("train", Some(train)), ("val", val), ("test", test)] {
            match folder {
                Some(folder) => splits.push(Split {
                    name: name.to_owned(),
                    samples: samples_of(folder),
                }),
                None => println!(
                    "no {name} split with classes: to check one without, give its path too"
                ),
            }
        }
        return Ok(splits);
    }
    // A test set's images are still worth checking.
    let has_loose_images = reason.to_string().contains("in no class's subfolder");
    if has_loose_images && !options.asks_for_classes() {
        println!("read without labels: {reason}");
        return unlabelled();
    }
    Err(reason)
}

fn samples_of(folder: ImageFolder) -> Dataset<Sample<Vec<String>>> {
    folder
        .dataset()
        .map_label(move |class| vec![folder.classes()[class].clone()])
}

fn folder_options(options: &Options) -> FolderOptions {
    let mut listing = ImageFolder::options();
    if let Some(classes) = &options.classes {
        listing = listing.classes(classes);
    }
    if let Some(pattern) = &options.label_pattern {
        listing = listing.label_pattern(pattern);
    }
    if let Some(encoding) = &options.name_encoding {
        listing = listing.name_encoding(encoding);
    }
    let flags: [(bool, fn(_) -> _); _] = [
        (options.numeric, FolderOptions::numeric),
        (options.text_order, FolderOptions::text_order),
        (options.any_extension, FolderOptions::any_extension),
        (
            options.image_extensions_only,
            FolderOptions::image_extensions_only,
        ),
        (options.skip_litter, FolderOptions::skip_litter),
        (options.keep_litter, FolderOptions::keep_litter),
        (options.skip_unsupported, FolderOptions::skip_unsupported),
    ];
    for (is_set, set) in flags {
        if is_set {
            listing = set(listing);
        }
    }
    listing
}
