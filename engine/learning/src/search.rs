//! Runs the chosen algorithm and reports what it found.

use std::rc::Rc;

use arcwright_model::Dag;
use arcwright_schema::Schema;
use arcwright_stats::Family;

use crate::memo::{Memo, Node};
use crate::moves::{TieBreak, by_name};
use crate::{Algorithm, LearnError, Move, SearchOptions, Statistics, dag, k2, some_names, source};

#[derive(Debug, Clone)]
pub struct Found {
    pub dag: Dag,
    pub score: f64,
    pub steps: u64,
    pub families_scored: u64,
    pub notices: Vec<String>,
}

/// What every algorithm works with.
pub(crate) struct Search<'a, S> {
    pub memo: Memo<'a, S>,
    pub ties: TieBreak,
    steps: u64,
    observer: &'a mut dyn FnMut(&Move),
}

impl<S> Search<'_, S> {
    pub fn record(&mut self, step: &Move) {
        self.steps += 1;
        (self.observer)(step);
    }
}

/// Searches for a graph, showing `observer` each move as it is made.
pub fn search<S: Statistics>(
    statistics: &S,
    options: &SearchOptions,
    observer: &mut dyn FnMut(&Move),
) -> Result<Found, S::Error> {
    options.check()?;
    if statistics.rows() == 0 {
        return Err(LearnError::NoRows.into());
    }
    let schema = statistics.schema();
    let mut notices = Vec::new();
    let source = match &options.source {
        Some(structure) => source::shared_part(schema, structure, &mut notices)?,
        None => graph(schema.ids().map(|child| Family::new(child, [])))?,
    };
    let memo = Memo::new(statistics, options.score, options.max_parents);
    let mut search = Search { memo, ties: TieBreak::new(schema, statistics.rows()), steps: 0, observer };
    let nodes = match options.algorithm {
        Algorithm::K2 | Algorithm::K2Transfer => {
            let order = k2::complete_order(schema, &options.order, &mut notices)?;
            k2::run(&mut search, &order, &source)?
        }
        Algorithm::Dag | Algorithm::DagTransfer => {
            let start = source::within_limits(&mut search, &source, &mut notices)?;
            let rule = if options.algorithm == Algorithm::Dag { dag::best_move } else { dag::simplest_move };
            dag::climb(&mut search, &start, rule)?
        }
    };
    notices.extend(held_back_notice(schema, &nodes, options.score.max_table_cells));
    Ok(Found {
        dag: graph(nodes.iter().map(|node| node.family.clone()))?,
        score: total_score(schema, |index| nodes[index].fetched().score),
        steps: search.steps,
        families_scored: search.memo.families_scored,
        notices,
    })
}

/// The graph with these families, one for each variable in order.
pub(crate) fn graph(families: impl Iterator<Item = Family>) -> Result<Dag, LearnError> {
    Dag::from_parents(families.map(|family| family.parents().to_vec()).collect())
        .map_err(|_| LearnError::InvalidNetwork("its graph has a cycle".to_owned()))
}

/// Adds up by name, so that the columns' order can't change the last bit.
pub(crate) fn total_score(schema: &Schema, family_score: impl Fn(usize) -> f64) -> f64 {
    by_name(schema).into_iter().map(|id| family_score(id.index())).sum()
}

fn held_back_notice(schema: &Schema, nodes: &[Rc<Node>], limit: u64) -> Option<String> {
    let mut held_back = nodes.iter().filter(|node| node.fetched().held_back).peekable();
    held_back.peek()?;
    let names = some_names(held_back.map(|node| schema[node.family.child()].name.as_str()));
    Some(format!("some parents were not tried for {names}, as the table would pass --max-table-cells ({limit})"))
}
