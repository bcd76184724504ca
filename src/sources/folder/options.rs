//! The options with which a folder is opened.

use crate::error::{Error, Result};
use crate::sources::classes::ClassList;
use crate::sources::files::ByteLimit;

/// How an [`ImageFolder`](crate::ImageFolder) is opened. Begin with
/// [`ImageFolder::options`](crate::ImageFolder::options).
///
/// ```
/// let options = feedline::ImageFolder::options().label_pattern(r"(\w+)\.jpg");
/// assert_eq!(options.open("assets/pets")?.classes(), ["chelsea", "tabby", "tongue"]);
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FolderOptions {
    pub(super) classes: Option<Vec<String>>,
    pub(super) label_pattern: Option<String>,
    pub(super) number_order: NumberOrder,
    pub(super) other_extensions: OtherExtensions,
    pub(super) litter: LitterRule,
    pub(super) skips_unsupported: bool,
    pub(super) name_encoding: Option<String>,
    pub(super) limit: ByteLimit,
}

/// How classes are numbered whose names are numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum NumberOrder {
    /// In the order of text, provided that the numbers rise in it.
    #[default]
    Unchosen,
    /// Each number is its own label.
    Numeric,
    /// In the order of text.
    Text,
}

/// Which of the files that have no image's extension are looked into.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum OtherExtensions {
    /// All but backups, and kinds of annotation of which a sample has no image.
    #[default]
    Likely,
    All,
    None,
}

/// Which thumbnails and copies are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum LitterRule {
    /// Those whose names only a tool gives, and those that lie beside originals.
    #[default]
    SkipCertain,
    /// All that are named as such.
    SkipByName,
    Keep,
}

impl FolderOptions {
    /// Numbers the labels by this list, so that a validation folder that lacks a class keeps the
    /// training folder's labels. A class may be a nested folder, such as `a/airfield`. An image in
    /// none of them is an error.
    pub fn classes(self, classes: &[impl AsRef<str>]) -> Self {
        let names = classes
            .iter()
            .map(|class| class.as_ref().to_owned())
            .collect();
        Self {
            classes: Some(names),
            ..self
        }
    }

    /// Takes each class's name for its label, so that the folder `10` is class 10, as it would be
    /// in a label list.
    pub fn numeric(self) -> Self {
        Self {
            number_order: NumberOrder::Numeric,
            ..self
        }
    }

    /// Sorts classes whose names are numbers as text, so that `10` is before `2`, as torchvision
    /// does.
    pub fn text_order(self) -> Self {
        Self {
            number_order: NumberOrder::Text,
            ..self
        }
    }

    /// Finds an image's class in its [name](crate::ImageFolder::names) with a regular expression.
    /// The class is the first group, or else the whole match. `(cat|dog)\.` fits Kaggle's
    /// `cat.0.jpg`.
    pub fn label_pattern(self, pattern: &str) -> Self {
        Self {
            label_pattern: Some(pattern.to_owned()),
            ..self
        }
    }

    /// Looks for an image in every file. The default passes over backups such as `1.jpg.bak`, and
    /// reads only a sample of the files that end in `.txt`, `.xml` and the like.
    pub fn any_extension(self) -> Self {
        Self {
            other_extensions: OtherExtensions::All,
            ..self
        }
    }

    /// Lists only the files that have an image's extension.
    pub fn image_extensions_only(self) -> Self {
        Self {
            other_extensions: OtherExtensions::None,
            ..self
        }
    }

    /// Leaves out all that is named as litter is, such as a folder `thumbnails`, even if no
    /// original lies beside it.
    pub fn skip_litter(self) -> Self {
        Self {
            litter: LitterRule::SkipByName,
            ..self
        }
    }

    /// Lists the thumbnails, recycle bins and copies that Windows, NAS boxes and notebooks make.
    pub fn keep_litter(self) -> Self {
        Self {
            litter: LitterRule::Keep,
            ..self
        }
    }

    /// Leaves out what is otherwise an error: inner archives, a tar's links to nothing in it, and
    /// images of kinds that cannot be read, such as DICOM and cameras' raw files.
    pub fn skip_unsupported(self) -> Self {
        Self {
            skips_unsupported: true,
            ..self
        }
    }

    /// Sets the code page of a zip's names that are not UTF-8, such as `cp932`, `gbk` or `big5`.
    pub fn name_encoding(self, encoding: &str) -> Self {
        Self {
            name_encoding: Some(encoding.to_owned()),
            ..self
        }
    }

    /// Makes a file of more than `bytes`, once decompressed, a bad sample that is not read. The
    /// default is 1 GiB.
    pub fn byte_limit(self, bytes: u64) -> Self {
        Self {
            limit: ByteLimit(bytes),
            ..self
        }
    }

    pub(super) fn is_numeric(&self) -> bool {
        self.number_order == NumberOrder::Numeric
    }

    /// Returns the classes that the user has listed, if any.
    pub(super) fn given_classes(&self) -> Result<Option<ClassList>> {
        let Some(names) = &self.classes else {
            return Ok(None);
        };
        if self.is_numeric() {
            return Err(Error::invalid(
                "give the list of classes, or numeric, but not both",
            ));
        }
        ClassList::new(names.clone()).map(Some)
    }
}
