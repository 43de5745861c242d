//! How tables are read, and which of their rows and columns are used.

use arcwright_proto::v1;
use arcwright_rpc::convert::Wire;
use arcwright_schema::{DateOrder, DecimalMark, SchemaFile};
use arcwright_table::NotationHints;
use clap::{Args, ValueEnum};

use super::trimmed;

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct ReadFlags {
    /// The first row is data
    #[arg(long)]
    no_header: bool,
    /// The first row is a header, even if it looks like data or --names replaces it
    #[arg(long)]
    header: bool,
    /// Names the columns of a file with no header
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', value_parser = trimmed)]
    names: Vec<String>,
    /// The character between cells, or "tab" [default: found from the file]
    #[arg(long, value_name = "CHARACTER")]
    delimiter: Option<String>,
    /// The lines above the table [default: a title is found from the file]
    #[arg(long, value_name = "N")]
    skip_rows: Option<u64>,
    /// The text's encoding, such as windows-1252 [default: found from the file]
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// A workbook's sheet, by name or by number from 1 [default: the first]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The decimal mark of numbers that could be read in two ways, such as 1,234
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// The order of dates that could be read in two ways, such as 03/04/2024
    #[arg(long, value_name = "ORDER")]
    dates: Option<Dates>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, ValueEnum)]
enum Dates {
    DayFirst,
    MonthFirst,
}

impl ReadFlags {
    pub fn hints(&self) -> NotationHints {
        let decimal = self.decimal.map(|mark| match mark {
            Decimal::Point => DecimalMark::Point,
            Decimal::Comma => DecimalMark::Comma,
        });
        let dates = self.dates.map(|order| match order {
            Dates::DayFirst => DateOrder::DayFirst,
            Dates::MonthFirst => DateOrder::MonthFirst,
        });
        NotationHints { decimal, dates }
    }

    pub fn options(&self) -> v1::ReadOptions {
        let [delimiter, encoding, sheet] =
            [&self.delimiter, &self.encoding, &self.sheet].map(|it| it.clone().unwrap_or_default());
        let Self { no_header, header, skip_rows, .. } = *self;
        v1::ReadOptions { no_header, header, names: self.names.clone(), delimiter, skip_rows, encoding, sheet }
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
    /// Makes one state of labels that differ only in case, in these columns or in "all"
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', value_parser = trimmed)]
    merge_case: Vec<String>,
    /// The bins for a column of more than 20 different numbers or dates [default: 5]
    #[arg(long, value_name = "N")]
    bins: Option<u32>,
    /// Cuts a column into bins at these numbers or dates; may be repeated
    #[arg(long, value_name = "X=A,B", value_parser = column_cuts)]
    cuts: Vec<v1::ColumnCuts>,
    /// Takes the variables, their states and their cuts from a file that inspect wrote, or from a model
    #[arg(long, value_name = "FILE|MODEL")]
    pub schema: Option<String>,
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

    /// `pinned` is what `--schema` names. The dataset is left to be filled in.
    pub fn spec(&self, pinned: SchemaFile) -> v1::Data {
        let (all_categorical, all_merge_case) = (self.categorical == ["all"], self.merge_case == ["all"]);
        let (decimal_mark, date_order) = self.read.hints().to_wire();
        let missing = match self.missing {
            None => v1::Missing::Unspecified,
            Some(Missing::Em) => v1::Missing::Em,
            Some(Missing::State) => v1::Missing::State,
            Some(Missing::DropRows) => v1::Missing::DropRows,
        };
        v1::Data {
            dataset_id: String::new(),
            schema: pinned.variables.into_iter().map(Wire::to_wire).collect(),
            cuts: self.cuts.clone(),
            merge_case: if all_merge_case { Vec::new() } else { self.merge_case.clone() },
            all_merge_case,
            decimal_mark,
            date_order,
            columns: self.columns.clone(),
            ignore: self.ignore.clone(),
            categorical: if all_categorical { Vec::new() } else { self.categorical.clone() },
            all_categorical,
            bins: self.bins,
            missing_markers: [&pinned.missing_markers[..], &self.missing_marker].concat(),
            missing: missing.into(),
            filters: self.filters.clone(),
            min_workers: self.min_workers(),
            shards: self.shards,
            weight: self.weight.clone().unwrap_or_default(),
        }
    }
}

fn column_cuts(text: &str) -> Result<v1::ColumnCuts, &'static str> {
    let (column, cuts) = text.rsplit_once('=').ok_or("write it as age=12,40")?;
    Ok(v1::ColumnCuts { column: column.trim().to_owned(), cuts: cuts.split(',').map(str::to_owned).collect() })
}

fn row_filter(text: &str) -> Result<v1::RowFilter, &'static str> {
    let (left, state) = text.split_once('=').ok_or("write it as X=x or X!=x")?;
    let variable = left.strip_suffix('!').unwrap_or(left).trim().to_owned();
    Ok(v1::RowFilter { variable, state: state.to_owned(), negate: left.ends_with('!') })
}
