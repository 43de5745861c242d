//! Draws rows, as a stream of messages.

use std::sync::Arc;

use arcwright_proto::v1;
use arcwright_rpc::{PART_BYTES, Result, pool};
use futures_util::{Stream, StreamExt, stream};

use crate::column::{self, blank_if_missing, packed_bytes};
use crate::served::within_limit;
use crate::{ServedModel, work_ahead};

const APPROXIMATE: &str = "exact inference would pass the memory budget, so the rows are approximate draws";

impl ServedModel {
    /// At least one message, so that even a sample of no rows names its columns. Rows are drawn only as they are read.
    pub fn sample(
        self: Arc<Self>,
        request: &v1::InferenceServiceSampleRequest,
    ) -> Result<impl Stream<Item = Result<v1::InferenceServiceSampleResponse>> + use<>> {
        let &v1::InferenceServiceSampleRequest { rows, seed, compact, .. } = request;
        let (observations, notices) = self.observations(request.evidence.as_ref())?;
        let row_bytes: usize = self.schema().variables().iter().map(|variable| packed_bytes(variable, compact).1).sum();
        let part_rows = (PART_BYTES / row_bytes).max(1);
        let shared = Arc::new((self, observations, notices));
        let parts = stream::iter((0..rows.max(1)).step_by(part_rows)).map(move |start| {
            let shared = shared.clone();
            pool::run(move |_| {
                let (model, observations, notices) = &*shared;
                let numbers = start..rows.min(start.saturating_add(part_rows as u64));
                let drawn = model.compiled.network("sampling")?.sample(observations, seed, numbers)?;
                let columns = model.schema().variables().iter().zip(&drawn.columns).map(|(variable, states)| {
                    column::pack(variable, states.iter().map(|&state| blank_if_missing(variable, state)), compact)
                });
                let notices = notices.iter().cloned().chain((!drawn.is_exact).then(|| APPROXIMATE.to_owned()));
                let part = v1::InferenceServiceSampleResponse {
                    model: model.id.clone(),
                    columns: columns.collect(),
                    exact: Some(drawn.is_exact),
                    notices: notices.filter(|_| start == 0).collect(),
                };
                within_limit(part, "the model has too many states for the compact form")
            })
        });
        Ok(parts.buffered(work_ahead()))
    }
}
