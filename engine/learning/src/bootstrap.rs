//! How sure each arc is: the search is repeated on resamples, which are weights on the loaded rows.

use arcwright_schema::{Schema, VariableId};
use arcwright_stats::{Family, View, keyed_hash};
use foldhash::{HashMap, HashSet};

use crate::knowledge::Knowledge;
use crate::learner::find;
use crate::search::{Found, Reach, families_of, graph};
use crate::statistics::in_parallel;
use crate::tables::is_too_large;
use crate::{BootstrapOptions, LearnError, LearnOptions, Statistics};

#[derive(Debug, Clone, PartialEq)]
pub struct Bootstrapped {
    /// Fewer than were asked for if the deadline came.
    pub resamples: u32,
    pub threshold: f64,
    /// Each pair that was ever joined, in its likelier direction, surest first.
    pub pairs: Vec<PairConfidence>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PairConfidence {
    pub parent: VariableId,
    pub child: VariableId,
    /// The share of resamples in which the two are joined.
    pub confidence: f64,
    /// The share of those in which the arc points this way. One that could be turned round counts half.
    pub direction: f64,
}

/// For one direction of a pair.
#[derive(Clone, Copy, Default)]
struct Votes {
    /// In halves, on the graphs' equivalence classes.
    class: u32,
    /// On the graphs as they were found.
    graph: u32,
}

impl Bootstrapped {
    pub(crate) fn arc_confidences(&self, families: &[Family]) -> Vec<Vec<f64>> {
        let both_ways =
            |it: &PairConfidence| [(it.parent, it.child), (it.child, it.parent)].map(|arc| (arc, it.confidence));
        let confidences: HashMap<_, _> = self.pairs.iter().flat_map(both_ways).collect();
        let of_arc = |parent, child| confidences.get(&(parent, child)).copied().unwrap_or(0.0);
        families.iter().map(|family| family.parents().iter().map(|&it| of_arc(it, family.child())).collect()).collect()
    }
}

/// The averaged graph, and the confidences behind it.
pub(crate) fn average<S: Statistics>(
    statistics: &S,
    options: &LearnOptions,
    resampling: BootstrapOptions,
    knowledge: &Knowledge,
) -> Result<(Found, Bootstrapped), S::Error> {
    let resample = |index: usize| {
        if index > 0 && options.is_late() {
            return Ok(None);
        }
        let seed = keyed_hash(options.fit.seed, index as u64);
        let rows = statistics.in_view(View { resample: Some(seed), ..statistics.view().clone() })?;
        let (found, _) = find(&rows, options, knowledge, &mut |_| ())?;
        Ok::<_, S::Error>(Some(found).filter(|found| index == 0 || !found.was_cut_short))
    };
    let graphs = in_parallel(statistics.concurrency(), resampling.resamples as usize, resample)?;
    let mut graphs: Vec<Found> = graphs.into_iter().flatten().collect();
    let pairs = count_votes(statistics.schema(), &graphs)?;
    let threshold = resampling.threshold.unwrap_or_else(|| estimated_threshold(&pairs));
    let found = Found {
        families: acyclic_average(statistics.schema(), options, knowledge, &pairs, threshold),
        families_scored: graphs.iter().map(|found| found.families_scored).sum(),
        was_cut_short: graphs.len() < resampling.resamples as usize || graphs[0].was_cut_short,
        notices: std::mem::take(&mut graphs[0].notices),
    };
    Ok((found, Bootstrapped { resamples: graphs.len() as u32, threshold, pairs }))
}

fn count_votes(schema: &Schema, graphs: &[Found]) -> Result<Vec<PairConfidence>, LearnError> {
    let mut votes: HashMap<(VariableId, VariableId), Votes> = HashMap::default();
    for found in graphs {
        let dag = graph(&found.families)?;
        let reversible: HashSet<_> = dag.reversible_arcs().into_iter().collect();
        for arc @ (parent, child) in dag.arcs() {
            let doubt = u32::from(reversible.contains(&arc));
            votes.entry((child, parent)).or_default().class += doubt;
            let forward = votes.entry(arc).or_default();
            (forward.class, forward.graph) = (forward.class + 2 - doubt, forward.graph + 1);
        }
    }
    let name = |id: VariableId| &schema[id].name;
    let likelier = votes.iter().filter_map(|(&(parent, child), forward)| {
        let backward = votes[&(child, parent)];
        let joined = f64::from(forward.class + backward.class);
        let (confidence, direction) = (joined / (2 * graphs.len()) as f64, f64::from(forward.class) / joined);
        let wins = (forward.class, forward.graph, name(child)) > (backward.class, backward.graph, name(parent));
        wins.then_some(PairConfidence { parent, child, confidence, direction })
    });
    let mut pairs: Vec<_> = likelier.collect();
    let names = |pair: &PairConfidence| (name(pair.child), name(pair.parent));
    pairs.sort_by(|a, b| {
        b.confidence.total_cmp(&a.confidence).then(b.direction.total_cmp(&a.direction)).then(names(a).cmp(&names(b)))
    });
    Ok(pairs)
}

/// The threshold of Scutari and Nagarajan, which brings the confidences' distribution function nearest, in L1, to
/// that of confidences of only 0 and 1. The nearest constant is the function's median, which is its value at one half.
fn estimated_threshold(pairs: &[PairConfidence]) -> f64 {
    pairs.iter().map(|pair| pair.confidence).find(|&confidence| confidence <= 0.5).unwrap_or(0.0)
}

/// Takes the surest arcs first, and turns one round, or else leaves it out, where it would break a rule.
fn acyclic_average(
    schema: &Schema,
    options: &LearnOptions,
    knowledge: &Knowledge,
    pairs: &[PairConfidence],
    threshold: f64,
) -> Vec<Family> {
    let (mut families, mut reach) = (families_of(&knowledge.required), Reach::new(&knowledge.required));
    for pair in pairs.iter().take_while(|pair| pair.confidence > threshold || pair.confidence == 1.0) {
        let both_ways = [(pair.parent, pair.child), (pair.child, pair.parent)];
        let is_possible = |&(parent, child): &(VariableId, VariableId)| {
            let grown = families[child.index()].with(parent);
            knowledge.allows(parent, child)
                && !reach.has_path(child, parent)
                && options.max_parents.is_none_or(|most| grown.parents().len() <= most)
                && !is_too_large(schema, &grown, options.fit.max_table_cells)
        };
        if !both_ways.iter().any(|&(parent, child)| knowledge.requires(parent, child))
            && let Some((parent, child)) = both_ways.into_iter().find(is_possible)
        {
            reach.add_arc(parent, child);
            families[child.index()] = families[child.index()].with(parent);
        }
    }
    families
}
