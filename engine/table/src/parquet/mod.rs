//! Parquet files, a row group at a time.

mod values;

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetStatisticsPolicy;
use rayon::prelude::*;

use crate::chunk::ColumnBuilder;
use crate::error::quoted;
use crate::import::Layout;
use crate::{Chunk, ColumnType, MAX_CHUNK_ROWS, TableError};

pub(crate) const MAGIC: &[u8] = b"PAR1";

const CHUNK_CELLS: usize = 8 << 20;
const CHUNK_BYTES: u64 = 32 << 20;
/// How many threads can share a row group, each with some of its columns.
const COLUMN_GROUPS: usize = 16;

pub(crate) struct Footer {
    /// The columns that hold single values.
    pub names: Vec<String>,
    /// The type in which each of those is written again.
    pub types: Vec<ColumnType>,
    /// The lists, maps and structs.
    pub nested: Vec<String>,
    pub row_groups: usize,
}

pub(crate) fn read_footer(file: &File, name: &str) -> Result<Footer, TableError> {
    guarded(name, || {
        let metadata = ArrowReaderMetadata::load(file, reader_options())?;
        let names = |is_nested: bool| {
            let fields = metadata.schema().fields().iter().filter(|field| field.data_type().is_nested() == is_nested);
            fields.map(|field| field.name().trim().to_owned()).collect()
        };
        let types = metadata.schema().fields().iter().map(|field| field.data_type()).filter(|it| !it.is_nested());
        let types = types.map(|data_type| match data_type {
            DataType::Boolean => ColumnType::Boolean,
            _ if data_type.is_floating() => ColumnType::Float,
            _ if data_type.is_integer() && *data_type != DataType::UInt64 => ColumnType::Integer,
            _ => ColumnType::Text,
        });
        Ok(Footer {
            names: names(false),
            types: types.collect(),
            nested: names(true),
            row_groups: metadata.metadata().num_row_groups(),
        })
    })
}

pub(crate) fn read_row_group(path: &Path, name: &str, layout: &Layout, group: usize) -> Result<Vec<Chunk>, TableError> {
    guarded(name, || {
        let metadata = with_dictionaries(&File::open(path)?)?;
        let fields = metadata.schema().fields();
        let flat: Vec<usize> = (0..fields.len()).filter(|&root| !fields[root].data_type().is_nested()).collect();
        let row_group = metadata.metadata().row_groups().get(group).filter(|_| flat.len() == layout.fields);
        let row_group = row_group.ok_or_else(|| damaged("its footer is not the one that was planned for"))?;
        let rows = usize::try_from(row_group.num_rows())?;
        let row_bytes = row_group.total_byte_size().unsigned_abs() / rows.max(1) as u64;
        let chunk_rows = ((CHUNK_BYTES / row_bytes.max(1)) as usize).min(CHUNK_CELLS / flat.len());
        let chunk_rows = chunk_rows.clamp(1, MAX_CHUNK_ROWS);

        let groups = flat.par_chunks(flat.len().div_ceil(COLUMN_GROUPS)).map(|roots| {
            // Clones of one handle would share their position.
            let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(path)?, metadata.clone())
                .with_projection(ProjectionMask::roots(metadata.parquet_schema(), roots.iter().copied()))
                .with_row_groups(vec![group])
                .with_batch_size(chunk_rows)
                .build()?;
            let mut written = vec![Vec::new(); roots.len()];
            let mut builder = ColumnBuilder::default();
            let mut rows_read = 0;
            for batch in reader {
                let batch = batch?;
                if batch.num_rows() != chunk_rows.min(rows - rows_read) {
                    return Err(damaged("a column is not as long as its row group"));
                }
                rows_read += batch.num_rows();
                for ((array, written), &root) in batch.columns().iter().zip(&mut written).zip(roots) {
                    builder.clear();
                    let kind = values::read(array, &mut builder).ok_or_else(|| {
                        let (name, kind) = (quoted(fields[root].name()), array.data_type());
                        damaged(&format!("the column {name} has the type {kind}, which is not supported"))
                    })?;
                    let mut bytes = Vec::new();
                    builder.write(kind, &mut bytes);
                    written.push(bytes);
                }
            }
            if rows_read == rows { Ok(written) } else { Err(damaged("a column is shorter than its row group")) }
        });
        let mut written: Vec<Vec<Vec<u8>>> = groups.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
        let chunks = (0..rows.div_ceil(chunk_rows)).map(|index| {
            let rows = chunk_rows.min(rows - index * chunk_rows);
            layout.assemble(rows, |field, out| out.append(&mut std::mem::take(&mut written[field][index])))
        });
        Ok(chunks.collect())
    })
}

/// The writer's Arrow types are skipped, so that the types to handle are only Parquet's own.
fn reader_options() -> ArrowReaderOptions {
    ArrowReaderOptions::new().with_skip_arrow_metadata(true).with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
}

/// The footer, set to give text as dictionaries.
fn with_dictionaries(file: &File) -> Result<ArrowReaderMetadata, ParquetError> {
    let plain = ArrowReaderMetadata::load(file, reader_options())?;
    let fields = plain.schema().fields().iter().map(|field| match field.data_type() {
        DataType::Utf8 => {
            let dictionary = DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8));
            Field::clone(field).with_data_type(dictionary)
        }
        _ => Field::clone(field),
    });
    let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
    ArrowReaderMetadata::try_new(plain.metadata().clone(), reader_options().with_schema(schema))
}

fn damaged(cause: &str) -> ParquetError {
    ParquetError::General(cause.to_owned())
}

/// Names the file in the decoder's errors. It panics on some damaged files, which is bad input too.
fn guarded<T>(name: &str, read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, TableError> {
    let result = catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged("its data is damaged")));
    result.map_err(|error| TableError::bad_file(name, format!("the file cannot be read ({error})")))
}
