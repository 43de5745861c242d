//! How graphs are scored.

use arcwright_proto::v1;
use clap::{Args, ValueEnum};

#[derive(Clone, Copy, ValueEnum)]
enum ScoreKind {
    Loglik,
    Aic,
    Bic,
    K2,
    Bdeu,
    Bds,
}

#[derive(Args)]
#[command(next_help_heading = "Scoring")]
pub struct ScoreFlags {
    /// What judges a graph [default: bic]
    #[arg(long)]
    score: Option<ScoreKind>,
    /// The factor on the penalty of aic and bic; more gives fewer arcs [default: 1]
    #[arg(long, value_name = "FACTOR", allow_negative_numbers = true)]
    penalty: Option<f64>,
    /// The equivalent sample size of bdeu and bds [default: 1]
    #[arg(long, value_name = "SIZE", allow_negative_numbers = true)]
    ess: Option<f64>,
}

impl ScoreFlags {
    pub fn spec(&self) -> v1::Score {
        let kind = match self.score {
            None => v1::ScoreKind::Unspecified,
            Some(ScoreKind::Loglik) => v1::ScoreKind::Loglik,
            Some(ScoreKind::Aic) => v1::ScoreKind::Aic,
            Some(ScoreKind::Bic) => v1::ScoreKind::Bic,
            Some(ScoreKind::K2) => v1::ScoreKind::K2,
            Some(ScoreKind::Bdeu) => v1::ScoreKind::Bdeu,
            Some(ScoreKind::Bds) => v1::ScoreKind::Bds,
        };
        v1::Score { kind: kind.into(), penalty: self.penalty, ess: self.ess }
    }
}

#[derive(Args)]
pub struct TableSizeFlags {
    /// The most cells in one probability table [default: 1000000]
    #[arg(long, value_name = "N")]
    pub max_table_cells: Option<u64>,
}
