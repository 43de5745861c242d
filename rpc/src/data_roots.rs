//! The only folders in which a server reads files on request.

use std::path::{Component, Path, PathBuf};

use arcwright_table::TableError;
use url::Url;

use crate::{Failure, Result};

#[derive(Debug, Clone, Default)]
pub struct DataRoots(Vec<PathBuf>);

impl DataRoots {
    /// Each root must be a folder that exists.
    pub fn new(roots: &[String]) -> Result<Self> {
        let canonical = |root: &String| {
            let bad_root = |cause| Failure::invalid("BAD_OPTION", format!("--data-root {root}: {cause}"));
            Self::local_path(root)?.canonicalize().map_err(bad_root)
        };
        roots.iter().map(canonical).collect::<Result<_>>().map(Self)
    }

    /// Those of the coordinator's roots that this host has too.
    pub fn visible(roots: &[String]) -> Self {
        Self(roots.iter().filter_map(|root| Path::new(root).canonicalize().ok()).collect())
    }

    pub fn to_strings(&self) -> Vec<String> {
        self.0.iter().map(|root| root.display().to_string()).collect()
    }

    /// The path that a plain path or a `file:` URL stands for.
    pub fn local_path(location: &str) -> Result<PathBuf> {
        if !Self::is_url(location) {
            return Ok(location.into());
        }
        let url = Url::parse(location).ok().filter(|url| url.scheme() == "file");
        url.and_then(|url| url.to_file_path().ok()).ok_or_else(|| {
            Failure::invalid(
                "UNSUPPORTED_URL",
                format!("cannot read {location}: give a path, file:///data/x or s3://bucket/x"),
            )
        })
    }

    pub fn is_url(location: &str) -> bool {
        location.contains("://")
    }

    /// A relative path starts at the first root.
    pub fn absolute(&self, location: &str) -> Result<PathBuf> {
        Ok(self.0.first().cloned().unwrap_or_default().join(Self::local_path(location)?))
    }

    /// The path with its links followed, if it then lies under a root.
    pub fn confine(&self, path: &Path) -> Result<PathBuf, TableError> {
        let is_inside = |path: &Path| self.0.iter().any(|root| path.starts_with(root));
        let name = path.display().to_string();
        match path.canonicalize() {
            Ok(real) if is_inside(&real) => return Ok(real),
            Ok(_) => {}
            // Only for a place that is truly inside may the answer tell whether it exists.
            Err(cause) => {
                let nearest = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok());
                let is_plain = !path.components().any(|part| part == Component::ParentDir);
                if is_plain && nearest.and_then(|it| it.canonicalize().ok()).is_some_and(|real| is_inside(&real)) {
                    return Err(TableError::Io { name, cause });
                }
            }
        }
        let advice = if self.0.is_empty() { "; the coordinator was started with none" } else { "" };
        Err(TableError::Forbidden(format!("{name} is not under a --data-root{advice}")))
    }
}
