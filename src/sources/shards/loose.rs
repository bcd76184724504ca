//! Image files that a table names by their paths, as Hugging Face's may.

use std::path::Path;

use crate::error::Result;
use crate::sample::Sample;
use crate::sources::files::{self, ByteLimit};

impl Sample<()> {
    pub(crate) fn of_file(name: &str, path: &Path, byte_limit: u64) -> Result<Self> {
        Ok(Self::encoded(name, files::read(path, ByteLimit(byte_limit))?, ()).read_from(path))
    }

    pub(crate) fn version_of_file(path: &Path) -> u64 {
        files::version(path)
    }
}
