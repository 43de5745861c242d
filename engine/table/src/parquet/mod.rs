//! Parquet files, a run of rows at a time.

mod division;
mod values;

use std::fs::File;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetStatisticsPolicy;
use rayon::prelude::*;

pub(crate) use self::division::{FileSize, PIECE_BYTES};
use self::division::{Stretch, stretches};
use crate::chunk::{ColumnBuilder, Kind};
use crate::error::quoted;
use crate::import::FieldMap;
use crate::{Chunk, ColumnType, TableError};

pub(crate) const MAGIC: &[u8] = b"PAR1";

/// How many threads can share a piece, each with some of its columns.
const COLUMN_GROUPS: usize = 16;

pub(crate) struct Footer {
    /// The columns that hold single values.
    pub names: Vec<String>,
    /// The type in which each of those is written again.
    pub types: Vec<ColumnType>,
    /// The lists, maps and structs.
    pub nested: Vec<String>,
    pub size: FileSize,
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
            size: FileSize::new(metadata.metadata(), file.metadata()?.len())?,
        })
    })
}

pub(crate) fn read_rows(
    path: &Path,
    name: &str,
    field_map: &FieldMap,
    rows: &Range<u64>,
) -> Result<Vec<Chunk>, TableError> {
    guarded(name, || {
        let metadata = with_dictionaries(&File::open(path)?)?;
        let fields = metadata.schema().fields();
        let flat: Vec<usize> = (0..fields.len()).filter(|&root| !fields[root].data_type().is_nested()).collect();
        if flat.len() != field_map.fields {
            return Err(damaged("its footer is not the one that was planned for"));
        }
        let stretches = stretches(metadata.metadata(), rows, flat.len())?;
        let groups = flat.par_chunks(flat.len().div_ceil(COLUMN_GROUPS));
        let groups = groups.map(|roots| read_columns(path, &metadata, roots, &stretches));
        let mut groups = groups.collect::<Result<Vec<_>, _>>()?;
        let chunks = (0..groups[0].len()).map(|index| {
            let rows = groups[0][index].rows;
            let mut fields: Vec<_> = groups.iter_mut().flat_map(|it| std::mem::take(&mut it[index].columns)).collect();
            field_map.assemble(rows, |field, out| out.append(&mut fields[field]))
        });
        Ok(chunks.collect())
    })
}

/// Some of a chunk's columns, as they are written in it.
struct PartOfChunk {
    rows: usize,
    columns: Vec<Vec<u8>>,
}

/// Short row groups share a chunk. Where the chunks end follows from the stretches alone, so it is the same for all columns.
fn read_columns(
    path: &Path,
    metadata: &ArrowReaderMetadata,
    roots: &[usize],
    stretches: &[Stretch],
) -> Result<Vec<PartOfChunk>, ParquetError> {
    let mut builders: Vec<(ColumnBuilder, Kind)> = roots.iter().map(|_| Default::default()).collect();
    let finish = |builders: &mut [(ColumnBuilder, Kind)]| {
        let write = |(builder, kind): &mut (ColumnBuilder, Kind)| {
            let mut bytes = Vec::new();
            builder.write(*kind, &mut bytes);
            builder.clear();
            bytes
        };
        PartOfChunk { rows: builders[0].0.codes.len(), columns: builders.iter_mut().map(write).collect() }
    };
    // Opened for each thread, since clones of one handle share their position.
    let (file, mut parts, mut fullness) = (File::open(path)?, Vec::new(), 0.0);
    for Stretch { group, rows, chunk_rows } in stretches {
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file.try_clone()?, metadata.clone())
            .with_projection(ProjectionMask::roots(metadata.parquet_schema(), roots.iter().copied()))
            .with_row_groups(vec![*group])
            .with_offset(rows.start)
            .with_limit(rows.len())
            .with_batch_size(*chunk_rows);
        let mut left = rows.len();
        for batch in reader.build()? {
            let batch = batch?;
            if batch.num_rows() != left.min(*chunk_rows) {
                return Err(damaged("a column is not as long as its row group"));
            }
            let share = batch.num_rows() as f64 / *chunk_rows as f64;
            if fullness + share > 1.0 {
                parts.push(finish(&mut builders));
                fullness = 0.0;
            }
            (left, fullness) = (left - batch.num_rows(), fullness + share);
            for ((array, (builder, kind)), &root) in batch.columns().iter().zip(&mut builders).zip(roots) {
                *kind = values::read(array, builder).ok_or_else(|| {
                    let (name, kind) = (quoted(metadata.schema().field(root).name()), array.data_type());
                    damaged(&format!("the column {name} has the type {kind}, which is not supported"))
                })?;
            }
        }
        if left > 0 {
            return Err(damaged("a column is shorter than its row group"));
        }
    }
    parts.extend((fullness > 0.0).then(|| finish(&mut builders)));
    Ok(parts)
}

/// The writer's Arrow types are skipped, so that the types to handle are only Parquet's own.
fn reader_options() -> ArrowReaderOptions {
    ArrowReaderOptions::new()
        .with_skip_arrow_metadata(true)
        .with_encoding_stats_as_mask(false)
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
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
