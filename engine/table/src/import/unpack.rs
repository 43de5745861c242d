//! From compressed files, workbooks and other encodings to a file of UTF-8 text or Parquet. Content tells which it is.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use zip::ZipArchive;

use super::staging::{Copies, Draft};
use super::workbook;
use crate::{ReadOptions, TableError, parquet};

const BLOCK_BYTES: usize = 32 << 10;
/// How much text the detector sees, from the first block that is not ASCII.
const DETECTED_BYTES: u64 = 256 << 10;

/// A file that can be read in pieces.
pub(super) struct Unpacked {
    pub path: PathBuf,
    pub file: File,
    /// Its first few bytes.
    pub opening: Vec<u8>,
    pub is_copy: bool,
    /// Whether it is a workbook's sheet, as CSV.
    pub is_sheet: bool,
}

impl Unpacked {
    fn open(path: PathBuf, name: &str, is_copy: bool) -> Result<Self, TableError> {
        let (mut file, mut opening) = (File::open(&path).map_err(TableError::io(name))?, Vec::new());
        (&file).take(64).read_to_end(&mut opening).and_then(|_| file.rewind()).map_err(TableError::io(name))?;
        Ok(Self { path, file, opening, is_copy, is_sheet: false })
    }

    /// Binary bytes follow the magic at once, which tells it from a header such as `PAR1,PAR2`.
    pub fn is_parquet(&self) -> bool {
        let is_binary = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace();
        self.opening.strip_prefix(parquet::MAGIC).is_some_and(|rest| rest.iter().any(is_binary))
    }
}

pub(super) fn unpack(
    path: PathBuf,
    name: &str,
    options: &ReadOptions,
    copies: &Copies,
    notices: &mut Vec<String>,
) -> Result<Unpacked, TableError> {
    let original = Unpacked::open(path, name, false)?;
    let (file, draft) = (&original.file, || copies.draft(name));
    let copy = match original.opening[..] {
        [0x1f, 0x8b, ..] => Some(drain(flate2::read::MultiGzDecoder::new(file), file, draft()?)?),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Some(drain(zstd::Decoder::new(file).map_err(damaged(name))?, file, draft()?)?)
        }
        [b'P', b'K', 3, 4, ..] => {
            let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged(name))?;
            if workbook::is_workbook(&archive) {
                workbook::check_sizes(&mut archive, name)?;
                let sheet = workbook::copy_sheet(file, options.sheet.as_deref(), copies, name, notices)?;
                return Ok(Unpacked { is_sheet: true, ..Unpacked::open(sheet, name, true)? });
            }
            let index = only_file(&archive, name)?;
            Some(drain(archive.by_index(index).map_err(damaged(name))?, file, draft()?)?)
        }
        _ => None,
    };
    if options.sheet.is_some() {
        return Err(TableError::BadOption { flag: "--sheet", cause: format!("{name} is not an xlsx workbook") });
    }
    let plain = copy.map_or(Ok(original), |copy| Unpacked::open(copy, name, true))?;
    let encoding = match Encoding::for_bom(&plain.opening).map(|(marked, _)| marked).or(options.encoding) {
        _ if plain.is_parquet() => None,
        Some(known) => Some(known),
        // Binary files are refused for what they are.
        None if plain.opening.contains(&0) => None,
        None => detect_encoding(&plain.path, name, BLOCK_BYTES as u64, notices)?,
    };
    match encoding.filter(|&encoding| encoding != UTF_8) {
        Some(encoding) => Unpacked::open(transcode(&plain.path, 0..u64::MAX, encoding, draft()?)?, name, true),
        None => Ok(plain),
    }
}

pub(super) fn damaged<E: std::fmt::Display>(name: &str) -> impl Fn(E) -> TableError {
    move |cause| TableError::bad_file(name, format!("the file cannot be unpacked ({cause})"))
}

fn only_file<R: Read + Seek>(archive: &ZipArchive<R>, name: &str) -> Result<usize, TableError> {
    let is_content = |&index: &usize| {
        let path = archive.name_for_index(index).and_then(Result::ok);
        path.is_some_and(|path| !path.ends_with('/') && !path.starts_with("__MACOSX/"))
    };
    match (0..archive.len()).filter(is_content).collect::<Vec<_>>()[..] {
        [index] => Ok(index),
        _ => Err(TableError::bad_file(name, "a zip file must be an xlsx workbook, or hold one table and nothing else")),
    }
}

/// `reader` reads from `source`.
fn drain(mut reader: impl Read, mut source: &File, mut draft: Draft) -> Result<PathBuf, TableError> {
    let mut block = vec![0; 8 * BLOCK_BYTES];
    loop {
        match reader.read(&mut block).map_err(damaged(draft.name))? {
            0 => return draft.keep(),
            length => draft.write(&block[..length], source.stream_position().map_err(TableError::io(draft.name))?)?,
        }
    }
}

pub(super) fn transcode(
    path: &Path,
    bytes: Range<u64>,
    encoding: &'static Encoding,
    draft: Draft,
) -> Result<PathBuf, TableError> {
    let mut file = File::open(path).map_err(TableError::io(draft.name))?;
    file.seek(SeekFrom::Start(bytes.start)).map_err(TableError::io(draft.name))?;
    let text = DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build((&file).take(bytes.end - bytes.start));
    drain(text, &file, draft)
}

/// `None` if the first `searched` bytes are ASCII, or the first word that is not is UTF-8.
pub(super) fn detect_encoding(
    path: &Path,
    name: &str,
    searched: u64,
    notices: &mut Vec<String>,
) -> Result<Option<&'static Encoding>, TableError> {
    let text = File::open(path).and_then(|file| legacy_text(&file, searched)).map_err(TableError::io(name))?;
    Ok(text.map(|text| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&text, false);
        let encoding = detector.guess(None, Utf8Detection::Deny);
        notices
            .push(format!("text that is not UTF-8 was read as {}; if that is wrong, give --encoding", encoding.name()));
        encoding
    }))
}

fn legacy_text(file: &File, searched: u64) -> io::Result<Option<Vec<u8>>> {
    let (mut start, mut text) = (file.take(searched), Vec::new());
    while text.is_ascii() {
        text.clear();
        if (&mut start).take(BLOCK_BYTES as u64).read_to_end(&mut text)? == 0 {
            return Ok(None);
        }
    }
    file.take(DETECTED_BYTES).read_to_end(&mut text)?;
    let word = text.split(u8::is_ascii).find(|word| !word.is_empty()).unwrap_or_default();
    Ok(str::from_utf8(word).is_err().then_some(text))
}
