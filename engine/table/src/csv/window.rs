//! Loads some whole records of a file and finds their separators, 64 bytes at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::{Fault, MAX_RECORD_BYTES, is_filler, is_line_break, is_padding};

const BLOCK: usize = 64;

/// Reusable buffers that hold a stretch of a file.
#[derive(Debug, Default)]
pub struct Window {
    /// The bytes, and at least a block more, so that wide loads need no care at the end.
    pub text: Vec<u8>,
    /// Where each token starts in `text`. It ends one byte before the next one starts.
    pub starts: Vec<u32>,
    /// For each line break outside quotes, the index of the token after it. CRLF has an empty record inside it.
    breaks: Vec<u32>,
}

pub fn read_at(mut file: &File, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(bytes)
}

impl Window {
    /// Loads about `size` bytes from the start of `range`, which is a record's, or more if that record needs more.
    /// The end of `range` ends the last record.
    pub fn load(
        &mut self,
        file: &File,
        range: Range<u64>,
        mut size: usize,
        delimiter: u8,
    ) -> io::Result<Result<(), Fault>> {
        loop {
            let is_last = range.end - range.start < size as u64;
            let length = if is_last { (range.end - range.start) as usize + 1 } else { size };
            if self.text.len() < length + 2 * BLOCK {
                self.text.resize(length + 2 * BLOCK, 0);
            }
            // One byte more tells a final CR from the first half of a CRLF.
            let stored = (range.end - range.start).min(length as u64 + 1) as usize;
            read_at(file, range.start, &mut self.text[..stored])?;
            self.text[stored] = b'\n';
            let is_in_quotes = dispatch!(Level::new(), simd => self.scan(simd, length, delimiter));
            if !self.breaks.is_empty() {
                return Ok(Ok(()));
            }
            if is_last || size >= MAX_RECORD_BYTES {
                return Ok(Err(if is_in_quotes { Fault::UnclosedQuote } else { Fault::TooLong }));
            }
            size = (size * 4).min(MAX_RECORD_BYTES);
        }
    }

    /// The tokens of each whole record.
    pub fn records(&self) -> impl Iterator<Item = Range<usize>> {
        self.breaks.iter().scan(0, |first, &next| Some(std::mem::replace(first, next as usize)..next as usize))
    }

    /// Where a token starts in the window.
    pub fn offset(&self, token: usize) -> usize {
        self.starts[token] as usize
    }

    /// The bytes of consecutive tokens, without the last separator.
    pub fn bytes(&self, tokens: Range<usize>) -> &[u8] {
        &self.text[self.offset(tokens.start)..self.offset(tokens.end) - 1]
    }

    /// Whether the record has only separators and blanks.
    pub fn is_filler(&self, record: Range<usize>, delimiter: u8) -> bool {
        self.bytes(record).iter().all(|&byte| is_filler(byte, delimiter))
    }

    /// How many lines end before `offset`, quoted ones included.
    pub fn lines_before(&self, offset: usize) -> u64 {
        dispatch!(Level::new(), simd => count_lines(simd, &self.text, offset))
    }

    /// Fills `starts` and `breaks`, and tells whether the text ends inside quotes.
    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, length: usize, delimiter: u8) -> bool {
        let Self { text, starts, breaks } = self;
        breaks.clear();
        let mut tokens = 1;
        let mut quoting = Quoting { inside: 0, may_open: 1 };
        for base in (0..length).step_by(BLOCK) {
            let block = u8x64::from_slice(simd, &text[base..base + BLOCK]);
            let valid = first_bits(length - base);
            let mut line_ends = (positions(block, b'\n') | positions(block, b'\r')) & valid;
            let mut separators = (positions(block, delimiter) & valid) | line_ends;
            let quotes = positions(block, b'"') & valid;
            if quotes | quoting.inside == 0 {
                quoting.may_open = separators >> 63;
            } else {
                separators &= !quoting.advance(quotes, separators, text, base, delimiter);
                line_ends &= separators;
            }

            while line_ends != 0 {
                let before = separators & (line_ends - 1) & !line_ends;
                breaks.push(tokens as u32 + before.count_ones());
                line_ends &= line_ends - 1;
            }
            if starts.len() < tokens + BLOCK {
                starts.resize(tokens + 16 * BLOCK, 0);
            }
            let groups = starts[tokens..tokens + BLOCK].as_chunks_mut::<8>().0;
            tokens += separators.count_ones() as usize;
            // Writing whole groups, surplus and all, makes the loop's length predictable.
            for (index, group) in groups.iter_mut().enumerate() {
                for start in group {
                    *start = base as u32 + 1 + separators.trailing_zeros();
                    separators &= separators.wrapping_sub(1);
                }
                if index > 0 && separators == 0 {
                    break;
                }
            }
        }
        quoting.inside != 0
    }
}

/// What one block's quotes leave to the next.
struct Quoting {
    /// All ones if it starts inside quotes.
    inside: u64,
    /// One if its first byte follows a separator or a closing quote.
    may_open: u64,
}

impl Quoting {
    /// The positions inside quotes in the block at `base`.
    ///
    /// Quotes open and close in turn (an escaped one closes and reopens), once those that are plain text are struck
    /// out: the ones that would open anywhere but at the start of a cell.
    #[inline(always)]
    fn advance(&mut self, mut quotes: u64, separators: u64, text: &[u8], base: usize, delimiter: u8) -> u64 {
        let mut inside = running_parity(quotes) ^ self.inside;
        let mut unchecked = u64::MAX;
        loop {
            let doubtful = quotes & inside & unchecked & !(((separators | quotes) << 1) | self.may_open);
            if doubtful == 0 {
                break;
            }
            let position = doubtful.trailing_zeros() as usize;
            unchecked &= !(1 << position);
            if !ends_at_cell_start(&text[..base + position], delimiter) {
                quotes &= !(1 << position);
                inside ^= u64::MAX << position;
            }
        }
        self.inside = 0u64.wrapping_sub(inside >> 63);
        self.may_open = (separators | quotes) >> 63;
        inside
    }
}

fn ends_at_cell_start(text: &[u8], delimiter: u8) -> bool {
    let last = text.iter().rfind(|&&byte| byte == delimiter || !is_padding(byte));
    last.is_none_or(|&byte| byte == delimiter || is_line_break(byte))
}

/// Bit `i` is the parity of bits `0..=i`.
#[inline(always)]
fn running_parity(mut bits: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        bits ^= bits << shift;
    }
    bits
}

#[inline(always)]
fn first_bits(count: usize) -> u64 {
    if count >= BLOCK { u64::MAX } else { (1 << count) - 1 }
}

#[inline(always)]
fn positions<S: Simd>(block: u8x64<S>, byte: u8) -> u64 {
    block.simd_eq(byte).to_bitmask()
}

#[inline(always)]
fn count_lines<S: Simd>(simd: S, text: &[u8], length: usize) -> u64 {
    let mut lines = 0;
    for base in (0..length).step_by(BLOCK) {
        let block = u8x64::from_slice(simd, &text[base..base + BLOCK]);
        let feeds = positions(block, b'\n');
        let before_feeds = (feeds >> 1) | (u64::from(text[base + BLOCK] == b'\n') << 63);
        let ends = feeds | (positions(block, b'\r') & !before_feeds);
        lines += u64::from((ends & first_bits(length - base)).count_ones());
    }
    lines
}
