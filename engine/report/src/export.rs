//! Everything that a model can be written as.

use std::io::Write;
use std::path::Path;

use arcwright_model::{Format, Model, ModelError, Structure, write_model};

use crate::drawing::{Drawing, LaidOut};
use crate::sample::Sample;
use crate::{Comparison, ReportError, pages};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Picture {
    Dot,
    Svg,
    /// A self-contained page.
    Html,
}

impl Picture {
    /// The kind that the file's ending stands for, in any letter case.
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "dot" => Some(Self::Dot),
            "svg" => Some(Self::Svg),
            "html" => Some(Self::Html),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Export {
    File(Format),
    Picture(Picture),
}

impl Export {
    pub fn from_path(path: &Path) -> Result<Self, ModelError> {
        Picture::from_path(path).map_or_else(|| Format::from_path(path).map(Self::File), |it| Ok(Self::Picture(it)))
    }

    /// Returns notices of what the format changed or left out.
    pub fn write(self, model: &Model, out: &mut impl Write) -> Result<Vec<String>, ReportError> {
        match self {
            Self::File(format) => Ok(write_model(model, format, out)?),
            Self::Picture(picture) => {
                let (text, notices) = draw_structure(&Structure::Network(model.clone().into_network()?), picture)?;
                out.write_all(text.as_bytes()).map_err(ModelError::from)?;
                Ok(notices)
            }
        }
    }
}

/// The picture's text, and notices of what it leaves out.
pub fn draw_structure(structure: &Structure, picture: Picture) -> Result<(String, Vec<String>), ReportError> {
    let sample = match structure {
        Structure::Network(network) => Some(Sample::new(network)?),
        Structure::Arcs(_) => None,
    };
    let drawing = Drawing::of_structure(structure, sample.as_ref());
    draw(drawing, picture, |graph| pages::model_page(structure, sample.as_ref(), graph))
}

/// Both graphs as one picture, under the names that the user knows them by.
pub fn draw_comparison(
    comparison: &Comparison,
    names: [&str; 2],
    picture: Picture,
) -> Result<(String, Vec<String>), ReportError> {
    let page = |graph: &LaidOut| Ok(pages::comparison_page(comparison, names, graph));
    draw(Drawing::of_comparison(comparison), picture, page)
}

fn draw(
    drawing: Drawing,
    picture: Picture,
    page: impl FnOnce(&LaidOut) -> Result<String, ReportError>,
) -> Result<(String, Vec<String>), ReportError> {
    if picture == Picture::Dot {
        return Ok((drawing.dot(), Vec::new()));
    }
    let graph = drawing.lay_out()?;
    let text = if picture == Picture::Svg { graph.svg_file() } else { page(&graph)? };
    Ok((text, Vec::from_iter(graph.notice)))
}
