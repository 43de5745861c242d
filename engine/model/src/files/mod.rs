//! Reading and writing models, in whichever format.

mod arcs;
mod bif;
mod instances;
mod interchange;
mod json;
mod net;
mod xdsl;
mod xml;
mod xmlbif;

use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

pub use arcs::read_arcs;

use crate::{Model, ModelError, Network, Structure};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// Our own, which loses nothing.
    Json,
    Bif,
    XmlBif,
    /// Hugin's.
    Net,
    /// GeNIe's.
    Xdsl,
    /// A CSV file of arcs, with no tables.
    Arcs,
}

impl Format {
    /// The format that the file's ending stands for, in any letter case.
    pub fn from_path(path: &Path) -> Result<Self, ModelError> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("json") => Ok(Self::Json),
            Some("bif") => Ok(Self::Bif),
            Some("xml" | "xmlbif" | "bifxml") => Ok(Self::XmlBif),
            Some("net") => Ok(Self::Net),
            Some("xdsl") => Ok(Self::Xdsl),
            Some("dot" | "svg" | "html") => Err(ModelError::WriteOnly),
            Some("csv") => Ok(Self::Arcs),
            _ => Err(ModelError::UnknownEnding(path.display().to_string())),
        }
    }
}

/// Reads a network or a list of arcs.
pub fn read_structure(bytes: &[u8], format: Format) -> Result<Structure, ModelError> {
    match format {
        Format::Arcs => arcs::read(text_of(bytes)?).map(Structure::Arcs),
        _ => read_network(bytes, format).map(Arc::new).map(Structure::Network),
    }
}

/// Reads a file that has probability tables.
pub fn read_network(bytes: &[u8], format: Format) -> Result<Network, ModelError> {
    match format {
        Format::Json => json::read(text_of(bytes)?),
        Format::Bif => bif::read(text_of(bytes)?),
        Format::XmlBif => xmlbif::read(&xml::decode(bytes)?),
        Format::Net => net::read(text_of(bytes)?),
        Format::Xdsl => xdsl::read(&xml::decode(bytes)?),
        Format::Arcs => Err(ModelError::NoTables),
    }
}

/// Reads a model of either kind.
pub fn read_model(bytes: &[u8], format: Format) -> Result<Model, ModelError> {
    match format {
        Format::Json => json::read_model(text_of(bytes)?),
        _ => read_network(bytes, format).map(Arc::new).map(Model::Network),
    }
}

/// As [`write_network`], for a model of either kind.
pub fn write_model(model: &Model, format: Format, out: &mut impl Write) -> Result<Vec<String>, ModelError> {
    match (model, format) {
        (Model::Network(network), _) => write_network(network, format, out),
        (Model::Instances(graph), Format::Json) => {
            let mut out: Output = BufWriter::with_capacity(1 << 16, out);
            instances::write(graph, &mut out)?;
            Ok(out.flush().map(|()| Vec::new())?)
        }
        (Model::Instances(_), _) => Err(ModelError::OnlyJson),
    }
}

/// Writes the network, through a buffer of its own, and returns notices of what the format changed or left out.
pub fn write_network(network: &Network, format: Format, out: &mut impl Write) -> Result<Vec<String>, ModelError> {
    let mut out: Output = BufWriter::with_capacity(1 << 16, out);
    let notices = match format {
        Format::Json => json::write(network, &mut out).map(|()| Vec::new())?,
        Format::Bif => bif::write(network, &mut out)?,
        Format::XmlBif => xmlbif::write(network, &mut out)?,
        Format::Net => net::write(network, &mut out)?,
        Format::Xdsl => xdsl::write(network, &mut out)?,
        Format::Arcs => arcs::write(network, &mut out)?,
    };
    out.flush()?;
    Ok(notices)
}

type Output<'a> = BufWriter<&'a mut dyn Write>;

/// Writes `a, b, c`.
fn write_list(out: &mut Output, items: impl IntoIterator<Item = impl serde::Serialize>) -> std::io::Result<()> {
    write_separated(out, ", ", items)
}

/// Writes each item as JSON, which gives a float the fewest digits that read back to the same bits.
fn write_separated(
    out: &mut Output,
    separator: &str,
    items: impl IntoIterator<Item = impl serde::Serialize>,
) -> std::io::Result<()> {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.write_all(separator.as_bytes())?;
        }
        serde_json::to_writer(&mut *out, &item)?;
    }
    Ok(())
}

fn text_of(bytes: &[u8]) -> Result<&str, ModelError> {
    let text = str::from_utf8(bytes)
        .map_err(|error| error_after(&bytes[..error.valid_up_to()], "the text is not UTF-8; save it as UTF-8"))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if text.trim_start().is_empty() { Err(ModelError::BadFile("the file is empty".to_owned())) } else { Ok(text) }
}

/// An error on the line where `read`, the start of the file, ends.
fn error_after(read: &[u8], cause: impl ToString) -> ModelError {
    ModelError::AtLine { line: 1 + read.iter().filter(|&&byte| byte == b'\n').count(), cause: cause.to_string() }
}
