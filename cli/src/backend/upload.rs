//! Streams files and folders to a server.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use arcwright_proto::v1;
use arcwright_proto::v1::dataset_service_upload_request::Content;
use arcwright_rpc::{PART_BYTES, Result};
use arcwright_table::Input;
use futures_util::stream;
use tokio::sync::mpsc;
use walkdir::WalkDir;

use super::Remote;
use crate::files::unreadable;

type Part = v1::DatasetServiceUploadRequest;

struct ListedFile {
    path: PathBuf,
    bytes: u64,
    /// All of its first part but the content.
    heading: Part,
}

/// The size goes first, so that an upload that stops early can't pass for a shorter table.
pub(super) async fn upload(remote: &Remote, inputs: Vec<Input>, options: v1::ReadOptions) -> Result<String> {
    let mut files = Vec::new();
    for input in &inputs {
        files.extend(list(input).map_err(|error| unreadable(&input.name, &error))?);
    }
    let total_bytes = Some(files.iter().map(|file| file.bytes).sum());
    if let Some(ListedFile { heading, .. }) = files.first_mut() {
        (heading.read_options, heading.total_bytes) = (Some(options), total_bytes);
    }
    let (sender, mut receiver) = mpsc::channel(4);
    let send_all = move || {
        let send = |file| send(file, &sender).map_err(|error| unreadable(&file.path.display().to_string(), &error));
        files.iter().try_for_each(send)
    };
    let reading = async { tokio::task::spawn_blocking(send_all).await? };
    let parts = stream::poll_fn(move |context| receiver.poll_recv(context));
    let ((), uploaded) = tokio::try_join!(reading, async { remote.answer(remote.datasets().upload(parts).await) })?;
    Ok(uploaded.dataset.unwrap_or_default().id)
}

fn list(input: &Input) -> io::Result<Vec<ListedFile>> {
    let mut files = Vec::new();
    let entries = WalkDir::new(&input.path).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|it| it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b".")) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = if files.is_empty() { input.name.clone() } else { String::new() };
            let path_in_folder = entry.path().strip_prefix(&input.path).unwrap_or(entry.path());
            let heading = Part { name, path_in_folder: path_in_folder.to_string_lossy().into(), ..Part::default() };
            files.push(ListedFile { bytes: entry.metadata()?.len(), path: entry.into_path(), heading });
        }
    }
    if files.is_empty() { Err(io::Error::other("the folder holds no files")) } else { Ok(files) }
}

fn send(listed: &ListedFile, sender: &mpsc::Sender<Part>) -> io::Result<()> {
    let (mut part, mut file, mut has_more) = (listed.heading.clone(), File::open(&listed.path)?, true);
    // If the call has failed, its own error says why.
    while has_more && !sender.is_closed() {
        let mut bytes = Vec::with_capacity(PART_BYTES);
        has_more = (&mut file).take(PART_BYTES as u64).read_to_end(&mut bytes)? == PART_BYTES;
        part.content = Some(Content::Data(bytes.into()));
        sender.blocking_send(std::mem::take(&mut part)).ok();
    }
    Ok(())
}
