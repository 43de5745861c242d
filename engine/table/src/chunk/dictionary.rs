//! Numbers distinct byte strings in the order of their first appearance.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

#[derive(Debug, Clone, Default)]
pub(crate) struct Dictionary {
    bytes: Vec<u8>,
    ends: Vec<u32>,
    /// Each entry's index, with enough of its hash to move it without reading its bytes.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Every entry, end to end.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn ends(&self) -> &[u32] {
        &self.ends
    }

    /// Where an entry lies in [`Self::bytes`].
    pub fn range(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |before| self.ends[before]) as usize..self.ends[index] as usize
    }

    pub fn get(&self, index: usize) -> &[u8] {
        &self.bytes[self.range(index)]
    }

    /// The entry's index, which is the old length if it is new.
    #[inline]
    pub fn intern(&mut self, entry: &[u8]) -> usize {
        let spread = |hash: u32| u64::from(hash) * 0x1_0000_0001;
        let hash = self.hasher.hash_one(entry) as u32;
        let is_entry = |&(index, other): &(u32, u32)| other == hash && self.get(index as usize) == entry;
        if let Some(&(index, _)) = self.table.find(spread(hash), is_entry) {
            return index as usize;
        }
        self.table.insert_unique(spread(hash), (self.ends.len() as u32, hash), |&(_, hash)| spread(hash));
        self.push(entry)
    }

    /// Adds an entry that [`Self::intern`] will not find.
    pub fn push(&mut self, entry: &[u8]) -> usize {
        self.bytes.extend_from_slice(entry);
        self.ends.push(self.bytes.len() as u32);
        self.ends.len() - 1
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.ends.clear();
        self.table.clear();
    }
}
