//! What `adapt` takes from a source network: its tables as priors, and a charge on arcs that it lacks.

use arcwright_model::Network;
use arcwright_schema::{Schema, Variable, VariableId};
use arcwright_stats::{Addition, Family, Neighbourhood};
use libm::{lgamma, log};

use crate::Statistics;

/// The numbers of rows that each row of the source's table may count for.
const WEIGHTS: [f64; 7] = [1.0, 4.0, 16.0, 64.0, 256.0, 1024.0, 4096.0];
/// The probability of a state that the source rules out or never saw.
const FLOOR: f64 = 1e-4;

/// How strongly the rows speak against the source's table for one variable.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Difference {
    pub variable: VariableId,
    /// The gain in log marginal likelihood over the source's table as it stands.
    pub gain: f64,
    pub rows: f64,
    /// `s`, if the source's table is used.
    pub source_weight: Option<f64>,
}

pub(crate) struct SourcePrior {
    charge: f64,
    /// For each variable, the source's parents that the table has too.
    parents: Vec<Vec<VariableId>>,
    /// Absent where the table lacks the variable or one of its parents.
    tables: Vec<Option<SourceTable>>,
}

struct SourceTable {
    family: Family,
    /// Laid out as the family's counts are. `None` for a configuration that the source does not know.
    rows: Vec<Option<Vec<f64>>>,
    /// The best of [`WEIGHTS`], unless the flat prior is better still.
    weight: Option<f64>,
    best_score: f64,
    flat_score: f64,
    /// The log-likelihood under the source's table.
    as_it_stands: f64,
    judged_rows: f64,
}

impl SourcePrior {
    pub fn new<S: Statistics>(statistics: &S, source: &Network, max_table_cells: u64) -> Result<Self, S::Error> {
        let schema = statistics.schema();
        let theirs = |id: VariableId| source.schema().id(&schema[id].name);
        let our_parents = |theirs| source.dag().parents(theirs).iter().map(|&it| schema.id(&source.schema()[it].name));
        let parents = schema.ids().map(|id| theirs(id).into_iter().flat_map(our_parents).flatten().collect()).collect();
        let whole_family = |id| Some(Family::new(id, our_parents(theirs(id)?).collect::<Option<Vec<_>>>()?));
        let fits =
            |family: &Family| schema.table_cells(family.variables()).is_some_and(|cells| cells <= max_table_cells);
        let families: Vec<Family> = schema.ids().filter_map(whole_family).filter(fits).collect();
        let mut tables: Vec<_> = schema.ids().map(|_| None).collect();
        for (counts, family) in statistics.family_counts(&families)?.into_iter().zip(families) {
            let (child, rows) = (family.child(), aligned_rows(schema, source, &family));
            tables[child.index()] = Some(SourceTable::new(family, rows, &counts, &schema[child]));
        }
        Ok(Self { charge: log(schema.len() as f64), parents, tables })
    }

    /// Turns a family's scores under the flat prior into `adapt`'s.
    pub fn adjust(&self, family: &Family, neighbourhood: &mut Neighbourhood, may_add: bool) {
        let (child, flat_score) = (family.child(), neighbourhood.score);
        let charge = |parent: &VariableId| if self.parents[child.index()].contains(parent) { 0.0 } else { self.charge };
        let table = self.tables[child.index()].as_ref();
        let bonus =
            |family: &Family| table.filter(|it| it.family == *family).map_or(0.0, |it| it.best_score - it.flat_score);
        let own_bonus = bonus(family);
        neighbourhood.score += own_bonus - family.parents().iter().map(charge).sum::<f64>();
        for (gain, parent) in neighbourhood.removal_gains.iter_mut().zip(family.parents()) {
            *gain += bonus(&family.without(*parent)) - own_bonus + charge(parent);
        }
        let additions = &mut neighbourhood.additions;
        additions.iter_mut().for_each(|addition| addition.gain -= own_bonus + charge(&addition.parent));
        // The addition that restores the source's family can gain even where it loses under the flat prior.
        if let Some(table) = table.filter(|_| may_add)
            && let Some(&parent) = table.family.parents().iter().find(|&&it| table.family.without(it) == *family)
        {
            additions.retain(|addition| addition.parent != parent);
            additions.push(Addition { parent, gain: table.best_score - flat_score });
        }
        additions.retain(|addition| addition.gain > 0.0);
    }

    /// The prior counts of each configuration of the family, where they come from the source.
    pub fn prior_rows(&self, family: &Family) -> Option<(f64, &[Option<Vec<f64>>])> {
        let table = self.tables[family.child().index()].as_ref().filter(|table| table.family == *family)?;
        Some((table.weight?, &table.rows))
    }

    /// Greatest first. `scores` are those of the learned `families`.
    pub fn differences(&self, schema: &Schema, families: &[Family], scores: &[f64]) -> Vec<Difference> {
        let difference = |table: &SourceTable| {
            let variable = table.family.child();
            let learned = &families[variable.index()];
            // Only with all the source's parents does the learned family describe the same distribution.
            let refines = table.family.parents().iter().all(|parent| learned.parents().contains(parent));
            let best = if refines { table.best_score.max(scores[variable.index()]) } else { table.best_score };
            let source_weight = self.prior_rows(learned).map(|(weight, _)| weight);
            Difference { variable, gain: (best - table.as_it_stands).max(0.0), rows: table.judged_rows, source_weight }
        };
        let mut differences: Vec<_> = self.tables.iter().flatten().map(difference).collect();
        differences
            .sort_by(|a, b| b.gain.total_cmp(&a.gain).then(schema[a.variable].name.cmp(&schema[b.variable].name)));
        differences
    }
}

/// Of one configuration's counts, and the source's row for it.
type RowTerm<'a> = dyn Fn(&[f64], Option<&[f64]>) -> f64 + 'a;

impl SourceTable {
    fn new(family: Family, rows: Vec<Option<Vec<f64>>>, counts: &[f64], child: &Variable) -> Self {
        let flat = vec![1.0 / child.state_count() as f64; child.state_count()];
        let occurring =
            counts.chunks_exact(flat.len()).zip(&rows).filter(|(counts, _)| counts.iter().any(|&it| it > 0.0));
        let occurring: Vec<_> = occurring.collect();
        // Sorted before they are added, so that the columns' order can't change a bit.
        let total = |term: &RowTerm| {
            let mut terms: Vec<f64> = occurring.iter().map(|(counts, row)| term(counts, row.as_deref())).collect();
            terms.sort_by(f64::total_cmp);
            terms.iter().sum::<f64>()
        };
        let under = |weight| {
            total(&|counts, row| row.map_or_else(|| evidence(counts, 1.0, &flat), |row| evidence(counts, weight, row)))
        };
        let flat_score = total(&|counts, _| evidence(counts, 1.0, &flat));
        let candidates = WEIGHTS.into_iter().map(|weight| (Some(weight), under(weight)));
        let (weight, best_score) =
            candidates.fold((None, flat_score), |best, it| if it.1 >= best.1 { it } else { best });
        let as_it_stands =
            total(&|counts, row| counts.iter().zip(row.unwrap_or(&flat)).map(|(n, &p)| n * log(p)).sum());
        let missing = |counts: &[f64]| child.missing_state.map_or(0.0, |state| counts[state.index()]);
        let judged_rows = total(&|counts, _| counts.iter().sum::<f64>() - missing(counts));
        Self { family, rows, weight, best_score, flat_score, as_it_stands, judged_rows }
    }
}

/// The log marginal likelihood of one configuration's counts: `lnΓ(s) − lnΓ(s + n) + Σ_k lnΓ(s·p_k + n_k) − lnΓ(s·p_k)`.
fn evidence(counts: &[f64], weight: f64, prior: &[f64]) -> f64 {
    let rising = |prior: f64, count: f64| if count > 0.0 { lgamma(prior + count) - lgamma(prior) } else { 0.0 };
    counts.iter().zip(prior).map(|(&count, p)| rising(weight * p, count)).sum::<f64>()
        - rising(weight, counts.iter().sum())
}

/// The source's table for a family that it has, with parents and states matched by name.
fn aligned_rows(schema: &Schema, source: &Network, family: &Family) -> Vec<Option<Vec<f64>>> {
    let theirs = |id: VariableId| source.schema().id(&schema[id].name).expect("the source has the family");
    let their_states = |id: VariableId| -> Vec<Option<usize>> {
        let known: foldhash::HashMap<&String, usize> = source.schema()[theirs(id)].states.iter().zip(0..).collect();
        schema[id].states.iter().map(|label| known.get(label).copied()).collect()
    };
    let child = theirs(family.child());
    let their_parents = source.dag().parents(child);
    let mut starts = vec![Some(0)];
    for &parent in family.parents() {
        let later = their_parents.iter().copied().skip_while(|&other| other != theirs(parent)).skip(1);
        let stride: usize = later.chain([child]).map(|id| source.schema()[id].state_count()).product();
        let states = their_states(parent);
        starts = starts
            .iter()
            .flat_map(|start| states.iter().map(move |state| Some((*start)? + (*state)? * stride)))
            .collect();
    }
    let child_states = their_states(family.child());
    let row = |start: usize| {
        let known =
            |state: &Option<usize>| state.map(|state| source.table(child)[start + state]).filter(|&p| p > 1e-300);
        let floored: Vec<f64> = child_states.iter().map(|state| known(state).unwrap_or(FLOOR)).collect();
        let sum: f64 = floored.iter().sum();
        floored.into_iter().map(|probability| probability / sum).collect()
    };
    starts.into_iter().map(|start| start.map(row)).collect()
}
