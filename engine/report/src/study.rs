//! What a transfer study measured, as its report shows it.

use serde::Serialize;

use crate::NamedArc;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Study {
    pub split_by: String,
    pub repeats: u32,
    pub summary: Vec<Summary>,
    pub subdomains: Vec<Subdomain>,
    pub overlaps: Vec<Overlaps>,
    pub verdicts: Vec<Hypothesis>,
    pub notices: Vec<String>,
}

/// One learner at one training size, averaged over sub-domains and repeats. A spread is a standard deviation.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Summary {
    pub algorithm: String,
    pub rows: u64,
    pub runs: u32,
    pub mean_accuracy: f64,
    pub general_accuracy: f64,
    pub log_likelihood: f64,
    pub source_overlap: f64,
    pub subdomain_overlap: Option<f64>,
    pub seconds: f64,
    pub families_scored: f64,
    pub mean_accuracy_spread: f64,
    pub general_accuracy_spread: f64,
    pub log_likelihood_spread: f64,
}

/// One sub-domain, and how `adapt` changed its source at the largest size that it reaches.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Subdomain {
    pub name: String,
    pub rows: u64,
    pub test_rows: u64,
    pub skipped_sizes: Vec<u64>,
    pub largest_size: u64,
    pub differences: Vec<SourceDifference>,
    pub added: Vec<NamedArc>,
    pub lost: Vec<NamedArc>,
    pub reversed: Vec<NamedArc>,
}

/// How strongly the rows speak against the source's table for one variable.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SourceDifference {
    pub variable: String,
    pub gain: f64,
    pub rows: u64,
    pub source_weight: Option<f64>,
}

/// The overlap of one learner's graphs between each pair of sub-domains.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Overlaps {
    pub algorithm: String,
    pub rows: u64,
    pub subdomains: Vec<String>,
    pub matrix: Vec<Vec<f64>>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Hypothesis {
    pub hypothesis: u32,
    pub statement: String,
    pub algorithm: String,
    pub baseline: String,
    pub holds: bool,
    pub evidence: String,
}

impl Study {
    /// The summary as text, under a row of headings.
    pub fn summary_table(&self) -> Vec<Vec<String>> {
        let headings =
            "rows,learner,accuracy,general accuracy,log-likelihood,source overlap,sub-domain overlap,ms,families";
        let spread = |mean: f64, spread: f64| format!("{:.1}% ± {:.1}", 100.0 * mean, 100.0 * spread);
        let rows = self.summary.iter().map(|it| {
            vec![
                it.rows.to_string(),
                it.algorithm.clone(),
                spread(it.mean_accuracy, it.mean_accuracy_spread),
                spread(it.general_accuracy, it.general_accuracy_spread),
                format!("{:.3} ± {:.3}", it.log_likelihood, it.log_likelihood_spread),
                format!("{:.2}", it.source_overlap),
                it.subdomain_overlap.map_or("-".to_owned(), |overlap| format!("{overlap:.2}")),
                format!("{:.2}", 1000.0 * it.seconds),
                format!("{:.0}", it.families_scored),
            ]
        });
        [headings.split(',').map(str::to_owned).collect()].into_iter().chain(rows).collect()
    }

    /// The verdicts on each hypothesis in turn.
    pub fn hypotheses(&self) -> Vec<Vec<&Hypothesis>> {
        let mut verdicts: Vec<_> = self.verdicts.iter().collect();
        verdicts.sort_by_key(|verdict| verdict.hypothesis);
        verdicts.chunk_by(|a, b| a.hypothesis == b.hypothesis).map(<[_]>::to_vec).collect()
    }
}

impl Subdomain {
    /// Such as `skipped at 200, 2000 rows`, if it is too small for a size.
    pub fn skipped(&self) -> Option<String> {
        let sizes: Vec<String> = self.skipped_sizes.iter().map(u64::to_string).collect();
        (!sizes.is_empty()).then(|| format!("skipped at {} rows", sizes.join(", ")))
    }
}

impl Hypothesis {
    pub fn outcome(&self) -> &'static str {
        if self.holds { "holds" } else { "does not hold" }
    }
}
