//! How tables are read, and which of their rows and columns are used.

use arcwright_proto::v1;
use clap::{Args, ValueEnum};

use super::trimmed;

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadFlags {
    /// The first row is data
    #[arg(long)]
    no_header: bool,
    /// Names the columns of a file with no header
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', value_parser = trimmed)]
    names: Vec<String>,
    /// The character between cells, or "tab" [default: found from the file]
    #[arg(long, value_name = "CHARACTER")]
    delimiter: Option<String>,
}

impl ReadFlags {
    pub fn options(&self) -> v1::ReadOptions {
        let delimiter = self.delimiter.clone().unwrap_or_default();
        v1::ReadOptions { no_header: self.no_header, names: self.names.clone(), delimiter }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Missing {
    /// They are drawn from the network as it is learned
    Em,
    /// A state of their own
    State,
    /// Their rows are left out
    DropRows,
}

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct DataFlags {
    #[command(flatten)]
    pub read: ReadFlags,
    /// Uses only these columns
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', value_parser = trimmed)]
    columns: Vec<String>,
    /// Leaves these columns out
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', value_parser = trimmed)]
    ignore: Vec<String>,
    /// Gives each value of these columns, or of "all", its own state
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', value_parser = trimmed)]
    categorical: Vec<String>,
    /// The bins for a column of more than 20 different numbers [default: 5]
    #[arg(long, value_name = "N")]
    bins: Option<u32>,
    /// A further text that means a missing cell; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    missing_marker: Vec<String>,
    /// What becomes of missing cells [default: em]
    #[arg(long, value_name = "HOW")]
    missing: Option<Missing>,
    /// The column that says how many rows each row counts for
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Uses only the rows where X=x, or X!=x; may be repeated
    #[arg(long = "where", value_name = "X=x", value_parser = row_filter)]
    filters: Vec<v1::RowFilter>,
    /// Waits for this many workers
    #[arg(long, value_name = "N", help_heading = "Where it runs", requires = "server")]
    min_workers: Option<u32>,
    /// Splits the rows into this many shards [default: only if no worker can hold them all]
    #[arg(long, value_name = "N", help_heading = "Where it runs")]
    shards: Option<u32>,
}

impl DataFlags {
    pub fn min_workers(&self) -> u32 {
        self.min_workers.unwrap_or_default()
    }

    pub fn spec(&self, dataset_id: String) -> v1::Data {
        let all_categorical = self.categorical == ["all"];
        let missing = match self.missing {
            None => v1::Missing::Unspecified,
            Some(Missing::Em) => v1::Missing::Em,
            Some(Missing::State) => v1::Missing::State,
            Some(Missing::DropRows) => v1::Missing::DropRows,
        };
        v1::Data {
            dataset_id,
            columns: self.columns.clone(),
            ignore: self.ignore.clone(),
            categorical: if all_categorical { Vec::new() } else { self.categorical.clone() },
            all_categorical,
            bins: self.bins,
            missing_markers: self.missing_marker.clone(),
            missing: missing.into(),
            filters: self.filters.clone(),
            min_workers: self.min_workers(),
            shards: self.shards,
            weight: self.weight.clone().unwrap_or_default(),
        }
    }
}

fn row_filter(text: &str) -> Result<v1::RowFilter, &'static str> {
    let (left, state) = text.split_once('=').ok_or("write it as X=x or X!=x")?;
    let variable = left.strip_suffix('!').unwrap_or(left).trim().to_owned();
    Ok(v1::RowFilter { variable, state: state.to_owned(), negate: left.ends_with('!') })
}
