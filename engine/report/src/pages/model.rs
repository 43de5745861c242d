//! A model's page.

use arcwright_model::{Network, Structure};
use arcwright_schema::VariableId;
use maud::{Markup, html};

use super::{bar, graph_page, probability};
use crate::ReportError;
use crate::drawing::LaidOut;
use crate::sample::Sample;

/// The most probabilities of one table, and about the most of all tables together, that a page holds.
const TABLE_CELLS: usize = 5000;
const PAGE_CELLS: usize = 1_000_000;

pub(crate) fn model_page(
    structure: &Structure,
    sample: Option<&Sample>,
    graph: &LaidOut,
) -> Result<String, ReportError> {
    let names = structure.names();
    let details: Vec<Markup> = match sample {
        None => names.iter().map(|name| html! { h2 { (name) } }).collect(),
        Some(sample) => {
            let (marginals, is_exact) = sample.marginals()?;
            let ids = sample.network.schema().ids();
            ids.zip(marginals).map(|(id, marginal)| variable(sample.network, id, &marginal, is_exact)).collect()
        }
    };
    let overview = html! {
        p {
            (names.len()) " variables and " (structure.arcs().len()) " arcs"
            @if let Some(training) = sample.and_then(|it| it.network.training()) { ", from " (training.rows) " rows" }
            "."
        }
        p.quiet { "Click a variable for its details. Drag to move, and scroll to zoom; Fit shows the whole graph." }
    };
    Ok(graph_page("Bayesian network", graph, overview, &details))
}

fn variable(network: &Network, id: VariableId, marginal: &[f64], is_exact: bool) -> Markup {
    let variable = &network.schema()[id];
    html! {
        h2 { (variable.name) }
        h3 { "Marginal" @if !is_exact { ", estimated by sampling" } }
        table.marginal {
            @for (state, &share) in variable.states.iter().zip(marginal) {
                tr { th { (state) } td { (probability(share)) } (bar(share)) }
            }
        }
        @if !network.dag().parents(id).is_empty() { (conditional_table(network, id)) }
    }
}

fn conditional_table(network: &Network, id: VariableId) -> Markup {
    let (schema, parents) = (network.schema(), network.dag().parents(id));
    let shown = (TABLE_CELLS.min(PAGE_CELLS / schema.len()) / schema[id].state_count()).max(1);
    let labels = |mut row: usize| {
        let mut labels = vec![""; parents.len()];
        for (label, &parent) in labels.iter_mut().zip(parents).rev() {
            *label = &schema[parent].states[row % schema[parent].state_count()];
            row /= schema[parent].state_count();
        }
        labels
    };
    html! {
        h3 { "Table" }
        div.wide {
            table.conditional {
                tr {
                    @for &parent in parents { th.parent { (schema[parent].name) } }
                    @for state in &schema[id].states { th.number { (state) } }
                }
                @for (index, row) in network.rows(id).take(shown).enumerate() {
                    tr {
                        @for label in labels(index) { th { (label) } }
                        @for &value in row { td style=(format!("--heat:{value:.2}")) { (probability(value)) } }
                    }
                }
            }
        }
        @if network.rows(id).len() > shown {
            p.notice { "the first " (shown) " of " (network.rows(id).len()) " rows; the model's file has them all" }
        }
    }
}
