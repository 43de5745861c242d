//! Temporary copies of files that cannot be read in pieces as they are.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use tempfile::TempPath;

use crate::TableError;

/// Tables shrink to a tenth or a hundredth. A file that grows this much is made to fill a disk.
const MOST_GROWTH: u64 = 500;
const FREE_BYTES: u64 = 64 << 20;

/// Where copies go, and how large they may be.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Staging {
    /// By default the system's folder for temporary files.
    pub folder: Option<PathBuf>,
    /// For all of a table's copies together.
    pub max_bytes: Option<u64>,
}

/// The copies go when it does.
#[derive(Debug)]
pub(crate) struct Copies {
    staging: Staging,
    bytes: AtomicU64,
    paths: Mutex<Vec<TempPath>>,
}

/// A copy that is being written.
pub(crate) struct Draft<'a> {
    pub name: &'a str,
    out: BufWriter<File>,
    path: TempPath,
    written: u64,
    copies: &'a Copies,
}

impl Copies {
    pub fn new(staging: Staging) -> Self {
        Self { staging, bytes: AtomicU64::new(0), paths: Mutex::default() }
    }

    /// `name` is what messages call the original.
    pub fn draft<'a>(&'a self, name: &'a str) -> Result<Draft<'a>, TableError> {
        let folder = self.staging.folder.clone().unwrap_or_else(std::env::temp_dir);
        let file = tempfile::Builder::new().prefix("arcwright-").tempfile_in(folder).map_err(unwritable(name))?;
        let (file, path) = file.into_parts();
        Ok(Draft { name, out: BufWriter::with_capacity(1 << 16, file), path, written: 0, copies: self })
    }
}

impl Draft<'_> {
    /// `source_bytes` is how much of the original has gone into the copy, these bytes included.
    pub fn write(&mut self, bytes: &[u8], source_bytes: u64) -> Result<(), TableError> {
        self.written += bytes.len() as u64;
        check_growth(self.name, self.written, source_bytes)?;
        let total = self.copies.bytes.fetch_add(bytes.len() as u64, Ordering::Relaxed) + bytes.len() as u64;
        if let Some(limit) = self.copies.staging.max_bytes.filter(|&limit| total > limit) {
            let cause = format!("unpacked, the table is larger than the limit of {limit} bytes that --max-upload sets");
            return Err(TableError::bad_file(self.name, cause));
        }
        self.out.write_all(bytes).map_err(unwritable(self.name))
    }

    pub fn keep(mut self) -> Result<PathBuf, TableError> {
        self.out.flush().map_err(unwritable(self.name))?;
        let path = self.path.to_path_buf();
        self.copies.paths.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).push(self.path);
        Ok(path)
    }
}

pub(crate) fn check_growth(name: &str, unpacked: u64, packed: u64) -> Result<(), TableError> {
    if unpacked <= FREE_BYTES.max(packed.saturating_mul(MOST_GROWTH)) {
        return Ok(());
    }
    let cause =
        format!("the file unpacks to over {MOST_GROWTH} times its size, which is the limit; give it as plain CSV");
    Err(TableError::bad_file(name, cause))
}

/// The machine's fault, whatever the kind of error.
fn unwritable(name: &str) -> impl Fn(io::Error) -> TableError {
    move |cause| TableError::io(name)(io::Error::other(format!("its temporary copy cannot be written: {cause}")))
}
