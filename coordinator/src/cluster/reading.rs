//! Shares the reading of files among the workers that can see them.

use std::collections::HashSet;
use std::sync::Mutex;

use arcwright_rpc::worker::read_pieces;
use arcwright_rpc::{Result, lock};
use arcwright_table::{Piece, PieceOutput};
use futures_util::future::join_all;

use super::{Cluster, Member};
use crate::jobs::Job;

/// The pieces that one reading thread gets in a batch. The batch's chunks are all in memory at once.
const PIECES_PER_THREAD: usize = 4;
const MAX_BATCH: usize = 256;

impl Cluster {
    pub(crate) fn reading_batch(&self) -> usize {
        let threads: usize = self.members().iter().map(|member| member.threads()).sum();
        (PIECES_PER_THREAD * threads.max(rayon::current_num_threads())).min(MAX_BATCH)
    }

    /// Whatever no worker reads, the coordinator reads itself, so only its own errors count.
    /// A worker that fails joins `excused`, and gets no more pieces.
    pub(crate) async fn read_pieces(
        &self,
        pieces: &[Piece],
        excused: &mut HashSet<String>,
        job: &Job,
    ) -> Result<Vec<PieceOutput>> {
        let members = self.members();
        let readers = members.iter().filter(|member| member.is_remote() && !excused.contains(&member.id));
        let shared = (0..pieces.len()).filter(|&index| !pieces[index].is_local()).collect::<Vec<_>>().into_iter();
        let (unread, outputs) = (Mutex::new(shared), Mutex::new(vec![None; pieces.len()]));
        let take_turns = async |member: &Member| {
            while let Some(index) = { lock(&unread).next() } {
                match member.call(member.worker.encode_files(vec![pieces[index].clone()])).await {
                    Ok(mut read) => {
                        let chunks = read.iter().flat_map(|output| &output.chunks);
                        job.update(|it| {
                            it.bytes_received += chunks.map(|chunk| chunk.memory_bytes() as u64).sum::<u64>()
                        });
                        lock(&outputs)[index] = read.pop();
                    }
                    Err(failure) => {
                        tracing::warn!(worker = member.id, reason = failure.reason, "a worker could not read a piece");
                        job.update(|progress| progress.retried_requests += 1);
                        return Some(member.id.clone());
                    }
                }
            }
            None
        };
        // One turn more than it has threads keeps a worker busy while an answer travels.
        let turns = readers.flat_map(|member| (0..=member.threads()).map(|_| take_turns(member)));
        excused.extend(join_all(turns).await.into_iter().flatten());

        let outputs = std::mem::take(&mut *lock(&outputs));
        let left = pieces.iter().zip(&outputs).filter(|(_, output)| output.is_none()).map(|(piece, _)| piece.clone());
        let mut own = read_pieces(left.collect()).await?.into_iter();
        Ok(outputs.into_iter().filter_map(|output| output.or_else(|| own.next())).collect())
    }
}
