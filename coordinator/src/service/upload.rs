//! Writes an upload to a temporary folder, from which it is read like any other files.

use std::path::{Component, Path, PathBuf};

use arcwright_proto::v1;
use arcwright_proto::v1::dataset_service_upload_request::Content;
use arcwright_rpc::{Failure, Result};
use arcwright_table::Input;
use bytes::Bytes;
use prost::Message;
use tempfile::TempDir;
use tokio::fs::{self, File};
use tokio::io::AsyncWriteExt;
use tonic::{Code, Streaming};

use crate::content_id;

pub(super) struct Upload {
    /// Follows from the names, the content and the options.
    pub id: String,
    pub inputs: Vec<Input>,
    pub read_options: v1::ReadOptions,
    /// The files go with it, also when the client goes away.
    _folder: TempDir,
}

impl Upload {
    pub async fn receive(mut messages: Streaming<v1::DatasetServiceUploadRequest>) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("arcwright-upload-").tempdir().map_err(cannot_write)?;
        let (mut inputs, mut read_options, mut file) = (Vec::<Input>::new(), None, None::<File>);
        let mut hasher = blake3::Hasher::new();
        while let Some(message) = messages.message().await? {
            read_options.get_or_insert(message.read_options.unwrap_or_default());
            let starts_input = inputs.is_empty() || !message.name.is_empty();
            if starts_input {
                let name = if message.name.is_empty() { "the upload".to_owned() } else { message.name };
                inputs.push(Input { path: folder.path().join(inputs.len().to_string()), name });
            }
            if let Some(input) = inputs.last().filter(|_| starts_input || !message.path_in_folder.is_empty()) {
                // Hashing the digest so far marks where the last file ended.
                let boundary = (hasher.finalize(), &input.name, &message.path_in_folder);
                hasher.update(format!("{boundary:?}").as_bytes());
                flush(file.replace(create(&input.path, &message.path_in_folder).await?)).await?;
            }
            let content: Bytes = match message.content {
                Some(Content::Data(bytes)) => bytes,
                Some(Content::Text(text)) => text.into(),
                None => continue,
            };
            hasher.update(&content);
            if let Some(file) = &mut file {
                file.write_all(&content).await.map_err(cannot_write)?;
            }
        }
        flush(file).await?;
        let read_options = read_options.ok_or_else(|| Failure::invalid("BAD_TABLE", "the upload is empty"))?;
        Ok(Self { id: content_id(hasher.update(&read_options.encode_to_vec())), inputs, read_options, _folder: folder })
    }
}

async fn create(input: &Path, path_in_folder: &str) -> Result<File> {
    let refused =
        |cause: &str| Failure::invalid("BAD_OPTION", format!("the path in the folder, {path_in_folder:?}, {cause}"));
    if !Path::new(path_in_folder).components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(refused("must be relative, with no \"..\""));
    }
    let path: PathBuf = input.join(path_in_folder).components().collect();
    let creating = async {
        fs::create_dir_all(path.parent().unwrap_or(input)).await?;
        File::create_new(&path).await
    };
    creating.await.map_err(|error| match error.kind() {
        std::io::ErrorKind::StorageFull => cannot_write(error),
        kind => refused(&format!("cannot be used: {kind}")),
    })
}

async fn flush(file: Option<File>) -> Result<()> {
    match file {
        Some(mut file) => file.flush().await.map_err(cannot_write),
        None => Ok(()),
    }
}

fn cannot_write(error: std::io::Error) -> Failure {
    Failure::new(Code::ResourceExhausted, "CANNOT_WRITE", format!("the coordinator cannot hold the upload: {error}"))
}
