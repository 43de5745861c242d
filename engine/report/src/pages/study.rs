//! The report of a transfer study.

use maud::{Markup, html};

use super::chart::{self, Measure};
use super::{bar, notices, page};
use crate::study::{Overlaps, Study, Subdomain};

const CURVES: [(&str, Measure); 6] = [
    ("Mean accuracy in the sub-domain, %", |it| Some((100.0 * it.mean_accuracy, 100.0 * it.mean_accuracy_spread))),
    ("Log-likelihood of a row in the sub-domain", |it| Some((it.log_likelihood, it.log_likelihood_spread))),
    ("Mean accuracy in the general domain, %", |it| {
        Some((100.0 * it.general_accuracy, 100.0 * it.general_accuracy_spread))
    }),
    ("Overlap with the source's graph", |it| Some((it.source_overlap, 0.0))),
    ("Overlap between sub-domains' graphs", |it| Some((it.subdomain_overlap?, 0.0))),
    ("Milliseconds to learn one network", |it| (it.algorithm != "source").then_some((1000.0 * it.seconds, 0.0))),
];

/// A sub-domain's card shows this many variables.
const LISTED: usize = 6;

pub fn study_page(study: &Study) -> String {
    let title = format!("Transfer study by {}", study.split_by);
    let body = html! {
        article {
            h1 { (title) }
            p {
                "Each of the " (study.subdomains.len()) " values of " b { (study.split_by) } " is a sub-domain, and its source "
                "is a network learned from the other rows. Each learner was trained on " (study.repeats) " samples of "
                "each size from each sub-domain, and judged on held-out rows."
            }
            (notices(&study.notices))
            (verdicts(study))
            (curves(study))
            @if let Some((last, others)) = study.overlaps.split_last() {
                h2 { "Overlap between sub-domains" }
                p.quiet { "Pairs of variables adjacent in both graphs, over pairs adjacent in either, in per cent." }
                (overlap_matrix(last, true))
                @for overlaps in others { (overlap_matrix(overlaps, false)) }
            }
            h2 { "Differences from the source" }
            p.quiet {
                "The gain is in log marginal likelihood, over the source's table as it stands. The arcs are those that "
                "adapt changed, on the largest sample."
            }
            div.cards { @for it in study.subdomains.iter().filter(|it| it.largest_size > 0) { (card(it)) } }
            (skipped(study))
        }
    };
    page(&title, body)
}

fn verdicts(study: &Study) -> Markup {
    html! {
        h2 { "Hypotheses" }
        @for verdicts in study.hypotheses() {
            h3 { (verdicts[0].hypothesis) ". " (verdicts[0].statement) }
            table.verdicts {
                @for it in verdicts {
                    tr {
                        th { (it.algorithm) " against " (it.baseline) }
                        td.words { b.holds[it.holds].fails[!it.holds] { (it.outcome()) } }
                        td.words { (it.evidence) }
                    }
                }
            }
        }
    }
}

fn curves(study: &Study) -> Markup {
    html! {
        h2 { "Learning curves" }
        p.quiet {
            "Means over sub-domains and repeats; a whisker is one standard deviation each way. "
            "The source is the unchanged network. Larger sizes leave out the sub-domains that are too small."
        }
        (chart::key(&study.summary))
        div.charts { @for (title, measure) in CURVES { (chart::chart(title, &study.summary, measure)) } }
        details {
            summary { "The figures" }
            table {
                @for (index, row) in study.summary_table().iter().enumerate() {
                    tr.headings[index == 0] { @for cell in row { td { (cell) } } }
                }
            }
        }
    }
}

fn overlap_matrix(Overlaps { algorithm, rows, subdomains, matrix }: &Overlaps, is_open: bool) -> Markup {
    html! {
        details open[is_open] {
            summary { (algorithm) ", at " (rows) " rows" }
            div.wide {
                table.matrix {
                    tr.headings { th {} @for number in 1..=subdomains.len() { td { (number) } } }
                    @for (index, (name, row)) in subdomains.iter().zip(matrix).enumerate() {
                        tr {
                            th { (index + 1) ". " (name) }
                            @for overlap in row { td style=(format!("--heat:{overlap:.2}")) { (format!("{:.0}", 100.0 * overlap)) } }
                        }
                    }
                }
            }
        }
    }
}

fn card(subdomain: &Subdomain) -> Markup {
    let greatest = subdomain.differences.iter().map(|it| it.gain).fold(f64::MIN_POSITIVE, f64::max);
    html! {
        section {
            h3 { (subdomain.name) }
            p.quiet { (subdomain.rows) " rows; adapted on " (subdomain.largest_size) }
            table {
                tr.headings { th { "variable" } td { "gain" } td {} }
                @for it in subdomain.differences.iter().take(LISTED) {
                    tr { th { (it.variable) } td { (format!("{:.1}", it.gain)) } (bar(it.gain.max(0.0) / greatest)) }
                }
            }
            @for (kind, arcs) in [("Added", &subdomain.added), ("Lost", &subdomain.lost), ("Reversed", &subdomain.reversed)] {
                @if !arcs.is_empty() {
                    p { b { (kind) ": " } @for (index, arc) in arcs.iter().enumerate() { @if index > 0 { "; " } (arc.parent) " → " (arc.child) } }
                }
            }
        }
    }
}

fn skipped(study: &Study) -> Markup {
    let skipped: Vec<_> = study.subdomains.iter().filter_map(|it| Some((it, it.skipped()?))).collect();
    html! {
        @if !skipped.is_empty() {
            h2 { "Sub-domains that are too small" }
            table.narrow {
                @for (it, sizes) in skipped {
                    tr { th { (it.name) } td { (it.rows) " rows" } td { (it.test_rows) " held out" } td.words { (sizes) } }
                }
            }
        }
    }
}
