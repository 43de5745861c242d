//! `arcwright compare`

use std::path::PathBuf;

use arcwright_report::{ChangedArc, Comparison, Difference, Picture, draw_comparison};
use arcwright_rpc::{Failure, Result};
use clap::Args;
use serde_json::json;

use crate::files::PendingFile;
use crate::flags::ServerFlags;
use crate::{backend, output};

/// The text lists this many marginals and tables; the JSON has them all.
const LISTED: usize = 10;

#[derive(Args)]
#[command(after_help = "Example:\n  arcwright compare last-year.json this-year.json -o changes.html")]
pub struct Compare {
    /// A model's file, a CSV file of arcs, or model:ID
    first: String,
    /// The structure to set against it
    second: String,
    /// Draws both graphs as one picture: .svg, .html or .dot
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Prints one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerFlags,
}

impl Compare {
    pub async fn run(self) -> Result<()> {
        let picture = self.output.as_deref().map(|path| {
            let not_a_picture = format!("-o {}: a comparison is drawn as .svg, .html or .dot", path.display());
            let picture = Picture::from_path(path).ok_or_else(|| Failure::invalid("BAD_OPTION", not_a_picture))?;
            PendingFile::create(path).map(|_| (path, picture))
        });
        let (picture, names) = (picture.transpose()?, [&*self.first, &*self.second]);
        let mut comparison = backend::compare(names, self.server.remote()?).await?;
        if let Some((path, picture)) = picture {
            let (text, notices) = draw_comparison(&comparison, names, picture)?;
            PendingFile::write_whole(path, &text)?;
            comparison.notices.extend(notices);
        }
        output::notices(&comparison.notices);
        if self.json { output::print_json(&json!(comparison)) } else { output::print(&as_text(&comparison, names)) }
    }
}

fn as_text(comparison: &Comparison, names: [&str; 2]) -> String {
    let mut sections = Vec::new();
    for (variables, name) in [&comparison.only_in_first, &comparison.only_in_second].into_iter().zip(names) {
        if !variables.is_empty() {
            sections.push(output::printable(&format!("Only in {name}: {}", variables.join(", "))).into_owned());
        }
    }
    sections.extend(differences("marginal", &comparison.marginals));
    sections.extend(differences("table", &comparison.tables));
    let mut arcs = vec![["CHANGE", "PARENT", "", "CHILD", "NATS", "VERDICT"].map(String::from).to_vec()];
    for (kind, changes) in comparison.changes() {
        arcs.extend(changes.iter().map(|ChangedArc { arc, verdict, information }| {
            let nats = information.map(|nats| format!("{nats:.4}")).unwrap_or_default();
            [kind, &arc.parent, "->", &arc.child, &nats, verdict.words()].map(String::from).to_vec()
        }));
    }
    sections.extend((arcs.len() > 1).then(|| output::aligned(&arcs)));
    let mut summary = comparison.graph_summary();
    let explained = comparison.changes().iter().flat_map(|it| it.1).filter(|arc| arc.verdict.is_explained()).count();
    if explained > 0 {
        summary += &format!("\nNo sign that the domains differ in {explained} of the {} changes", arcs.len() - 1);
    }
    sections.push(summary);
    sections.join("\n\n")
}

fn differences(kind: &str, all: &[Difference]) -> Option<String> {
    let real = all.iter().filter(|it| it.beyond_sampling_error).count();
    let widest = all.first()?;
    if real == 0 {
        let largest = output::printable(&widest.variable);
        return Some(format!(
            "No {kind} differs beyond sampling error; the largest distance is {:.3}, for {largest}",
            widest.distance
        ));
    }
    let rows = all[..real.min(LISTED)].iter().map(|it| {
        let figures = [it.distance, it.first, it.second].map(|figure| format!("{figure:.3}"));
        [it.variable.clone()].into_iter().chain(figures).chain([it.event()]).collect()
    });
    let headings = ["VARIABLE", "DISTANCE", "FIRST", "SECOND", "LARGEST CHANGE"].map(String::from).to_vec();
    let table = output::aligned(&[headings].into_iter().chain(rows).collect::<Vec<_>>());
    let more = if real > LISTED { format!("\nand {} more, which --json lists", real - LISTED) } else { String::new() };
    Some(format!("Beyond sampling error: {real} of {} {kind}s\n{table}{more}", all.len()))
}
