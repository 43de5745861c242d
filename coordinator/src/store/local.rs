//! A store in a folder, locked for as long as this process lives.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arcwright_rpc::{Failure, Result};
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use tonic::Code;

const LOCK_FILE: &str = "arcwright.lock";

pub(super) struct LockedFolder {
    pub path: PathBuf,
    _lock: File,
}

impl LockedFolder {
    pub fn open(path: &Path) -> Result<Self> {
        let unusable = |cause| unusable(path, cause);
        fs::create_dir_all(path).map_err(unusable)?;
        // What no manifest names gets deleted, so the folder must not be somebody else's.
        let is_foreign = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name != "lost+found" && !name.as_encoded_bytes().starts_with(b"."))
        };
        if !path.join(LOCK_FILE).exists() && children(path).map_err(unusable)?.iter().any(is_foreign) {
            return Err(unusable(io::Error::other("the folder holds other files; name a new or an empty one")));
        }
        let lock = File::options().create(true).append(true).open(path.join(LOCK_FILE)).map_err(unusable)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => in_use(&path.display().to_string()),
            TryLockError::Error(cause) => unusable(cause),
        })?;
        Ok(Self { path: path.canonicalize().map_err(unusable)?, _lock: lock })
    }

    pub fn objects(&self) -> Result<Arc<dyn ObjectStore>> {
        let objects = LocalFileSystem::new_with_prefix(&self.path).map_err(|it| unusable(&self.path, it.into()))?;
        Ok(Arc::new(objects.with_fsync(true)))
    }

    /// A write that was cut short leaves a file such as `name#1`, which no listing shows.
    pub fn remove_unfinished_writes(&self, folder: &str) -> io::Result<()> {
        let is_unfinished = |path: &&PathBuf| path.file_name().is_some_and(|it| it.as_encoded_bytes().contains(&b'#'));
        let files = children(&self.path.join(folder)).or_else(allow_absence)?;
        files.iter().filter(is_unfinished).try_for_each(fs::remove_file)
    }
}

fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect()
}

pub(super) fn remove_folder(path: &Path) -> io::Result<()> {
    fs::remove_dir_all(path).or_else(allow_absence)
}

fn allow_absence<T: Default>(error: io::Error) -> io::Result<T> {
    if error.kind() == io::ErrorKind::NotFound { Ok(T::default()) } else { Err(error) }
}

fn unusable(path: &Path, cause: io::Error) -> Failure {
    Failure::invalid("BAD_OPTION", format!("--store {}: {cause}", path.display()))
}

pub(super) fn in_use(location: &str) -> Failure {
    let message = format!("another coordinator is using the store {location}; stop it, or name another with --store");
    Failure::new(Code::Aborted, "STORE_IN_USE", message)
}
