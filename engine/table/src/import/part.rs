//! One file of a table: its format, its names, and how its fields become the table's columns.

use std::fs::{File, Metadata};
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::listing::ListedFile;
use super::staging::Copies;
use super::unpack::{Unpacked, detect_encoding, transcode, unpack};
use crate::chunk::ColumnBuilder;
use crate::csv::{self, Dialect};
use crate::error::{listed, quoted};
use crate::notation::Origin;
use crate::{Chunk, ColumnType, MAX_COLUMNS, ReadOptions, TableError, parquet};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Part {
    pub path: PathBuf,
    pub name: String,
    pub stamp: Stamp,
    pub format: Format,
    pub field_map: FieldMap,
    /// Whether `path` is a temporary file on this host.
    pub is_copy: bool,
    pub origin: Origin,
}

/// Tells a file from its other versions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp {
    pub length: u64,
    modified: Option<Duration>,
}

impl From<Metadata> for Stamp {
    fn from(metadata: Metadata) -> Self {
        let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        Self { length: metadata.len(), modified }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Format {
    Csv { dialect: Dialect, header_lines: u64 },
    Parquet(parquet::FileSize),
}

/// Where each of the table's columns comes from, in one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FieldMap {
    /// How many columns the file itself holds.
    pub fields: usize,
    /// The values of its partition folders.
    constants: Vec<Option<String>>,
    /// For each of the table's columns, its index among the fields followed by the constants.
    sources: Vec<usize>,
}

impl FieldMap {
    pub fn assemble(&self, rows: usize, mut write_field: impl FnMut(usize, &mut Vec<u8>)) -> Chunk {
        Chunk::assemble(rows, self.sources.len(), |column, out| match self.sources[column].checked_sub(self.fields) {
            None => write_field(self.sources[column], out),
            Some(constant) => ColumnBuilder::write_constant(self.constants[constant].as_deref(), rows, out),
        })
    }

    pub fn column_of(&self, field: usize) -> Option<usize> {
        self.sources.iter().position(|&source| source == field)
    }

    /// Whether a map that came from elsewhere can be followed.
    pub fn is_sound(&self) -> bool {
        (1..=MAX_COLUMNS).contains(&self.fields)
            && self.sources.iter().all(|&source| source < self.fields + self.constants.len())
    }
}

impl Part {
    /// The file and its columns' names, in its own order. `None` if it holds nothing.
    pub fn open(
        listed_file: ListedFile,
        options: &ReadOptions,
        copies: &Copies,
        notices: &mut Vec<String>,
    ) -> Result<Option<(Self, Vec<String>)>, TableError> {
        let ListedFile { path, name, partitions, .. } = listed_file;
        let unpacked = unpack(path, &name, options, copies, notices)?;
        let is_parquet = unpacked.is_parquet();
        let Unpacked { path, file, opening, is_copy, is_sheet } = unpacked;
        let stamp = Stamp::from(file.metadata().map_err(TableError::io(&name))?);
        let options =
            &ReadOptions { delimiter: if is_sheet { Some(b',') } else { options.delimiter }, ..options.clone() };
        let (format, header, fields) = if is_parquet {
            let footer = parquet::read_footer(&file, &name)?;
            if footer.names.is_empty() {
                return Err(TableError::bad_file(&name, "the file has no column of single values"));
            }
            if !footer.nested.is_empty() {
                let nested = listed(footer.nested.iter().map(|name| quoted(name)));
                notices.push(format!("left out, since they hold lists, maps or structs: {nested}"));
            }
            let fields = footer.names.len();
            (Format::Parquet(footer.size), Some(footer.names), fields)
        } else {
            let Some(head) = csv::read_head(&file, &name, stamp.length, &opening, options, notices)? else {
                return Ok(None);
            };
            if head.fields == 1 && options.delimiter.is_none() {
                notices.push("the table was read as one column; if it has more, give --delimiter".to_owned());
            }
            (Format::Csv { dialect: head.dialect, header_lines: head.lines }, head.names, head.fields)
        };

        let mut names = match header {
            _ if options.names.len() == fields => options.names.clone(),
            _ if !options.names.is_empty() => {
                let cause = format!("{} names are given, but {name} has {fields} columns", options.names.len());
                return Err(TableError::BadOption { flag: "--names", cause });
            }
            Some(header) => name_the_unnamed(header, notices),
            None => (0..fields).map(default_name).collect(),
        };
        if let Some(repeat) = describe_repeat(&names) {
            let hint = if is_parquet { "" } else { "; if the first row is data, give --no-header or --names" };
            return Err(TableError::bad_file(&name, format!("in the header, {repeat}{hint}")));
        }
        let mut constants = Vec::new();
        for (key, value) in partitions {
            if !names.contains(&key) {
                names.push(key);
                constants.push(value);
            }
        }
        if names.len() > MAX_COLUMNS {
            let cause = format!("the table has {} columns; the limit is {MAX_COLUMNS}", names.len());
            return Err(TableError::bad_file(&name, cause));
        }
        let field_map = FieldMap { fields, constants, sources: (0..names.len()).collect() };
        let origin = match &format {
            Format::Csv { dialect, .. } if dialect.delimiter == b';' => Origin::Semicolons,
            Format::Csv { .. } if !is_sheet => Origin::Text,
            _ => Origin::Typed,
        };
        Ok(Some((Self { path, name, stamp, format, field_map, is_copy, origin }, names)))
    }

    /// The rows from `offset`, after so many `lines`, as UTF-8. `None` unless the whole file is in another encoding.
    pub fn transcoded_rest(
        &self,
        (offset, lines): (u64, u64),
        copies: &Copies,
        notices: &mut Vec<String>,
    ) -> Result<Option<Self>, TableError> {
        let Format::Csv { dialect, .. } = &self.format else { return Ok(None) };
        let Some(encoding) = detect_encoding(&self.path, &self.name, u64::MAX, notices)? else { return Ok(None) };
        let path = transcode(&self.path, offset..dialect.rows.end, encoding, copies.draft(&self.name)?)?;
        let stamp = Stamp::from(path.metadata().map_err(TableError::io(&self.name))?);
        let format = Format::Csv { dialect: Dialect { rows: 0..stamp.length, ..*dialect }, header_lines: lines };
        Ok(Some(Self { path, stamp, format, is_copy: true, ..self.clone() }))
    }

    /// For each of the table's columns.
    pub fn column_types(&self) -> Result<Vec<ColumnType>, TableError> {
        let open = || File::open(&self.path).map_err(TableError::io(&self.name));
        let fields = match self.format {
            Format::Csv { .. } => Vec::new(),
            Format::Parquet(_) => parquet::read_footer(&open()?, &self.name)?.types,
        };
        Ok(self
            .field_map
            .sources
            .iter()
            .map(|&source| fields.get(source).copied().unwrap_or(ColumnType::Text))
            .collect())
    }

    /// Orders the columns, whose `names` these are, as the `columns` of the file `first`.
    pub fn align(&mut self, names: &[String], columns: &[String], first: &str) -> Result<(), TableError> {
        let mut sources: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
        let differs = |has: &str, column: &str, other_has: &str| {
            let cause = format!("the file {has} the column {}, which {first} {other_has}", quoted(column));
            TableError::bad_file(&self.name, format!("{cause}; all files need the same columns, or --no-header"))
        };
        let aligned = columns.iter().map(|name| sources.remove(&**name).ok_or_else(|| differs("lacks", name, "has")));
        self.field_map.sources = aligned.collect::<Result<_, _>>()?;
        sources.into_values().min().map_or(Ok(()), |extra| Err(differs("has", &names[extra], "lacks")))
    }
}

fn default_name(field: usize) -> String {
    format!("column{}", field + 1)
}

fn name_the_unnamed(mut names: Vec<String>, notices: &mut Vec<String>) -> Vec<String> {
    let unnamed: Vec<usize> = (0..names.len()).filter(|&field| names[field].is_empty()).collect();
    if unnamed.is_empty() {
        return names;
    }
    let taken: HashSet<String> = names.iter().cloned().collect();
    for &field in &unnamed {
        // pandas and R leave their row labels' column unnamed.
        names[field] = if field == 0 { "index".to_owned() } else { default_name(field) };
        while taken.contains(&names[field]) {
            names[field].push('_');
        }
    }
    let given = listed(unnamed.iter().map(|&field| quoted(&names[field])));
    notices.push(format!("columns with no name in the header are called {given}"));
    names
}

pub(super) fn describe_repeat(names: &[String]) -> Option<String> {
    let mut seen = HashMap::with_capacity_and_hasher(names.len(), Default::default());
    names.iter().zip(1..).find_map(|(name, position): (_, usize)| {
        let earlier = seen.insert(name, position)?;
        Some(format!("the name {} is repeated, in columns {earlier} and {position}", quoted(name)))
    })
}
