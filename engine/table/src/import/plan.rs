//! Divides a table into pieces, and puts what they yield in order.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::listing::list;
use super::part::{Format, Part, describe_repeat};
use super::piece::Span;
use super::staging::Copies;
use crate::csv::Fault;
use crate::error::{listed, quoted};
use crate::notation::Origin;
use crate::{Chunk, ColumnType, Input, Piece, PieceOutput, Profile, ReadOptions, TableError};

/// A table's files, with their columns matched.
#[derive(Debug, Clone)]
pub struct Plan {
    name: String,
    columns: Vec<String>,
    parts: Vec<Part>,
    notices: Vec<String>,
    piece_bytes: u64,
    copies: Arc<Copies>,
    detects_encoding: bool,
}

/// How far the pieces of a CSV file are confirmed.
#[derive(Default)]
struct Progress {
    offset: u64,
    lines: u64,
}

/// What reading the rows has to report.
#[derive(Default)]
struct Findings {
    notices: Vec<String>,
    empty_rows: u64,
}

enum Confirmed {
    Chunks(Vec<Chunk>),
    /// The piece's file turned out not to be UTF-8. This takes the place of the piece and of its later ones.
    Transcoded(Box<Part>),
}

type Read<'a, E> = &'a mut dyn FnMut(&[Piece]) -> Result<Vec<PieceOutput>, E>;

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
        let (columns, parts, notices) = Default::default();
        let mut plan = Self { name, columns, parts, notices, piece_bytes: 0, copies, detects_encoding };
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
        plan.piece_bytes = piece_bytes(plan.total_bytes(), plan.columns.len());
        Ok(plan)
    }

    /// Divides CSV files into pieces of at most this size, in place of the one chosen from the input.
    pub fn with_piece_bytes(self, piece_bytes: u64) -> Self {
        Self { piece_bytes: piece_bytes.max(1), ..self }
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

    /// Gives `read` up to `batch` pieces at a time, and `keep` the chunks in the order of their rows.
    ///
    /// `read` returns [`Piece::read`]'s output for each piece, in order. A piece that turns out to have begun
    /// inside a quoted cell is given to it again, alone, with its true start.
    pub fn import<E: From<TableError>>(
        &self,
        batch: usize,
        read: impl FnMut(&[Piece]) -> Result<Vec<PieceOutput>, E>,
        mut keep: impl FnMut(Chunk) -> Result<(), E>,
    ) -> Result<Profile, E> {
        let mut profile = Profile::new(self.columns.clone(), self.origin());
        let later = self.read_in_order(batch, read, |chunks| {
            profile.add(&chunks.iter().collect::<Vec<_>>(), None)?;
            chunks.into_iter().try_for_each(&mut keep)
        })?;
        profile.notices = [&self.notices[..], &later].concat();
        if profile.rows() == 0 {
            return Err(TableError::bad_file(&self.name, "the table has a header but no rows").into());
        }
        Ok(profile)
    }

    /// Reads the table on rayon's threads, a few pieces at a time, and gives `keep` the chunks in the order of their rows.
    /// Returns the notices that [`Self::notices`] could not yet have.
    pub fn stream<E: From<TableError>>(&self, mut keep: impl FnMut(Chunk) -> Result<(), E>) -> Result<Vec<String>, E> {
        let read = |pieces: &[Piece]| Ok(pieces.par_iter().map(Piece::read).collect::<Result<_, _>>()?);
        self.read_in_order(rayon::current_num_threads(), read, |chunks| chunks.into_iter().try_for_each(&mut keep))
    }

    fn read_in_order<E: From<TableError>>(
        &self,
        batch: usize,
        mut read: impl FnMut(&[Piece]) -> Result<Vec<PieceOutput>, E>,
        mut keep: impl FnMut(Vec<Chunk>) -> Result<(), E>,
    ) -> Result<Vec<String>, E> {
        let mut read = |pieces: &[Piece]| match read(pieces)? {
            outputs if outputs.len() == pieces.len() => Ok(outputs),
            _ => Err(E::from(TableError::Damaged("there is not one output for each piece"))),
        };
        let mut findings = Findings::default();
        self.read_parts(&self.parts, batch, &mut read, &mut keep, &mut findings)?;
        let Findings { mut notices, empty_rows } = findings;
        notices.dedup();
        notices.extend((empty_rows > 0).then(|| format!("empty rows were left out: {empty_rows}")));
        Ok(notices)
    }

    fn read_parts<E: From<TableError>>(
        &self,
        parts: &[Part],
        batch: usize,
        read: Read<E>,
        keep: &mut dyn FnMut(Vec<Chunk>) -> Result<(), E>,
        findings: &mut Findings,
    ) -> Result<(), E> {
        let mut progress = Progress::default();
        let mut all_pieces = parts.iter().flat_map(|part| self.pieces(part));
        loop {
            let pieces: Vec<Piece> = all_pieces.by_ref().take(batch.max(1)).collect();
            if pieces.is_empty() {
                return Ok(());
            }
            let mut chunks = Vec::new();
            for (output, piece) in read(&pieces)?.into_iter().zip(pieces) {
                match self.confirm(piece, output, &mut progress, read, findings)? {
                    Confirmed::Chunks(confirmed) => chunks.extend(confirmed),
                    Confirmed::Transcoded(rest) => {
                        keep(std::mem::take(&mut chunks))?;
                        self.read_parts(&[*rest], batch, read, keep, findings)?;
                    }
                }
            }
            keep(chunks)?;
        }
    }

    fn pieces<'a>(&self, part: &'a Part) -> impl Iterator<Item = Piece> + use<'a> {
        let count = match &part.format {
            Format::Csv { dialect, .. } => (dialect.rows.end - dialect.rows.start).div_ceil(self.piece_bytes),
            Format::Parquet { row_groups } => *row_groups as u64,
        };
        (0..count).map(move |index| {
            let span = match &part.format {
                Format::Csv { dialect, .. } => {
                    let size = (dialect.rows.end - dialect.rows.start).div_ceil(count);
                    let bound = |index: u64| dialect.rows.end.min(dialect.rows.start + index * size);
                    Span::Records { bytes: bound(index)..bound(index + 1), is_aligned: index == 0 }
                }
                Format::Parquet { .. } => Span::RowGroup(index as usize),
            };
            Piece { part: part.clone(), span }
        })
    }

    /// The piece's true chunks: those of `output` if it began where the last piece ended.
    fn confirm<E: From<TableError>>(
        &self,
        mut piece: Piece,
        mut output: PieceOutput,
        progress: &mut Progress,
        read: Read<E>,
        findings: &mut Findings,
    ) -> Result<Confirmed, E> {
        let (Format::Csv { header_lines, .. }, Span::Records { bytes, is_aligned }) = (&piece.part.format, &piece.span)
        else {
            return Ok(Confirmed::Chunks(output.chunks));
        };
        if *is_aligned {
            *progress = Progress { offset: bytes.start, lines: *header_lines };
        }
        if progress.offset >= bytes.end {
            return Ok(Confirmed::Chunks(Vec::new()));
        }
        if output.extent.bytes.start != progress.offset {
            piece.span = Span::Records { bytes: progress.offset..bytes.end, is_aligned: true };
            output = read(std::slice::from_ref(&piece))?.remove(0);
        }
        if self.detects_encoding
            && matches!(output.extent.fault, Some(Fault::NotUtf8 { .. }))
            && let Some(rest) =
                piece.part.transcoded_rest((progress.offset, progress.lines), &self.copies, &mut findings.notices)?
        {
            progress.offset = u64::MAX;
            return Ok(Confirmed::Transcoded(Box::new(rest)));
        }
        findings.empty_rows += output.extent.empty_rows;
        *progress = Progress { offset: output.extent.bytes.end, lines: progress.lines + output.extent.lines };
        let Some(fault) = output.extent.fault else { return Ok(Confirmed::Chunks(output.chunks)) };
        let cause = fault.describe(|field| match piece.part.layout.column_of(field) {
            Some(column) => format!("the column {}", quoted(&self.columns[column])),
            None => format!("column {}", field + 1),
        });
        Err(TableError::BadLine { file: piece.part.name, line: progress.lines + 1, cause }.into())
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
fn piece_bytes(total_bytes: u64, columns: usize) -> u64 {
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
