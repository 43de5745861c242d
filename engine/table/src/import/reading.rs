//! Has a plan's pieces read, and puts what they yield in order.

use rayon::prelude::*;

use super::part::{Format, Part};
use super::piece::Span;
use crate::csv::Fault;
use crate::error::quoted;
use crate::{Chunk, Piece, PieceOutput, Plan, Profile, TableError};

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
        let mut profile = Profile::new(self.columns().to_vec(), self.origin());
        let later = self.read_in_order(batch, read, |chunks| {
            profile.add(&chunks.iter().collect::<Vec<_>>(), None)?;
            chunks.into_iter().try_for_each(&mut keep)
        })?;
        profile.notices = [self.notices(), &later].concat();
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
        let cause = fault.describe(|field| match piece.part.field_map.column_of(field) {
            Some(column) => format!("the column {}", quoted(&self.columns()[column])),
            None => format!("column {}", field + 1),
        });
        Err(TableError::BadLine { file: piece.part.name, line: progress.lines + 1, cause }.into())
    }
}
