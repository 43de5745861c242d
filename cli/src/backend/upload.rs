//! Streams files and folders to a server.

use std::fs::File;
use std::io::{self, Read};

use arcwright_proto::v1;
use arcwright_proto::v1::dataset_service_upload_request::Content;
use arcwright_rpc::{PART_BYTES, Result};
use arcwright_table::Input;
use futures_util::stream;
use tokio::sync::mpsc;
use walkdir::WalkDir;

use super::Remote;
use crate::files::{LocalTables, unreadable};

type Part = v1::DatasetServiceUploadRequest;

pub(super) async fn upload(remote: &Remote, tables: LocalTables, options: v1::ReadOptions) -> Result<String> {
    let (sender, mut receiver) = mpsc::channel(4);
    // The stream ends only once all has been read, so that a failure can't pass for a shorter table.
    let keep_open = sender.clone();
    let reading = async {
        let send_all = move || {
            let send = |input| send_input(input, &options, &sender).map_err(|error| unreadable(&input.name, &error));
            tables.inputs.iter().try_for_each(send)
        };
        match tokio::task::spawn_blocking(send_all).await? {
            Ok(()) => drop(keep_open),
            Err(failure) => {
                std::mem::forget(keep_open);
                return Err(failure);
            }
        }
        Ok(())
    };
    let parts = stream::poll_fn(move |context| receiver.poll_recv(context));
    let ((), uploaded) = tokio::try_join!(reading, async { remote.answer(remote.datasets().upload(parts).await) })?;
    Ok(uploaded.dataset.unwrap_or_default().id)
}

fn send_input(input: &Input, options: &v1::ReadOptions, sender: &mpsc::Sender<Part>) -> io::Result<()> {
    let mut part = Part { name: input.name.clone(), read_options: Some(options.clone()), ..Part::default() };
    let entries = WalkDir::new(&input.path).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|it| it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b".")) {
        let entry = entry?;
        if !entry.file_type().is_file() {
            continue;
        }
        part.path_in_folder =
            entry.path().strip_prefix(&input.path).unwrap_or(entry.path()).to_string_lossy().into_owned();
        let (mut file, mut has_more) = (File::open(entry.path())?, true);
        while has_more {
            let mut bytes = Vec::with_capacity(PART_BYTES);
            has_more = (&mut file).take(PART_BYTES as u64).read_to_end(&mut bytes)? == PART_BYTES;
            part.content = Some(Content::Data(bytes.into()));
            // If the call has failed, its own error says why.
            if sender.blocking_send(std::mem::take(&mut part)).is_err() {
                return Ok(());
            }
        }
    }
    if part.name.is_empty() { Ok(()) } else { Err(io::Error::other("the folder holds no files")) }
}
