//! The variables and the home folder, in which stores find their settings.

use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone)]
pub(super) struct Environment {
    /// An empty variable counts as unset, and is left out.
    pub variables: BTreeMap<String, String>,
    pub home: Option<PathBuf>,
}

impl Environment {
    pub fn of_process() -> Self {
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            if let Ok(name) = name.into_string()
                && let Ok(value) = value.into_string()
                && !value.is_empty()
            {
                variables.insert(name, value);
            }
        }
        Self {
            variables,
            home: std::env::home_dir(),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub fn with_prefix(&self, prefix: &str) -> impl Iterator<Item = (&str, &str)> {
        let variables = self
            .variables
            .iter()
            .filter(move |(name, _)| name.starts_with(prefix));
        variables.map(|(name, value)| (&**name, &**value))
    }

    /// Returns the path that a variable holds, with `~` expanded.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        let path = self.get(name)?;
        match path.strip_prefix("~/") {
            Some(relative) => self.in_home(relative),
            None => Some(path.into()),
        }
    }

    pub fn in_home(&self, relative: &str) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(relative))
    }

    #[cfg(test)]
    pub fn with(variables: &[(&str, &str)], home: Option<&std::path::Path>) -> Self {
        let variables = variables
            .iter()
            .map(|&(name, value)| (name.to_owned(), value.to_owned()));
        Self {
            variables: variables.collect(),
            home: home.map(PathBuf::from),
        }
    }
}
