//! The command's arguments.

use std::path::PathBuf;

use clap::Parser;

/// The usual names of a column or a field of labels, the likeliest first.
pub const USUAL_LABELS: [&str; 8] = [
    "label",
    "labels",
    "class",
    "cls",
    "target",
    "image/class/text",
    "image/class/label",
    "image/object/class/text",
];

/// Decodes every sample of a dataset, and reports the bad ones, the classes, the sizes, and
/// identical files in two classes or two splits.
#[derive(Clone, Parser)]
pub struct Options {
    /// A folder, zip or tar of classes, a label list, a TensorFlow Datasets folder, or a file or
    /// pattern of TFRecord, tar or Parquet shards
    pub path: PathBuf,
    /// Further splits, which are read with the same options. A folder's own train, val and test are
    /// found without this
    pub other_splits: Vec<PathBuf>,
    /// The column or field of the labels [default: a usual one, if there is one]
    #[arg(long, value_name = "NAME")]
    pub label: Option<String>,
    /// The column of a list, by name or position, or the field of a record, that gives the image
    /// [default: a usual one]
    #[arg(long, value_name = "NAME")]
    pub image: Option<String>,
    /// Where a list's images are [default: the folder that it is in]
    #[arg(long, value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// The splits of a TensorFlow Datasets folder
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        default_value = "train"
    )]
    pub split: Vec<String>,
    /// Finds the class in a file's name, or in a list's cell
    #[arg(long, value_name = "REGEX")]
    pub label_pattern: Option<String>,
    /// Splits a list's cell into several labels
    #[arg(long, value_name = "CHARACTER")]
    pub label_separator: Option<char>,
    /// Repairs none of a list's ids
    #[arg(long)]
    pub exact_ids: bool,
    /// Reads what there is of shards, even if one is missing, empty or short
    #[arg(long)]
    pub allow_missing: bool,
    /// The classes of a folder or a list, in the order of their labels
    #[arg(
        long,
        value_name = "A,B",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    pub classes: Option<Vec<String>>,
    /// Numbers a folder's classes by their names' values
    #[arg(long)]
    pub numeric: bool,
    /// Numbers such classes in the order of text, as torchvision does
    #[arg(long, conflicts_with = "numeric")]
    pub text_order: bool,
    /// Looks for an image in every file of a folder, even in each annotation
    #[arg(long)]
    pub any_extension: bool,
    /// Takes only a folder's files that have an image's extension
    #[arg(long, conflicts_with = "any_extension")]
    pub image_extensions_only: bool,
    /// Leaves out all that is named as thumbnails and stray copies are
    #[arg(long)]
    pub skip_litter: bool,
    /// Takes a folder's thumbnails, recycle bins and stray copies too
    #[arg(long, conflicts_with = "skip_litter")]
    pub keep_litter: bool,
    /// Leaves out a folder's inner archives, and images of kinds that cannot be read
    #[arg(long)]
    pub skip_unsupported: bool,
    /// The code page of a zip's names, such as cp932
    #[arg(long, value_name = "NAME")]
    pub name_encoding: Option<String>,
    /// Reads a folder's images without labels [default: if some are in no subfolder]
    #[arg(long)]
    pub unlabelled: bool,
}

impl Options {
    /// Whether an option says how a folder's classes are to be found or numbered.
    pub fn asks_for_classes(&self) -> bool {
        self.classes.is_some() || self.label_pattern.is_some() || self.numeric || self.text_order
    }

    /// Whether an option is set that applies to a folder of images, and not to shards.
    pub fn is_for_folder(&self) -> bool {
        self.asks_for_classes()
            || self.any_extension
            || self.image_extensions_only
            || self.skip_litter
            || self.keep_litter
            || self.skip_unsupported
            || self.unlabelled
    }

    /// Whether an option is set that applies to shards, and not to a folder of images.
    pub fn is_for_shards(&self) -> bool {
        self.label.is_some() || self.image.is_some() || self.allow_missing
    }
}
