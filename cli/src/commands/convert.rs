//! `arcwright convert`

use std::path::PathBuf;

use arcwright_report::{Picture, draw_structure};
use arcwright_rpc::Result;
use clap::Args;

use crate::backend::{open_model, open_structure};
use crate::files::{ModelOutputs, PendingFile};
use crate::flags::ServerFlags;
use crate::output;

#[derive(Args)]
#[command(after_help = "Example:\n  arcwright convert model.json model.bif")]
pub struct Convert {
    /// A model's file or model:ID; for a picture, also a CSV file of arcs
    model: String,
    /// The file to write, whose ending picks the format: .json, .bif, .xml, .net, .xdsl, .csv, .svg, .html or .dot
    file: PathBuf,
    #[command(flatten)]
    server: ServerFlags,
}

impl Convert {
    pub async fn run(self) -> Result<()> {
        let remote = self.server.remote()?;
        let notices = if let Some(picture) = Picture::from_path(&self.file) {
            let (text, notices) = draw_structure(&open_structure(&self.model, remote.as_ref()).await?, picture)?;
            PendingFile::write_whole(&self.file, &text)?;
            notices
        } else {
            ModelOutputs::new(&[self.file], &[])?.write(&open_model(&self.model, remote.as_ref()).await?)?
        };
        output::notices(&notices);
        Ok(())
    }
}
