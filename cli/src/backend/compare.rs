//! Comparing two structures, here or on a server.

use arcwright_proto::v1;
use arcwright_report::Comparison;
use arcwright_rpc::Result;
use arcwright_rpc::convert::Wire;
use futures_util::TryStreamExt;

use super::{Backend, Place, Remote, open_structure};

pub async fn compare([first, second]: [&str; 2], remote: Option<Remote>) -> Result<Comparison> {
    let server = remote.map(|remote| Backend { place: Place::Server(remote), request_id: String::new() });
    let Some(backend @ Backend { place: Place::Server(remote), .. }) = &server else {
        let (first, second) = (open_structure(first, None).await?, open_structure(second, None).await?);
        return Ok(arcwright_report::compare(&first, &second)?);
    };
    let (first, second) = (Some(backend.structure(first).await?), Some(backend.structure(second).await?));
    let parts = remote.answer(remote.models().compare(v1::ModelServiceCompareRequest { first, second }).await)?;
    let parts = parts.map_ok(|response| response.part.unwrap_or_default()).try_collect().await;
    Comparison::from_wire(parts.map_err(|status| remote.failure(status))?)
}
