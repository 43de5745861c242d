//! What jobs find, with variables by name.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use arcwright_inference::{CompiledModel, DEFAULT_MEMORY_BUDGET, Judgement};
use arcwright_learning::{Bootstrapped, Difference, Move, MoveKind, Study, Subdomain, Summary};
use arcwright_model::Network;
use arcwright_proto::v1;
use arcwright_schema::{Schema, VariableId};
use prost::Message;

use crate::Result;
use crate::paging::one_part;

fn arc(schema: &Schema, (parent, child): (VariableId, VariableId)) -> v1::Arc {
    v1::Arc { parent: schema[parent].name.clone(), child: schema[child].name.clone() }
}

pub fn named_move(step: &Move, schema: &Schema) -> v1::Move {
    let kind = match step.kind {
        MoveKind::Remove => v1::MoveKind::Remove,
        MoveKind::Reverse => v1::MoveKind::Reverse,
        MoveKind::Add => v1::MoveKind::Add,
    };
    v1::Move { kind: kind.into(), arc: Some(arc(schema, (step.parent, step.child))), gain: step.gain }
}

/// Each arc, with all that the network knows of it. `pairs` add the confidence in its direction.
pub fn arc_details(network: &Network, pairs: &[v1::ArcDetail]) -> Vec<v1::ArcDetail> {
    let (schema, training) = (network.schema(), network.training());
    let reversible: HashSet<_> = network.dag().reversible_arcs().into_iter().collect();
    let directions = pairs.iter().flat_map(|it| {
        let direction = it.direction_confidence();
        [((&it.parent, &it.child), direction), ((&it.child, &it.parent), 1.0 - direction)]
    });
    let directions: HashMap<_, _> = directions.collect();
    let into = |child: VariableId| {
        network.dag().parents(child).iter().enumerate().map(move |(place, &parent)| (place, parent, child))
    };
    let detail = |(place, parent, child): (usize, VariableId, VariableId)| v1::ArcDetail {
        parent: schema[parent].name.clone(),
        child: schema[child].name.clone(),
        strength: training.and_then(|it| it.strengths(child)).map(|strengths| strengths[place]),
        reversible: reversible.contains(&(parent, child)),
        confidence: training.and_then(|it| it.confidences(child)).map(|confidences| confidences[place]),
        direction_confidence: directions.get(&(&schema[parent].name, &schema[child].name)).copied(),
    };
    schema.ids().flat_map(into).map(detail).collect()
}

pub fn inference_cost(network: &Arc<Network>) -> Result<v1::InferenceCost> {
    let cells = CompiledModel::new(network.clone(), DEFAULT_MEMORY_BUDGET)?.exact_cells();
    Ok(v1::InferenceCost { exact: cells.is_some(), clique_cells: cells })
}

/// The target's parents, its children and their other parents, in the table's order.
pub fn markov_blanket(network: &Network, target: VariableId) -> Vec<String> {
    let dag = network.dag();
    let spouses = dag.children(target).iter().flat_map(|&child| dag.parents(child));
    let blanket: BTreeSet<_> = dag.parents(target).iter().chain(dag.children(target)).chain(spouses).collect();
    blanket.into_iter().filter(|&&id| id != target).map(|&id| network.schema()[id].name.clone()).collect()
}

pub fn bootstrap(bootstrapped: &Bootstrapped, schema: &Schema) -> v1::Bootstrap {
    let pairs = bootstrapped.pairs.iter().map(|pair| v1::ArcDetail {
        parent: schema[pair.parent].name.clone(),
        child: schema[pair.child].name.clone(),
        confidence: Some(pair.confidence),
        direction_confidence: Some(pair.direction),
        ..v1::ArcDetail::default()
    });
    let pairs = one_part(pairs, Message::encoded_len).collect();
    v1::Bootstrap { resamples: bootstrapped.resamples, threshold: bootstrapped.threshold, pairs }
}

pub fn differences(differences: &[Difference], schema: &Schema) -> Vec<v1::SourceDifference> {
    let named = differences.iter().map(|&Difference { variable, gain, rows, source_weight }| v1::SourceDifference {
        variable: schema[variable].name.clone(),
        gain,
        rows: rows.round() as u64,
        source_weight,
    });
    one_part(named, Message::encoded_len).collect()
}

/// `schema` is the judged network's, and `rows_of` turns a count into the rows that it stands for.
pub fn evaluation(
    judgement: &Judgement,
    schema: &Schema,
    target: Option<VariableId>,
    rows_of: impl Fn(u64) -> f64,
) -> v1::Evaluation {
    let accuracies = schema.variables().iter().zip(&judgement.variables).filter_map(|(variable, judged)| {
        let (accuracy, baseline) = judged.accuracy().zip(judged.baseline())?;
        Some(v1::evaluation::Accuracy {
            variable: variable.name.clone(),
            rows: rows_of(judged.judged()),
            accuracy,
            baseline,
        })
    });
    let mut confusion = Vec::new();
    if let Some((states, judged)) = target.map(|target| &schema[target].states).zip(judgement.target.as_ref()) {
        for (actual, row) in states.iter().zip(judged.confusion_rows()) {
            let cell = |(predicted, &count): (&String, &u64)| v1::evaluation::Confusion {
                actual: actual.clone(),
                predicted: predicted.clone(),
                rows: rows_of(count),
            };
            confusion.extend(states.iter().zip(row).filter(|(_, count)| **count > 0).map(cell));
        }
    }
    v1::Evaluation {
        log_likelihood: judgement.log_likelihood(),
        impossible_rows: rows_of(judgement.impossible_rows),
        accuracies: accuracies.collect(),
        mean_accuracy: judgement.mean_accuracy(),
        confusion,
        log_loss: judgement.target.as_ref().and_then(|judged| judged.log_loss()),
        auc: judgement.target.as_ref().and_then(|judged| judged.auc()),
    }
}

pub fn study(study: Study, schema: &Schema, split_by: String, repeats: u32) -> v1::StudyResult {
    let overlaps = study.overlaps.into_iter().map(|it| v1::StudyOverlaps {
        algorithm: it.learner.to_owned(),
        rows: it.size,
        subdomains: it.subdomains,
        overlaps: it.matrix,
    });
    let verdicts = study.verdicts.into_iter().map(|it| v1::StudyVerdict {
        hypothesis: it.hypothesis,
        statement: it.statement.to_owned(),
        algorithm: it.learner.to_owned(),
        baseline: it.baseline.to_owned(),
        holds: it.holds,
        evidence: it.evidence,
    });
    v1::StudyResult {
        split_by,
        repeats,
        summary: study.summary.into_iter().map(summary).collect(),
        subdomains: study.subdomains.into_iter().map(|it| subdomain(it, schema)).collect(),
        overlaps: overlaps.collect(),
        verdicts: verdicts.collect(),
    }
}

fn summary(summary: Summary) -> v1::StudySummary {
    v1::StudySummary {
        algorithm: summary.learner.to_owned(),
        rows: summary.size,
        runs: summary.trials as u32,
        mean_accuracy: summary.accuracy.0,
        general_accuracy: summary.general_accuracy.0,
        log_likelihood: summary.log_likelihood.0,
        source_overlap: summary.source_overlap,
        subdomain_overlap: summary.subdomain_overlap,
        seconds: summary.seconds,
        families_scored: summary.families_scored,
        mean_accuracy_spread: summary.accuracy.1,
        general_accuracy_spread: summary.general_accuracy.1,
        log_likelihood_spread: summary.log_likelihood.1,
    }
}

fn subdomain(
    Subdomain { name, rows, test_rows, skipped_sizes, adapted }: Subdomain,
    schema: &Schema,
) -> v1::StudySubdomain {
    const MOST_DIFFERENCES: usize = 20;
    const MOST_ARCS: usize = 50;
    let skipped = v1::StudySubdomain { name, rows, test_rows, skipped_sizes, ..v1::StudySubdomain::default() };
    let Some((largest_size, ranked, changes)) = adapted else { return skipped };
    let named = |arcs: Vec<_>| arcs.into_iter().take(MOST_ARCS).map(|ends| arc(schema, ends)).collect();
    v1::StudySubdomain {
        largest_size,
        differences: differences(&ranked[..ranked.len().min(MOST_DIFFERENCES)], schema),
        added: named(changes.added),
        lost: named(changes.lost),
        reversed: named(changes.reversed),
        ..skipped
    }
}
