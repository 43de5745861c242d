//! Finds an input's files, as Spark and Hive lay them out.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use percent_encoding::percent_decode_str;

use crate::{Input, TableError};

const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";
/// Folders that mark a table whose log, not its listing, says which files are current.
const TABLE_LOGS: [&str; 2] = ["_delta_log", ".hoodie"];

pub type Allow<'a> = &'a dyn Fn(&Path) -> Result<PathBuf, TableError>;

pub struct ListedFile {
    pub path: PathBuf,
    pub name: String,
    pub is_in_folder: bool,
    /// The key and value of each `key=value` folder above it.
    pub partitions: Vec<(String, Option<String>)>,
}

/// The input's regular files, sorted by name within each folder.
pub fn list(input: &Input, allow: Allow) -> Result<Vec<ListedFile>, TableError> {
    let mut files = Vec::new();
    let mut folders = HashSet::default();
    let (path, name) = (input.path.clone(), input.name.clone());
    let mut pending = vec![(ListedFile { path, name, is_in_folder: false, partitions: Vec::new() }, None)];
    while let Some((mut entry, partition)) = pending.pop() {
        entry.path = allow(&entry.path)?;
        let metadata = fs::metadata(&entry.path).map_err(TableError::io(&entry.name))?;
        if metadata.is_file() {
            files.push(entry);
            continue;
        }
        if !metadata.is_dir() {
            return Err(TableError::bad_file(&entry.name, "this is not a regular file or a folder"));
        }
        if !folders.insert(fs::canonicalize(&entry.path).map_err(TableError::io(&entry.name))?) {
            return Err(TableError::bad_file(&entry.name, "a link leads to the same folder again"));
        }
        entry.partitions.extend(partition);
        let children = fs::read_dir(&entry.path).and_then(|all| all.map(|child| Ok(child?.file_name())).collect());
        let mut children: Vec<_> = children.map_err(TableError::io(&entry.name))?;
        children.sort();
        for child in children.iter().rev() {
            let text = child.to_string_lossy();
            if TABLE_LOGS.contains(&&*text) {
                let cause = format!("{text} marks a table that keeps outdated files; export it as plain Parquet");
                return Err(TableError::bad_file(&entry.name, cause));
            }
            let partition = parse_partition(&text);
            if !(text.starts_with('.') || (text.starts_with('_') && partition.is_none())) {
                let name = format!("{}/{text}", entry.name.trim_end_matches('/'));
                let partitions = entry.partitions.clone();
                pending.push((
                    ListedFile { path: entry.path.join(child), name, is_in_folder: true, partitions },
                    partition,
                ));
            }
        }
    }
    Ok(files)
}

fn parse_partition(folder: &str) -> Option<(String, Option<String>)> {
    let (key, value) = folder.split_once('=').filter(|(key, _)| !key.is_empty())?;
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().trim().to_owned();
    Some((decode(key), (value != NULL_PARTITION).then(|| decode(value))))
}
