//! The variables and the home folder, in which stores find their settings.

use std::collections::BTreeMap;
use std::path::PathBuf;

pub(super) struct Environment {
    /// Without the empty ones, which count as unset.
    pub variables: BTreeMap<String, String>,
    pub home: Option<PathBuf>,
}

impl Environment {
    pub fn of_process() -> Self {
        let variables = std::env::vars_os()
            .filter(|(_, value)| !value.is_empty())
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self { variables: variables.collect(), home: std::env::home_dir() }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub fn with_prefix(&self, prefix: &str) -> impl Iterator<Item = (&str, &str)> {
        let variables = self.variables.iter().filter(move |(name, _)| name.starts_with(prefix));
        variables.map(|(name, value)| (&**name, &**value))
    }

    /// The path that the variable holds, or else the usual one under the home folder.
    pub fn path(&self, name: &str, usual: &str) -> Option<PathBuf> {
        let from_home = |path| Some(self.home.as_ref()?.join(path));
        match self.get(name) {
            Some(path) => path.strip_prefix("~/").map_or_else(|| Some(path.into()), from_home),
            None => from_home(usual),
        }
    }

    #[cfg(test)]
    pub fn with(variables: &[(&str, &str)], home: Option<&std::path::Path>) -> Self {
        let variables = variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        Self { variables: variables.collect(), home: home.map(PathBuf::from) }
    }
}
