//! Paths and URLs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use feedline::{Location, Remote};
use pyo3::prelude::*;

use crate::interpreter::errors::invalid;

/// In Python: `str | PathLike[str] | Remote`
#[derive(FromPyObject)]
pub enum PathOrRemote {
    Path(PathBuf),
    Remote(RemoteFields),
}

/// The attributes of Python's `Remote`.
#[derive(FromPyObject)]
pub struct RemoteFields {
    url: String,
    options: HashMap<String, String>,
    headers: Option<HashMap<String, String>>,
    timeout: f64,
    retries: usize,
}

impl PathOrRemote {
    pub fn location(self) -> PyResult<Location> {
        match self {
            Self::Path(path) => Ok(path.into()),
            Self::Remote(fields) => Ok(fields.remote()?.into()),
        }
    }
}

impl RemoteFields {
    fn remote(self) -> PyResult<Remote> {
        let timeout = Duration::try_from_secs_f64(self.timeout);
        let timeout = timeout.map_err(|cause| invalid(format!("timeout: {cause}")))?;
        let mut remote = Remote::new(&self.url)
            .timeout(timeout)
            .retries(self.retries);
        for (key, value) in &self.options {
            remote = remote.option(key, value);
        }
        for (name, value) in self.headers.iter().flatten() {
            remote = remote.header(name, value);
        }
        Ok(remote)
    }
}
