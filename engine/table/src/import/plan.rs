//! Matches the columns of a table's files, and divides the files into pieces.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::listing::list;
use super::part::{Format, Part, describe_repeat};
use super::piece::Span;
use super::staging::Copies;
use crate::error::listed;
use crate::notation::Origin;
use crate::{ColumnType, Input, Piece, ReadOptions, TableError, parquet};

/// A table's files, with their columns matched.
#[derive(Debug, Clone)]
pub struct Plan {
    pub(super) name: String,
    columns: Vec<String>,
    pub(super) parts: Vec<Part>,
    notices: Vec<String>,
    csv_piece_bytes: u64,
    parquet_piece_bytes: u64,
    pub(super) copies: Arc<Copies>,
    pub(super) detects_encoding: bool,
}

impl Plan {
    /// Unpacks the files that need it, and reads each one's header. `allow` sees every file and folder first, and gives the path to open.
    pub fn new(
        inputs: &[Input],
        options: &ReadOptions,
        allow: &dyn Fn(&Path) -> Result<PathBuf, TableError>,
    ) -> Result<Self, TableError> {
        check(options)?;
        let name = listed(inputs.iter().map(|input| input.name.clone()));
        let (copies, detects_encoding) = (Arc::new(Copies::new(options.staging.clone())), options.encoding.is_none());
        let (columns, parts, notices, csv_piece_bytes) = Default::default();
        let parquet_piece_bytes = parquet::PIECE_BYTES;
        let mut plan =
            Self { name, columns, parts, notices, csv_piece_bytes, parquet_piece_bytes, copies, detects_encoding };
        for input in inputs {
            let parts_before = plan.parts.len();
            let files = list(input, allow)?;
            let is_file = files.iter().any(|file| !file.is_in_folder);
            let emptiness = if is_file { "the file is empty" } else { "the folder holds no table" };
            let open = |file| {
                let mut notices = Vec::new();
                Part::open(file, options, &plan.copies, &mut notices).map(|part| (part, notices))
            };
            for opened in files.into_par_iter().map(open).collect::<Vec<_>>() {
                let (part, notices) = opened?;
                plan.notices.extend(notices);
                let Some((mut part, names)) = part else { continue };
                match plan.parts.first() {
                    Some(first) => part.align(&names, &plan.columns, &first.name)?,
                    None => plan.columns = names,
                }
                plan.parts.push(part);
            }
            if plan.parts.len() == parts_before {
                return Err(TableError::bad_file(&input.name, emptiness));
            }
        }
        if plan.parts.is_empty() {
            return Err(TableError::NoColumns("no table is given".to_owned()));
        }
        plan.notices.sort();
        plan.notices.dedup();
        plan.csv_piece_bytes = suitable_csv_piece(plan.total_bytes(), plan.columns.len());
        Ok(plan)
    }

    /// Divides files into pieces of about this size, in place of the one chosen from the input.
    pub fn with_piece_bytes(self, piece_bytes: u64) -> Self {
        Self { csv_piece_bytes: piece_bytes.max(1), parquet_piece_bytes: piece_bytes, ..self }
    }

    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// What the user should know about how the files are read.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// For each column, the type that all the files give it, or else text.
    pub fn column_types(&self) -> Result<Vec<ColumnType>, TableError> {
        let mut agreed = self.parts[0].column_types()?;
        for part in &self.parts[1..] {
            let differing = agreed.iter_mut().zip(part.column_types()?).filter(|(agreed, own)| *agreed != own);
            differing.for_each(|(agreed, _)| *agreed = ColumnType::Text);
        }
        Ok(agreed)
    }

    pub(crate) fn origin(&self) -> Origin {
        let origin = self.parts[0].origin;
        if self.parts.iter().all(|part| part.origin == origin) { origin } else { Origin::Text }
    }

    pub fn total_bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.stamp.length).sum()
    }

    pub(super) fn pieces<'a>(&self, part: &'a Part) -> impl Iterator<Item = Piece> + use<'a> {
        let (length, size) = match &part.format {
            Format::Csv { dialect, .. } => (dialect.rows.end - dialect.rows.start, self.csv_piece_bytes),
            Format::Parquet(size) => (size.rows, size.piece_rows(self.parquet_piece_bytes)),
        };
        let count = length.div_ceil(size);
        (0..count).map(move |index| {
            let span = match &part.format {
                Format::Csv { dialect, .. } => {
                    let bound = |index: u64| dialect.rows.end.min(dialect.rows.start + index * length.div_ceil(count));
                    Span::Records { bytes: bound(index)..bound(index + 1), is_aligned: index == 0 }
                }
                Format::Parquet(_) => Span::Rows(index * size..(index + 1).saturating_mul(size)),
            };
            Piece { part: part.clone(), span }
        })
    }
}

fn check(options: &ReadOptions) -> Result<(), TableError> {
    let refuse = |flag, cause: &str| Err(TableError::BadOption { flag, cause: cause.to_owned() });
    if matches!(options.delimiter, Some(b'"' | b'\n' | b'\r' | 0x80..)) {
        return refuse("--delimiter", "it must be an ASCII character other than a quote or a line break");
    }
    if options.header && options.no_header {
        return refuse("--header", "it contradicts --no-header");
    }
    if options.names.iter().any(String::is_empty) {
        return refuse("--names", "a name is empty");
    }
    describe_repeat(&options.names).map_or(Ok(()), |repeat| refuse("--names", &repeat))
}

/// Aims at 32 pieces, each with enough rows to outweigh its dictionaries. The count is even, to keep threads level.
fn suitable_csv_piece(total_bytes: u64, columns: usize) -> u64 {
    const SMALLEST: u64 = 256 << 10;
    const LARGEST: u64 = 8 << 20;
    const BYTES_PER_COLUMN: u64 = 8 << 10;
    let wide = (columns as u64 * BYTES_PER_COLUMN).min(4 * LARGEST);
    let wanted = (total_bytes / 32).clamp(SMALLEST, LARGEST).max(wide);
    if total_bytes <= SMALLEST {
        SMALLEST
    } else {
        total_bytes.div_ceil(total_bytes.div_ceil(wanted).next_multiple_of(2))
    }
}
