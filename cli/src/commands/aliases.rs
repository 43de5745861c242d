//! `arcwright models promote` and `rollback`

use std::path::Path;

use arcwright_proto::v1;
use arcwright_rpc::{Failure, Result};
use clap::Args;
use tonic::Code;

use crate::backend::{Remote, open_model, stored_model};

#[derive(Args)]
pub struct Promote {
    /// A stored model's id or alias, or a model's file
    model: String,
    /// A name of small letters, digits, "-", "_" and "."
    alias: String,
    /// Fails unless the alias names this model now, or with "none" unless it is new
    #[arg(long, value_name = "ID")]
    expect: Option<String>,
    /// Goes ahead even if variables or states of the model in service are lost
    #[arg(long)]
    force: bool,
}

#[derive(Args)]
pub struct Rollback {
    /// The alias to move back
    alias: String,
    /// Goes ahead even if variables or states of the model in service are lost
    #[arg(long)]
    force: bool,
}

impl Promote {
    pub async fn run(self, remote: &Remote) -> Result<v1::Alias> {
        // Without --expect, it is a move made by someone else during this command that is not overwritten.
        let expected = match self.expect.as_deref() {
            Some("none") => String::new(),
            Some(id) => stored_model(id).unwrap_or(id).to_owned(),
            None => find(remote, &self.alias).await?.unwrap_or_default().model_id,
        };
        let model_id = match stored_model(&self.model) {
            None if Path::new(&self.model).is_file() => {
                remote.import_model(&open_model(&self.model, None).await?).await?.id
            }
            stored => stored.unwrap_or(&self.model).to_owned(),
        };
        swap(remote, self.alias, expected, model_id, self.force).await
    }
}

impl Rollback {
    pub async fn run(self, remote: &Remote) -> Result<v1::Alias> {
        let alias = find(remote, &self.alias).await?.ok_or_else(|| Failure::not_found("alias", &self.alias))?;
        if alias.previous_model_id.is_empty() {
            let message = format!("the alias {:?} has no earlier model to go back to", alias.name);
            return Err(Failure::new(Code::FailedPrecondition, "NO_PREVIOUS_MODEL", message));
        }
        swap(remote, alias.name, alias.model_id, alias.previous_model_id, self.force).await
    }
}

async fn find(remote: &Remote, name: &str) -> Result<Option<v1::Alias>> {
    Ok(remote.aliases().await?.into_iter().find(|alias| alias.name == name))
}

async fn swap(remote: &Remote, alias: String, expected: String, model_id: String, force: bool) -> Result<v1::Alias> {
    let request = v1::ModelServicePromoteRequest { alias, model_id, expected_model_id: Some(expected), force };
    let promoted = remote.persist(|| async { remote.answer(remote.models().promote(request.clone()).await) });
    Ok(promoted.await?.alias.unwrap_or_default())
}
