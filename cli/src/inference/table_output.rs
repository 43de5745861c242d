//! Where a command's table goes: to a file that appears whole or not at all, or to standard output.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;
use std::pin::pin;

use arcwright_predictor::column;
use arcwright_proto::v1;
use arcwright_rpc::{Failure, Result};
use arcwright_table::{Block, Cells, ColumnType, TableFormat, TableShape, TableWriter, Value};
use futures_util::{Stream, TryStreamExt};

use crate::files::{PendingFile, refuse_overwriting};
use crate::output::write_failure;

pub struct TableOutput {
    name: String,
    format: TableFormat,
    file: Option<PendingFile>,
}

impl TableOutput {
    /// `tables` are those that the command reads.
    pub fn create(path: &Path, tables: &[String]) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self { name: "standard output".to_owned(), format: TableFormat::Csv, file: None });
        }
        let name = path.display().to_string();
        let format = TableFormat::from_path(path).ok_or_else(|| {
            Failure::invalid("BAD_OPTION", format!("-o {name}: a table's file must end in .csv or .parquet, or be -"))
        })?;
        refuse_overwriting(path, tables)?;
        Ok(Self { name, format, file: Some(PendingFile::create(path)?) })
    }

    pub fn shape(&self, columns: Vec<(String, ColumnType)>) -> Result<TableShape> {
        let mut names = HashSet::new();
        if let Some((name, _)) = columns.iter().find(|(name, _)| !names.insert(name)) {
            return Err(Failure::invalid("BAD_OPTION", format!("the output would have two columns called {name:?}")));
        }
        Ok(TableShape { format: self.format, columns })
    }

    pub async fn write(mut self, shape: &TableShape, blocks: impl Stream<Item = Result<Block>>) -> Result<()> {
        let failed = |error: io::Error| write_failure(&self.name, &error);
        let mut blocks = pin!(blocks);
        // A command that fails at once has then printed no header.
        let mut next = blocks.try_next().await?;
        let out: Box<dyn Write + Send> = match &mut self.file {
            Some(file) => Box::new(file.file()),
            None => Box::new(io::stdout()),
        };
        let mut writer = TableWriter::new(shape, out).map_err(failed)?;
        while let Some(block) = next {
            writer.write(block).map_err(failed)?;
            next = blocks.try_next().await?;
        }
        writer.finish().map_err(failed)?;
        self.file.map_or(Ok(()), PendingFile::commit)
    }
}

/// A column of an answer, to be written as it is.
pub fn coded_cells(column: &v1::Column) -> Result<Cells<'_>> {
    let values = column.cells.iter().map(|cell| Value::Text(cell)).collect();
    Ok(Cells::Coded { values, codes: column::positions(column)? })
}
