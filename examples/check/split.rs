//! One part of what is checked.

use std::path::Path;

use feedline::{Dataset, Sample};

/// Samples that no other split may have. Each one's label is the names of its classes.
pub struct Split {
    pub name: String,
    pub samples: Dataset<Sample<Vec<String>>>,
}

impl Split {
    /// Names the split by its path. A URL may have secrets, so only its last part is kept, without
    /// the query.
    pub fn at(path: &Path, samples: Dataset<Sample<Vec<String>>>) -> Self {
        let text = path.to_string_lossy();
        let name = match text.split_once("://") {
            Some((_, url)) => url
                .split('?')
                .next()
                .and_then(|url| url.rsplit(['/', '@']).next()),
            None => None,
        };
        Self {
            name: name.unwrap_or(&text).to_owned(),
            samples,
        }
    }
}
