//! Users' tables to lossless chunks, a schema from the chunks, and the chunks' cells to state codes.
//!
//! A [`Plan`] divides files into [`Piece`]s, which any thread or host can read. [`Plan::import`] puts their
//! [`Chunk`]s in order and sums up a [`Profile`]. [`infer_schema`] decides what each column becomes, and a
//! [`ChunkEncoder`] applies that schema, or any other, to a chunk.

mod chunk;
mod csv;
mod encode;
mod error;
mod import;
mod infer;
mod lenient;
mod notation;
mod parquet;
mod profile;
mod value;
mod weights;
mod write;

pub use chunk::{Chunk, Column, MAX_CHUNK_ROWS};
pub use csv::MAX_RECORD_BYTES;
pub use encode::{ChunkEncoder, Reading};
pub use error::TableError;
pub use import::{Extent, Input, MAX_COLUMNS, Piece, PieceOutput, Plan, ReadOptions, Staging};
pub use infer::{ChunkSource, ColumnReport, Inferred, SchemaOptions, Treatment, infer_schema};
pub use lenient::{EncodedColumn, LenientEncoder, NotationWatch};
pub use notation::{Notation, NotationHints};
pub use profile::Profile;
pub use value::Value;
pub use weights::Weighting;
pub use write::{Block, Cells, ColumnType, TableFormat, TableShape, TableWriter};
