//! The tree-augmented naive Bayes classifier: the target is a parent of every other variable, and those are joined
//! by the tree of greatest mutual information given the target.

use arcwright_schema::VariableId;
use arcwright_stats::{Additions, Family, Score, ScoreKind};

use super::memo::Memo;
use super::{Observer, Search, families_of};
use crate::tables::is_too_large;
use crate::{LearnError, LearnOptions, Move, MoveKind, Statistics};

pub(super) fn run<S: Statistics>(search: &Search<S>, observer: Observer) -> Result<Vec<Family>, S::Error> {
    let Search { statistics, knowledge, .. } = *search;
    let schema = statistics.schema();
    let target = schema
        .require(search.options.target.as_deref().unwrap_or_default())
        .map_err(LearnError::unknown_in("--target"))?;
    let mut families = families_of(&knowledge.required);
    let tree_parents = |family: &Family| family.parents().iter().filter(|&&parent| parent != target).count();
    if let Some(family) = families.iter().find(|it| tree_parents(it) > usize::from(it.child() != target)) {
        let clash = format!("tan cannot give {:?} all its required parents", schema[family.child()].name);
        return Err(LearnError::Contradiction(clash).into());
    }
    let mut add = |family: &mut Family, parent: VariableId, gain: f64| {
        observer(&Move { kind: MoveKind::Add, parent, child: family.child(), gain });
        *family = family.with(parent);
    };
    for family in families.iter_mut().filter(|it| it.child() != target && !it.parents().contains(&target)) {
        if knowledge.allows(target, family.child())
            && !is_too_large(schema, &family.with(target), search.options.fit.max_table_cells)
        {
            add(family, target, 0.0);
        }
    }

    // The log-likelihood that a parent adds is N times the conditional mutual information.
    let by_likelihood = LearnOptions {
        score: Some(Score { kind: ScoreKind::LogLikelihood, ..Score::default() }),
        ..search.options.clone()
    };
    let ties = search.ties.accepting_losses();
    let memo = Memo::new(statistics, &by_likelihood, knowledge, &ties, None, Additions::All);
    let mut offers: Vec<Vec<Move>> = vec![Vec::new(); schema.len()];
    for node in memo.nodes(families.iter().filter(|it| it.child() != target && tree_parents(it) == 0).cloned())? {
        for addition in &node.fetched().additions {
            let (parent, child) = (addition.parent, node.family.child());
            offers[parent.index()].push(Move { kind: MoveKind::Add, parent, child, gain: addition.gain });
        }
    }
    search.memo.absorb(&memo);

    // Prim's algorithm, from the first variable by name. Where constraints break the tree, another root starts.
    let mut outside: Vec<VariableId> = ties.by_name.iter().copied().filter(|&id| id != target).collect();
    let mut best_offers: Vec<Option<Move>> = vec![None; schema.len()];
    let required_parent =
        |id: VariableId| knowledge.required.parents(id).iter().copied().find(|&parent| parent != target);
    while !outside.is_empty() {
        let follows_its_parent =
            |id: &&VariableId| required_parent(**id).is_some_and(|parent| !outside.contains(&parent));
        let offer = ties.choose(outside.iter().filter_map(|id| best_offers[id.index()]));
        let joining = match (outside.iter().find(follows_its_parent), offer) {
            (Some(&id), _) => id,
            (None, Some(Move { parent, child, gain, .. })) => {
                add(&mut families[child.index()], parent, gain);
                child
            }
            (None, None) => {
                let roots = outside.iter().copied().filter(|&id| required_parent(id).is_none());
                roots.min_by_key(|&id| knowledge.tier(id)).expect("the required arcs are acyclic")
            }
        };
        outside.retain(|&id| id != joining);
        for offer in std::mem::take(&mut offers[joining.index()]) {
            let best = &mut best_offers[offer.child.index()];
            *best = ties.choose(best.iter().copied().chain([offer]));
        }
    }
    Ok(families)
}
