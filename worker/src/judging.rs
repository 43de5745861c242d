//! Judges a model on a shard's rows.

use arcwright_inference::{DEFAULT_MEMORY_BUDGET, Judge, Judgement, MessagePassing, Rows};
use arcwright_model::Model;
use arcwright_rpc::Result;
use arcwright_rpc::pool::Interest;
use arcwright_rpc::worker::JudgeRequest;
use arcwright_schema::{StateCode, Variable};
use arcwright_stats::{Extract, View};
use rayon::prelude::*;

use crate::rows::Loaded;

const ROWS_AT_ONCE: usize = 1024;

enum AnyJudge {
    Network(Judge),
    Instances(MessagePassing),
}

/// One judgement for each of the parts asked for.
pub(crate) fn judge(
    loaded: &Loaded,
    view: &View,
    request: &JudgeRequest,
    parts: &[u32],
    interest: &Interest,
) -> Result<Vec<Judgement>> {
    let judge = match request.model.clone() {
        Model::Network(network) => AnyJudge::Network(Judge::new(network, request.target)?),
        Model::Instances(graph) => AnyJudge::Instances(MessagePassing::new(graph, DEFAULT_MEMORY_BUDGET)),
    };
    let extracts = loaded.shard.extracts(view, ROWS_AT_ONCE)?;
    let judge_extract = |extract: &Extract| {
        interest.check()?;
        let column = |variable: &Variable| codes(loaded, extract, variable);
        let columns: Vec<_> = request.model.schema().variables().iter().map(column).collect();
        let (weights, count) = (extract.weights.as_deref(), extract.row_numbers().len());
        Ok(match &judge {
            AnyJudge::Network(judge) => judge.judge_weighted(&columns, weights)?,
            AnyJudge::Instances(model) => {
                model.judge(Rows::new(model.schema(), &columns, count)?, weights, request.target)?
            }
        })
    };
    let merge = |mut sum: Judgement, part: Judgement| {
        sum.merge(&part);
        Ok(sum)
    };
    let judge_part = |&part: &u32| {
        let own = extracts.par_iter().skip(part as usize).step_by(request.part_count.max(1) as usize);
        own.map(judge_extract).try_reduce(Judgement::default, merge)
    };
    parts.iter().map(judge_part).collect()
}

/// The shard's states begin with the model's. A later one is unknown to the model, and so is unobserved.
fn codes(loaded: &Loaded, extract: &Extract, variable: &Variable) -> Vec<u16> {
    let Some(id) = loaded.schema.id(&variable.name) else {
        return vec![StateCode::MISSING.0; extract.row_numbers().len()];
    };
    let known = |code: u16| if usize::from(code) < variable.state_count() { code } else { StateCode::MISSING.0 };
    extract.codes(id).into_iter().map(known).collect()
}
