//! Rows to a Parquet file. The columns of a block are encoded and compressed in parallel.

use std::io::Write;
use std::str::FromStr;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, DictionaryArray, Float64Array, Int64Array, StringArray, UInt32Array};
use arrow_schema::{DataType, Field, Fields, Schema};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves};
use parquet::basic::Compression;
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

use super::{Cells, ColumnType};
use crate::Value;

/// A row group is held in memory until it has this many rows or bytes.
const GROUP_ROWS: usize = 1 << 20;
const GROUP_BYTES: usize = 64 << 20;

pub(super) fn array(cells: Cells, column_type: ColumnType) -> ArrayRef {
    match (cells, column_type) {
        (Cells::Numbers(numbers), _) if numbers.iter().any(|number| number.is_nan()) => {
            Arc::new(Float64Array::from_iter(numbers.into_iter().map(|number| (!number.is_nan()).then_some(number))))
        }
        (Cells::Numbers(numbers), _) => Arc::new(Float64Array::from(numbers)),
        (Cells::Coded { values, codes }, ColumnType::Text) => {
            let texts = StringArray::from_iter_values(values.iter().map(|value| value.to_text()));
            let is_blank = |code: u32| texts.value_length(code as usize) == 0;
            let keys = if codes.iter().any(|&code| is_blank(code)) {
                codes.iter().map(|&code| (!is_blank(code)).then_some(code)).collect()
            } else {
                UInt32Array::from(codes)
            };
            Arc::new(DictionaryArray::new(keys, Arc::new(texts)))
        }
        (Cells::Coded { values, codes }, ColumnType::Integer) => {
            Arc::new(Int64Array::from_iter(parsed(&values, &codes, |_| None)))
        }
        (Cells::Coded { values, codes }, ColumnType::Float) => {
            Arc::new(Float64Array::from_iter(parsed(&values, &codes, Some)))
        }
        (Cells::Coded { values, codes }, ColumnType::Boolean) => {
            Arc::new(BooleanArray::from_iter(parsed(&values, &codes, |_| None)))
        }
    }
}

/// Each row's value, read from its text unless `convert` takes it as a number.
fn parsed<T: FromStr + Copy>(
    values: &[Value],
    codes: &[u32],
    convert: impl Fn(f64) -> Option<T>,
) -> impl Iterator<Item = Option<T>> {
    let parse = |&value: &Value| match value {
        Value::Number(number) => convert(number),
        _ => value.to_text().to_ascii_lowercase().parse().ok(),
    };
    let values: Vec<Option<T>> = values.iter().map(parse).collect();
    codes.iter().map(move |&code| values[code as usize])
}

pub(super) struct Writer<W: Write + Send> {
    file: SerializedFileWriter<W>,
    factory: ArrowRowGroupWriterFactory,
    fields: Fields,
    /// The unfinished row group: a writer for each column, or none before its first rows.
    columns: Vec<ArrowColumnWriter>,
    rows: usize,
}

impl<W: Write + Send> Writer<W> {
    pub fn new(columns: &[(String, ColumnType)], out: W) -> Result<Self> {
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::SNAPPY)
            .set_statistics_enabled(EnabledStatistics::None);
        let mut fields = Vec::new();
        for (name, column_type) in columns {
            let data_type = match column_type {
                ColumnType::Text => DataType::Dictionary(Box::new(DataType::UInt32), Box::new(DataType::Utf8)),
                ColumnType::Integer => DataType::Int64,
                ColumnType::Float => DataType::Float64,
                ColumnType::Boolean => DataType::Boolean,
            };
            if *column_type == ColumnType::Float {
                properties = properties.set_column_dictionary_enabled(name.as_str().into(), false);
            }
            fields.push(Field::new(name, data_type, true));
        }
        let fields = Fields::from(fields);
        // Without Arrow's own types in the footer, readers see plain strings.
        let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(out, Arc::new(Schema::new(fields.clone())), options)?;
        let (file, factory) = writer.into_serialized_writer()?;
        Ok(Self { file, factory, fields, columns: Vec::new(), rows: 0 })
    }

    pub fn write(&mut self, arrays: &[ArrayRef]) -> Result<()> {
        if self.columns.is_empty() {
            self.columns = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
        }
        self.columns.par_iter_mut().zip(arrays).zip(&self.fields[..]).try_for_each(|((column, array), field)| {
            compute_leaves(field, array)?.iter().try_for_each(|leaf| column.write(leaf))
        })?;
        self.rows += arrays.first().map_or(0, |array| array.len());
        let bytes: usize = self.columns.iter().map(ArrowColumnWriter::memory_size).sum();
        if self.rows >= GROUP_ROWS || bytes >= GROUP_BYTES { self.end_group() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<()> {
        if !self.columns.is_empty() {
            self.end_group()?;
        }
        self.file.close().map(drop)
    }

    fn end_group(&mut self) -> Result<()> {
        let chunks: Vec<_> = self.columns.par_drain(..).map(ArrowColumnWriter::close).collect::<Result<_>>()?;
        let mut group = self.file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        self.rows = 0;
        group.close().map(drop)
    }
}
