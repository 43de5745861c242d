//! Turns a stream of chunks into a shard, a few blocks at a time.

use std::ops::Range;
use std::sync::Arc;

use arcwright_rpc::worker::{ChunkFeed, ShardSpec};
use arcwright_rpc::{Failure, Result, pool};
use arcwright_schema::Schema;
use arcwright_stats::{Block, Layout, Shard};
use arcwright_table::{Chunk, ChunkEncoder, Reading, TableError, Weighting};
use futures_util::TryStreamExt;
use futures_util::stream::FuturesOrdered;

/// The chunks of one block are held until it is built, so a wide table gets shorter blocks.
const MAX_GROUP_BYTES: usize = 24 << 20;

/// The chunks that make one block, each with those of its rows that are in the shard.
#[derive(Default)]
struct Group {
    first_row: u64,
    rows: usize,
    bytes: usize,
    chunks: Vec<(Arc<Chunk>, Range<usize>)>,
}

struct Indexer {
    schema: Arc<Schema>,
    layout: Arc<Layout>,
    encoder: ChunkEncoder,
    reading: Reading,
    weighting: Option<Weighting>,
}

pub(crate) async fn load(spec: &ShardSpec, feed: &dyn ChunkFeed) -> Result<Shard> {
    let layout = Arc::new(Layout::new(&spec.schema, spec.dataset_rows));
    let encoder = ChunkEncoder::new(&spec.schema, &spec.columns, &spec.reading)?;
    let indexer = Arc::new(Indexer {
        schema: spec.schema.clone(),
        layout: layout.clone(),
        encoder,
        reading: spec.reading.clone(),
        weighting: spec.weighting,
    });
    let start = |group: Group| {
        let indexer = indexer.clone();
        pool::run(move |_| indexer.block(&group))
    };
    let (mut blocks, mut building, best_rows) = (Vec::new(), FuturesOrdered::new(), Block::best_rows(&layout));
    let mut group = Group { first_row: spec.rows.start, ..Group::default() };
    let mut chunks = feed.chunks(&spec.dataset_id, spec.rows.clone()).await?;
    while let Some((first_row, chunk)) = chunks.try_next().await? {
        let within = |row: u64| row.saturating_sub(first_row).min(chunk.rows() as u64) as usize;
        let rows = within(spec.rows.start)..within(spec.rows.end);
        if group.rows > 0 && (group.rows + rows.len() > best_rows || group.bytes > MAX_GROUP_BYTES) {
            let next = Group { first_row: group.first_row + group.rows as u64, ..Group::default() };
            building.push_back(start(std::mem::replace(&mut group, next)));
        }
        if building.len() > rayon::current_num_threads() {
            blocks.extend(building.try_next().await?);
        }
        group.rows += rows.len();
        group.bytes += chunk.memory_bytes();
        group.chunks.push((chunk, rows));
    }
    building.push_back(start(group));
    blocks.extend(building.try_collect::<Vec<_>>().await?);
    let shard = Shard::new(layout, blocks)?;
    if spec.rows.start + shard.rows() != spec.rows.end {
        return Err(Failure::transport(format!("the rows of the shard {} were cut short", spec.id)));
    }
    Ok(shard)
}

impl Indexer {
    fn block(&self, group: &Group) -> Result<Block> {
        let block = Block::build(&self.schema, &self.layout, group.first_row, group.rows, |variable, codes| {
            group.encode(codes, |chunk, codes| self.encoder.encode(chunk, variable, codes))
        })?;
        let Some(weighting) = self.weighting else { return Ok(block) };
        let mut weights = Vec::with_capacity(group.rows);
        group.encode(&mut weights, |chunk, weights| weighting.encode(chunk, &self.reading, weights))?;
        Ok(block.with_weights(Some(weights)))
    }
}

impl Group {
    /// Appends a value for each of the group's rows. `encode` appends one for each row of a whole chunk.
    fn encode<T>(
        &self,
        values: &mut Vec<T>,
        encode: impl Fn(&Chunk, &mut Vec<T>) -> Result<(), TableError>,
    ) -> Result<()> {
        for (chunk, rows) in &self.chunks {
            let start = values.len();
            encode(chunk, values)?;
            values.truncate(start + rows.end);
            values.drain(start..start + rows.start);
        }
        Ok(())
    }
}
