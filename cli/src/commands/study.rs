//! `arcwright study`

use std::path::PathBuf;

use arcwright_proto::v1;
use arcwright_proto::v1::job_spec::Kind;
use arcwright_report::{Picture, study, study_page};
use arcwright_rpc::convert::study_report;
use arcwright_rpc::{Failure, Result};
use clap::Args;
use serde_json::json;

use crate::backend::Backend;
use crate::files::{PendingFile, refuse_overwriting};
use crate::flags::{JobFlags, ScoreFlags};
use crate::output;

#[derive(Args)]
#[command(after_help = "Example:\n  arcwright study deliveries.csv --split-by depot --sizes 50,200,500 -o report.html")]
pub struct Study {
    /// Files, folders of them, URLs, dataset:ID, or - for standard input
    #[arg(required = true, value_name = "TABLE")]
    tables: Vec<String>,
    /// The column whose values are the sub-domains
    #[arg(long, value_name = "COLUMN")]
    split_by: String,
    /// The numbers of training rows [default: 50,200,2000]
    #[arg(long, value_name = "N,N", value_delimiter = ',', value_parser = |text: &str| text.trim().parse::<u64>())]
    sizes: Vec<u64>,
    /// The training samples for each sub-domain and size [default: 3]
    #[arg(long, value_name = "N")]
    repeats: Option<u32>,
    /// The seed of the test sets and the samples
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    /// The most parents of one variable [default: no limit]
    #[arg(long, value_name = "N")]
    max_parents: Option<u32>,
    /// Writes the report, as one self-contained .html file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    score: ScoreFlags,
    #[command(flatten)]
    job: JobFlags,
}

impl Study {
    pub async fn run(self) -> Result<()> {
        if let Some(path) = &self.output {
            if Picture::from_path(path) != Some(Picture::Html) {
                let cause = "a study's report ends in .html; --json prints the figures";
                return Err(Failure::invalid("BAD_OPTION", format!("-o {}: {cause}", path.display())));
            }
            refuse_overwriting(path, &self.tables)?;
            PendingFile::create(path)?;
        }
        let backend = Backend::new(&self.job)?;
        let data = Some(backend.load(&self.tables, &self.job).await?.data);
        let Self { split_by, sizes, repeats, seed, max_parents, .. } = self;
        let spec = v1::StudySpec { data, split_by, sizes, repeats, score: Some(self.score.spec()), max_parents, seed };
        let result = backend.run(Kind::Study(spec)).await?.result;
        let study = study_report(result.study.unwrap_or_default(), result.notices)?;
        if let Some(path) = &self.output {
            PendingFile::write_whole(path, &study_page(&study))?;
        }
        output::notices(&study.notices);
        if self.job.json { output::print_json(&json!(study)) } else { output::print(&as_text(&study)) }
    }
}

fn as_text(study: &study::Study) -> String {
    let mut summary = study.summary_table();
    summary[0].iter_mut().for_each(|heading| heading.make_ascii_uppercase());
    let mut subdomains =
        vec![[&study.split_by.to_uppercase(), "ROWS", "DIFFERS MOST IN", ""].map(String::from).to_vec()];
    subdomains.extend(study.subdomains.iter().map(|it| {
        let differing = it.differences.iter().filter(|it| it.gain > 0.0).take(3);
        let differing: Vec<&str> = differing.map(|it| it.variable.as_str()).collect();
        vec![it.name.clone(), it.rows.to_string(), differing.join(", "), it.skipped().unwrap_or_default()]
    }));
    let hypotheses = study.hypotheses().into_iter().map(|verdicts| {
        let lines = verdicts
            .iter()
            .map(|it| format!("\n   {} against {} {}: {}", it.algorithm, it.baseline, it.outcome(), it.evidence));
        format!("{}. {}{}", verdicts[0].hypothesis, verdicts[0].statement, lines.collect::<String>())
    });
    [output::aligned(&summary), output::aligned(&subdomains)]
        .into_iter()
        .chain(hypotheses)
        .collect::<Vec<_>>()
        .join("\n\n")
}
