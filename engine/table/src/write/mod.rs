//! Writes tables as CSV or Parquet, a block of rows at a time.
//!
//! Any thread can encode a [`Block`]; one [`TableWriter`] then takes the blocks in order.

mod csv;
mod parquet;

use std::io::{self, Write};
use std::path::Path;

use arrow_array::ArrayRef;

use crate::{Column, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TableFormat {
    Csv,
    Parquet,
}

impl TableFormat {
    /// The format that the file's ending stands for, in any letter case.
    pub fn from_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "csv" => Some(Self::Csv),
            "parquet" => Some(Self::Parquet),
            _ => None,
        }
    }
}

/// A column's type in a Parquet file. In a column of numbers, text that is no such number is written as null.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ColumnType {
    Text,
    Integer,
    Float,
    Boolean,
}

impl ColumnType {
    /// Whether a column of this type can hold a cell with this text.
    pub fn holds(self, text: &str) -> bool {
        match self {
            Self::Text => true,
            Self::Integer => text.parse::<i64>().is_ok(),
            Self::Float => text.parse::<f64>().is_ok(),
            Self::Boolean => text.to_ascii_lowercase().parse::<bool>().is_ok(),
        }
    }
}

/// The columns and the format of a table that is to be written.
#[derive(Debug, Clone)]
pub struct TableShape {
    pub format: TableFormat,
    pub columns: Vec<(String, ColumnType)>,
}

/// One column of a block.
#[derive(Debug, Clone)]
pub enum Cells<'a> {
    /// Each row's position among `values`.
    Coded { values: Vec<Value<'a>>, codes: Vec<u32> },
    /// For a column of floats. NaN is a blank.
    Numbers(Vec<f64>),
}

impl<'a> Cells<'a> {
    /// Some rows of a chunk's column, given as their [`Column::codes`], with other values in some places.
    pub fn copied(column: Column<'a>, codes: &[u16], changes: impl Iterator<Item = (usize, Value<'a>)>) -> Self {
        let mut values: Vec<Value> = column.entries().map(|(value, _)| value).collect();
        let mut codes: Vec<u32> = codes.iter().map(|&code| code.into()).collect();
        if values.len() > codes.len() {
            values = codes.iter().map(|&code| values[code as usize]).collect();
            codes = (0..codes.len() as u32).collect();
        }
        for (row, value) in changes {
            codes[row] = values.len() as u32;
            values.push(value);
        }
        Self::Coded { values, codes }
    }

    /// A text for each row. An empty one is a blank.
    pub fn texts(texts: &'a [String]) -> Self {
        let mut values = vec![Value::Null];
        let mut code = |text: &'a String| {
            if text.is_empty() {
                return 0;
            }
            values.push(Value::Text(text));
            values.len() as u32 - 1
        };
        let codes = texts.iter().map(&mut code).collect();
        Self::Coded { values, codes }
    }
}

/// Some rows, ready to be written.
#[derive(Debug)]
pub struct Block(Encoded);

#[derive(Debug)]
enum Encoded {
    Csv(Vec<u8>),
    Parquet(Vec<ArrayRef>),
}

impl TableShape {
    /// Takes `rows` cells for each of the shape's columns.
    pub fn encode(&self, rows: usize, columns: Vec<Cells>) -> Block {
        Block(match self.format {
            TableFormat::Csv => Encoded::Csv(csv::encode(rows, &columns)),
            TableFormat::Parquet => {
                let typed = columns.into_iter().zip(&self.columns);
                Encoded::Parquet(typed.map(|(cells, &(_, column_type))| parquet::array(cells, column_type)).collect())
            }
        })
    }
}

pub struct TableWriter<W: Write + Send>(Sink<W>);

enum Sink<W: Write + Send> {
    Csv(W),
    Parquet(Box<parquet::Writer<W>>),
}

impl<W: Write + Send> TableWriter<W> {
    pub fn new(shape: &TableShape, mut out: W) -> io::Result<Self> {
        Ok(Self(match shape.format {
            TableFormat::Csv => {
                let names = shape.columns.iter().map(|(name, _)| Cells::texts(std::slice::from_ref(name)));
                out.write_all(&csv::encode(1, &names.collect::<Vec<_>>()))?;
                Sink::Csv(out)
            }
            TableFormat::Parquet => Sink::Parquet(Box::new(parquet::Writer::new(&shape.columns, out)?)),
        }))
    }

    /// Takes a block that the same shape encoded.
    pub fn write(&mut self, block: Block) -> io::Result<()> {
        match (&mut self.0, block.0) {
            (Sink::Csv(out), Encoded::Csv(text)) => out.write_all(&text),
            (Sink::Parquet(writer), Encoded::Parquet(arrays)) => Ok(writer.write(&arrays)?),
            _ => Err(io::Error::other("a block is not in its table's format")),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self.0 {
            Sink::Csv(mut out) => out.flush(),
            Sink::Parquet(writer) => Ok(writer.finish()?),
        }
    }
}
