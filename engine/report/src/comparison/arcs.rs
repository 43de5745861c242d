//! Whether an arc that only one model has shows that the domains differ.

use arcwright_schema::{SchemaError, VariableId};

use super::noise::{Noise, Side, in_series};
use super::{ChangedArc, Verdict};

/// An arc of information `I` gains `2·N·I` in twice the log-likelihood, and BIC charges `ln N` for each parameter.
/// So its absence means something only if the other model's rows would surely have paid for it.
pub(super) fn judge(changed: &mut ChangedArc, has: &Side, lacks: &Side, noise: Noise) -> Result<(), SchemaError> {
    let ends = |side: &Side| -> Result<_, SchemaError> {
        Ok((side.schema().require(&changed.arc.parent)?, side.schema().require(&changed.arc.child)?))
    };
    let ((parent, child), (other_parent, other_child)) = (ends(has)?, ends(lacks)?);
    let rest = || has.sample.network.dag().parents(child).iter().copied().filter(|&it| it != parent);
    let own = has.sample.arc_information(parent, child);
    let other_rest = rest().filter_map(|it| lacks.schema().id(&has.schema()[it].name));
    let implied = lacks.sample.information(other_parent, other_child, other_rest);

    // The other search would have paid for the arc beside its own parents, or else for this whole family.
    let other_parents = lacks.sample.network.dag().parents(other_child).iter().copied();
    let parameters =
        parameters(has, parent, child, rest()).max(parameters(lacks, other_parent, other_child, other_parents));
    let rows = in_series(has.sampled_rows(), lacks.sampled_rows());
    let is_beyond_noise = |nats: f64| {
        let surely = (noise.least(own.degrees, 2.0 * rows * own.nats) - own.degrees) / (2.0 * rows) - (own.nats - nats);
        let charge = parameters * (lacks.rows().ln() - 1.0).max(0.0) / (2.0 * lacks.rows());
        surely > charge + parameters / (2.0 * has.rows())
    };
    let are_exact = has.training_rows().is_none() && lacks.training_rows().is_none();
    changed.information = Some(own.nats);
    changed.verdict = if is_beyond_noise(own.nats - implied.nats) {
        Verdict::Real
    } else if implied.nats > own.nats / 2.0
        && 2.0 * lacks.sample.rows as f64 * implied.nats > noise.most(implied.degrees)
    {
        Verdict::Implied
    } else if are_exact {
        Verdict::Real
    } else {
        Verdict::TooFewRows
    };
    Ok(())
}

/// The parameters that a parent adds to a family.
fn parameters(side: &Side, parent: VariableId, child: VariableId, rest: impl Iterator<Item = VariableId>) -> f64 {
    let states = |id: VariableId| side.schema()[id].state_count() as f64;
    (states(parent) - 1.0) * (states(child) - 1.0) * rest.map(states).product::<f64>()
}
