//! Judges a network on a shard's rows.

use arcwright_inference::{Judge, Judgement};
use arcwright_rpc::Result;
use arcwright_rpc::pool::Interest;
use arcwright_rpc::worker::JudgeRequest;
use arcwright_schema::{StateCode, Variable};
use arcwright_stats::{Extract, View};
use rayon::prelude::*;

use crate::rows::Loaded;

const ROWS_AT_ONCE: usize = 1024;

/// One judgement for each of the parts asked for.
pub(crate) fn judge(
    loaded: &Loaded,
    view: &View,
    request: &JudgeRequest,
    parts: &[u32],
    interest: &Interest,
) -> Result<Vec<Judgement>> {
    let judge = Judge::new(request.network.clone(), request.target)?;
    let extracts = loaded.shard.extracts(view, ROWS_AT_ONCE)?;
    let judge_extract = |extract: &Extract| {
        interest.check()?;
        let column = |variable: &Variable| codes(loaded, extract, variable);
        let columns: Vec<_> = request.network.schema().variables().iter().map(column).collect();
        Ok(judge.judge_weighted(&columns, extract.weights.as_deref())?)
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

/// The shard's states begin with the network's. A later one is unknown to the network, and so is unobserved.
fn codes(loaded: &Loaded, extract: &Extract, variable: &Variable) -> Vec<u16> {
    let Some(id) = loaded.schema.id(&variable.name) else {
        return vec![StateCode::MISSING.0; extract.row_numbers().len()];
    };
    let known = |code: u16| if usize::from(code) < variable.state_count() { code } else { StateCode::MISSING.0 };
    extract.codes(id).into_iter().map(known).collect()
}
