//! The page of two graphs drawn as one.

use foldhash::HashMap;
use maud::{Markup, html};

use super::{graph_page, notices, probability};
use crate::drawing::LaidOut;
use crate::{ChangedArc, Comparison, Difference};

/// The overview lists this many of each kind; a variable's details have the rest.
const LISTED: usize = 20;

#[derive(Default)]
struct Findings<'a> {
    marginals: Vec<&'a Difference>,
    tables: Vec<&'a Difference>,
    arcs: Vec<(&'static str, &'a ChangedArc)>,
}

pub(crate) fn comparison_page(comparison: &Comparison, names: [&str; 2], graph: &LaidOut) -> String {
    let mut arcs: Vec<_> =
        comparison.changes().into_iter().flat_map(|(kind, arcs)| arcs.iter().map(move |it| (kind, it))).collect();
    arcs.sort_by_key(|(_, changed)| changed.verdict);
    let mut by_variable: HashMap<&str, Findings> = HashMap::default();
    comparison.marginals.iter().for_each(|it| by_variable.entry(&it.variable).or_default().marginals.push(it));
    comparison.tables.iter().for_each(|it| by_variable.entry(&it.variable).or_default().tables.push(it));
    for &(kind, changed) in &arcs {
        for end in [&changed.arc.parent, &changed.arc.child] {
            by_variable.entry(end).or_default().arcs.push((kind, changed));
        }
    }
    let shared = comparison.variables.iter().map(|name| {
        html! { h2 { (name) } (by_variable.remove(name.as_str()).unwrap_or_default().markup()) }
    });
    let lone = [(&comparison.only_in_first, names[0]), (&comparison.only_in_second, names[1])];
    let lone = lone.iter().flat_map(|(variables, model)| {
        variables.iter().map(move |it| html! { h2 { (it) } p { "Only in " (model) "." } })
    });
    let details: Vec<Markup> = shared.chain(lone).collect();

    let [marginals, tables] = [&comparison.marginals, &comparison.tables]
        .map(|all| all.iter().filter(|it| it.beyond_sampling_error).take(LISTED).collect::<Vec<_>>());
    let overview = html! {
        @for (which, name, rows) in [("First", names[0], comparison.first_rows), ("Second", names[1], comparison.second_rows)] {
            p { b { (which) ": " } (name) @if let Some(rows) = rows { ", from " (rows) " rows" } }
        }
        p { (comparison.graph_summary()) "." }
        (notices(&comparison.notices))
        @if !comparison.marginals.is_empty() && marginals.is_empty() && tables.is_empty() {
            p { "No marginal or table differs by more than sampling error." }
        }
        (Findings { marginals, tables, arcs: arcs.into_iter().take(LISTED).collect() }.markup())
        p.quiet { "The clearest differences are listed here. Click a variable for all of its own." }
    };
    graph_page("Comparison", graph, overview, &details)
}

impl Findings<'_> {
    fn markup(&self) -> Markup {
        html! {
            (differences("Marginals", &self.marginals))
            (differences("Tables", &self.tables))
            @if !self.arcs.is_empty() {
                h3 { "Arcs" }
                table {
                    @for (kind, ChangedArc { arc, verdict, .. }) in &self.arcs {
                        tr.quiet[verdict.is_explained()] {
                            th { (arc.parent) " → " (arc.child) } td.words { (kind) } td.words { (verdict.words()) }
                        }
                    }
                }
            }
        }
    }
}

fn differences(heading: &str, differences: &[&Difference]) -> Markup {
    html! {
        @if !differences.is_empty() {
            h3 { (heading) }
            table {
                tr.headings { th { "largest change" } td { "first" } td { "second" } td { "distance" } }
                @for it in differences {
                    tr.quiet[!it.beyond_sampling_error] {
                        th { (it.event()) @if !it.beyond_sampling_error { " (within sampling error)" } }
                        td { (probability(it.first)) } td { (probability(it.second)) } td { (format!("{:.3}", it.distance)) }
                    }
                }
            }
        }
    }
}
