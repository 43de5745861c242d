//! Writes an upload to the spool folder, from which it is read like any other files.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use arcwright_proto::v1;
use arcwright_proto::v1::dataset_service_upload_request::Content;
use arcwright_rpc::{Failure, Result};
use arcwright_table::Input;
use bytes::Bytes;
use bytesize::ByteSize;
use prost::Message;
use tempfile::TempDir;
use tokio::fs::{self, File};
use tokio::io::AsyncWriteExt;
use tokio::sync::{OwnedSemaphorePermit, TryAcquireError};
use tonic::{Code, Streaming};

use crate::{Coordinator, MAX_UPLOADS, content_id, spool_failure, stopping};

const MAX_FILES: usize = 100_000;
const MAX_NAME_BYTES: usize = 1024;
const SILENCE_LIMIT: Duration = Duration::from_secs(300);

pub(super) struct Upload {
    /// Follows from the names, the content and the options.
    pub id: String,
    pub inputs: Vec<Input>,
    pub read_options: v1::ReadOptions,
    /// The files go with it, also when the client goes away.
    pub folder: TempDir,
    _turn: OwnedSemaphorePermit,
}

impl Coordinator {
    /// Datasets and models share the bound on uploads at once.
    pub(super) fn upload_turn(&self) -> Result<OwnedSemaphorePermit> {
        self.uploads.clone().try_acquire_owned().map_err(|error| match error {
            TryAcquireError::Closed => stopping(),
            TryAcquireError::NoPermits => {
                let message = format!("the coordinator takes at most {MAX_UPLOADS} uploads at once");
                Failure::new(Code::ResourceExhausted, "TOO_MANY_UPLOADS", message)
            }
        })
    }
}

/// The next part of an upload. One that has gone silent does not keep its space for ever.
pub(super) async fn next_part<T>(messages: &mut Streaming<T>) -> Result<Option<T>> {
    let message = format!("nothing of the upload came for {} seconds", SILENCE_LIMIT.as_secs());
    let next = tokio::time::timeout(SILENCE_LIMIT, messages.message()).await;
    Ok(next.map_err(|_| Failure::new(Code::DeadlineExceeded, "UPLOAD_STALLED", message))??)
}

pub(super) fn check_size(bytes: u64, limit: u64) -> Result<()> {
    let message = || format!("the upload is larger than the coordinator's limit of {}", ByteSize(limit));
    if bytes <= limit { Ok(()) } else { Err(Failure::new(Code::ResourceExhausted, "TOO_LARGE", message())) }
}

impl Upload {
    pub async fn receive(
        coordinator: &Coordinator,
        mut messages: Streaming<v1::DatasetServiceUploadRequest>,
    ) -> Result<Self> {
        let (turn, folder) = (coordinator.upload_turn()?, coordinator.spool_folder()?);
        let (mut inputs, mut first, mut file) = (Vec::<Input>::new(), None, None::<File>);
        let (mut hasher, mut files, mut received) = (blake3::Hasher::new(), 0, 0);
        while let Some(message) = next_part(&mut messages).await? {
            let (_, announced) = first.get_or_insert((message.read_options.unwrap_or_default(), message.total_bytes));
            let content: Bytes = match message.content {
                Some(Content::Data(bytes)) => bytes,
                Some(Content::Text(text)) => text.into(),
                None => Bytes::new(),
            };
            received += content.len() as u64;
            check_size(received.max(announced.unwrap_or(0)), coordinator.limits.upload_bytes)?;
            let starts_input = inputs.is_empty() || !message.name.is_empty();
            if starts_input {
                let name = &message.name[..message.name.floor_char_boundary(MAX_NAME_BYTES)];
                let name = if name.is_empty() { "the upload" } else { name }.to_owned();
                inputs.push(Input { path: folder.path().join(inputs.len().to_string()), name });
            }
            if let Some(input) = inputs.last().filter(|_| starts_input || !message.path_in_folder.is_empty()) {
                files += 1;
                if files > MAX_FILES {
                    let message = format!("an upload may have at most {MAX_FILES} files");
                    return Err(Failure::new(Code::ResourceExhausted, "TOO_LARGE", message));
                }
                // Hashing the digest so far marks where the last file ended.
                let boundary = (hasher.finalize(), &input.name, &message.path_in_folder);
                hasher.update(format!("{boundary:?}").as_bytes());
                flush(file.replace(create(&input.path, &message.path_in_folder).await?)).await?;
            }
            hasher.update(&content);
            if let Some(file) = &mut file {
                file.write_all(&content).await.map_err(spool_failure)?;
            }
            metrics::counter!("arcwright_uploaded_bytes_total").increment(content.len() as u64);
        }
        flush(file).await?;
        let (read_options, announced) = first.ok_or_else(|| Failure::invalid("BAD_TABLE", "the upload is empty"))?;
        if let Some(announced) = announced.filter(|&announced| announced != received) {
            let message = format!("the upload had {received} bytes, not the {announced} announced; did a file change?");
            return Err(Failure::invalid("UPLOAD_INCOMPLETE", message));
        }
        let id = content_id(hasher.update(&read_options.encode_to_vec()));
        Ok(Self { id, inputs, read_options, folder, _turn: turn })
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
        ErrorKind::AlreadyExists | ErrorKind::NotADirectory | ErrorKind::InvalidFilename | ErrorKind::InvalidInput => {
            refused(&format!("cannot be used: {}", error.kind()))
        }
        _ => spool_failure(error),
    })
}

async fn flush(file: Option<File>) -> Result<()> {
    match file {
        Some(mut file) => file.flush().await.map_err(spool_failure),
        None => Ok(()),
    }
}
