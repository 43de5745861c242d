//! `arcwright convert`

use std::path::PathBuf;

use arcwright_rpc::Result;
use clap::Args;

use crate::backend::open_network;
use crate::files::ModelOutputs;
use crate::flags::ServerFlags;
use crate::output;

#[derive(Args)]
#[command(after_help = "Example:\n  arcwright convert model.json model.bif")]
pub struct Convert {
    /// A model's file, or model:ID
    model: String,
    /// The file to write, whose ending picks the format
    file: PathBuf,
    #[command(flatten)]
    server: ServerFlags,
}

impl Convert {
    pub async fn run(self) -> Result<()> {
        let outputs = ModelOutputs::new(&[self.file], &[])?;
        let network = open_network(&self.model, self.server.remote()?.as_ref()).await?;
        output::notices(&outputs.write(&network)?);
        Ok(())
    }
}
