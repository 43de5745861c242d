//! How two structures differ, and which of the differences their rows can bear out.

mod arcs;
mod distributions;
mod noise;

use std::sync::Arc;

use arcwright_model::{ArcChanges, Dag, Network, Structure, overlap, shd};
use arcwright_schema::VariableId;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use serde::Serialize;

use crate::ReportError;
use crate::sample::Sample;
use noise::{Noise, Side};

/// From the first structure to the second. Arcs, overlap and SHD are over the variables that both have.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Comparison {
    pub overlap: f64,
    pub shd: u64,
    pub variables: Vec<String>,
    pub only_in_first: Vec<String>,
    pub only_in_second: Vec<String>,
    pub first_rows: Option<u64>,
    pub second_rows: Option<u64>,
    pub shared: Vec<NamedArc>,
    /// As they point in the second.
    pub reversed: Vec<ChangedArc>,
    pub added: Vec<ChangedArc>,
    pub lost: Vec<ChangedArc>,
    /// For two fitted models: those beyond sampling error first, and then by distance.
    pub marginals: Vec<Difference>,
    /// As `marginals`, for the variables that have parents.
    pub tables: Vec<Difference>,
    pub notices: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct NamedArc {
    pub parent: String,
    pub child: String,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ChangedArc {
    #[serde(flatten)]
    pub arc: NamedArc,
    pub verdict: Verdict,
    /// For an added or lost arc, its conditional mutual information in the model that has it, in nats a row.
    pub information: Option<f64>,
}

/// Whether a changed arc shows that the two domains differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// The other model's rows would have shown the dependence, had it been there.
    Real,
    /// There are no tables to judge by, or the arc is reversed and both graphs fix its direction.
    Unjudged,
    /// The other model has the same dependence by way of other arcs.
    Implied,
    /// Sampling alone could have added or lost an arc this weak.
    TooFewRows,
    /// A graph that is equivalent to one of the two has the arc the other way.
    Undecidable,
}

impl Verdict {
    pub fn words(self) -> &'static str {
        match self {
            Self::Real => "a real difference",
            Self::Unjudged => "",
            Self::Implied => "implied by other arcs",
            Self::TooFewRows => "too few rows to tell",
            Self::Undecidable => "no data can tell the direction",
        }
    }

    /// Whether the change says nothing about the domains.
    pub fn is_explained(self) -> bool {
        self > Self::Unjudged
    }
}

/// How one variable's distribution differs.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Difference {
    pub variable: String,
    /// The total variation distance, for a table averaged over its rows.
    pub distance: f64,
    pub beyond_sampling_error: bool,
    /// The row that differs most clearly, as each parent and its state.
    pub given: Vec<(String, String)>,
    /// The state whose probability differs most in that row.
    pub state: String,
    pub first: f64,
    pub second: f64,
}

impl Difference {
    /// Such as `late = yes | weather = snow`.
    pub fn event(&self) -> String {
        let given: Vec<String> = self.given.iter().map(|(parent, state)| format!("{parent} = {state}")).collect();
        format!("{} = {}{}{}", self.variable, self.state, if given.is_empty() { "" } else { " | " }, given.join(", "))
    }
}

impl Comparison {
    /// The graphs' figures in one line.
    pub fn graph_summary(&self) -> String {
        let changes = self.changes().map(|(kind, arcs)| format!("{} {kind}", arcs.len())).join(", ");
        format!("Overlap {:.3}, SHD {}; arcs: {} shared, {changes}", self.overlap, self.shd, self.shared.len())
    }

    /// Each kind of change, with its name.
    pub fn changes(&self) -> [(&'static str, &[ChangedArc]); 3] {
        [("added", &self.added), ("lost", &self.lost), ("reversed", &self.reversed)]
    }
}

/// Matches variables and states by name.
pub fn compare(first: &Structure, second: &Structure) -> Result<Comparison, ReportError> {
    let (first_names, second_names) = (first.names(), second.names());
    let in_second: HashSet<&str> = second_names.iter().copied().collect();
    let names: Vec<&str> = first_names.iter().copied().filter(|name| in_second.contains(name)).collect();
    if let ([], [first, ..], [second, ..]) = (&names[..], &first_names[..], &second_names[..]) {
        return Err(ReportError::NothingInCommon { first: (*first).to_owned(), second: (*second).to_owned() });
    }
    let ids: HashMap<&str, VariableId> = names.iter().copied().zip((0..).map(VariableId)).collect();
    let unshared = |all: &[&str]| all.iter().filter(|it| !ids.contains_key(*it)).map(|&it| it.to_owned()).collect();
    let (from, to) = (first.dag_over(&names), second.dag_over(&names));
    let changes = ArcChanges::new(&from, &to);
    let named = |&(parent, child): &(VariableId, VariableId)| NamedArc {
        parent: names[parent.index()].to_owned(),
        child: names[child.index()].to_owned(),
    };
    let unjudged = |arc| ChangedArc { arc: named(arc), verdict: Verdict::Unjudged, information: None };
    let undirected: HashSet<_> = [&from, &to].into_iter().flat_map(Dag::reversible_arcs).collect();
    let reversed = changes.reversed.iter().map(|arc| {
        let is_free = undirected.contains(arc) || undirected.contains(&(arc.1, arc.0));
        ChangedArc { verdict: if is_free { Verdict::Undecidable } else { Verdict::Unjudged }, ..unjudged(arc) }
    });
    let mut comparison = Comparison {
        overlap: overlap(&from, &to),
        shd: shd(&from, &to) as u64,
        variables: names.iter().map(|&name| name.to_owned()).collect(),
        only_in_first: unshared(&first_names),
        only_in_second: unshared(&second_names),
        shared: changes.shared.iter().map(named).collect(),
        reversed: reversed.collect(),
        added: changes.added.iter().map(unjudged).collect(),
        lost: changes.lost.iter().map(unjudged).collect(),
        ..Comparison::default()
    };
    if let (Structure::Network(first), Structure::Network(second)) = (first, second) {
        add_probabilities(&mut comparison, first, second)?;
    }
    for arcs in [&mut comparison.added, &mut comparison.lost, &mut comparison.reversed] {
        let information = |arc: &ChangedArc| arc.information.unwrap_or_default();
        arcs.sort_by(|a, b| a.verdict.cmp(&b.verdict).then(information(b).total_cmp(&information(a))));
    }
    Ok(comparison)
}

fn add_probabilities(report: &mut Comparison, first: &Arc<Network>, second: &Arc<Network>) -> Result<(), ReportError> {
    let side = |network| Side::new(Sample::new(network)?);
    let (first, second) = rayon::join(|| side(first), || side(second));
    let (first, second) = (first?, second?);
    let noise = Noise::new(report.variables.len());
    (report.first_rows, report.second_rows) = (first.training_rows(), second.training_rows());
    report.added.par_iter_mut().try_for_each(|arc| arcs::judge(arc, &second, &first, noise))?;
    report.lost.par_iter_mut().try_for_each(|arc| arcs::judge(arc, &first, &second, noise))?;
    distributions::add_differences(report, [&first, &second], noise)?;
    for (side, which) in [(&first, "first"), (&second, "second")] {
        if side.training_rows().is_none() {
            report
                .notices
                .push(format!("the {which} model does not say how many rows it came from, so it is taken as exact"));
        }
    }
    Ok(())
}
