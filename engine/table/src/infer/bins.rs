//! Exact quantile cuts and bin means, whatever the order of the rows.
//!
//! Cuts are sought in a histogram. Where one falls in a bucket of several values, another pass divides that bucket.

use arcwright_schema::{Bins, Scale};

use super::histogram::{Bucket, Histogram};
use super::passes::Table;
use crate::TableError;
use crate::value::{Cell, Meaning};

/// A column's finite values in buckets, none of which lies across a cut. Infinities fall in the outer bins.
pub struct Divided {
    pub column: usize,
    pub scale: Scale,
    pub cuts: Vec<f64>,
    pub buckets: Vec<Bucket>,
}

#[inline(always)]
fn finite(cell: Cell, wanted: Scale) -> Option<f64> {
    match cell.meaning {
        Meaning::Scaled(scale, value) if scale == wanted && value.is_finite() => Some(value),
        _ => None,
    }
}

/// Replaces the columns' cuts.
pub fn at_quantiles(table: &Table, mut columns: Vec<Divided>, bins: usize) -> Result<Vec<Divided>, TableError> {
    let mut settled = Vec::new();
    while !columns.is_empty() {
        let mut unsettled = Vec::new();
        for column in columns {
            let search = CutSearch::run(&column.buckets, bins);
            if search.undivided.is_empty() {
                settled.push(Divided { cuts: search.cuts, ..column });
            } else {
                unsettled.push((column, search.undivided));
            }
        }
        let sharers = unsettled.iter().map(|(_, undivided)| undivided.len()).sum();
        let division = |(Divided { column, scale, buckets, .. }, undivided)| {
            (column, (scale, Division::new(buckets, undivided, sharers)))
        };
        let mut divisions: Vec<_> = unsettled.into_iter().map(division).collect();
        table.visit(&mut divisions, |(scale, division), cell, count| {
            finite(cell, *scale).into_iter().for_each(|number| division.add(number, count));
        })?;
        let finish = |(column, (scale, division)): (_, (_, Division))| {
            Ok(Divided { column, scale, cuts: Vec::new(), buckets: division.finish()? })
        };
        columns = divisions.into_iter().map(finish).collect::<Result<_, TableError>>()?;
    }
    Ok(settled)
}

/// Finds one bucket for each bin that is not empty.
pub fn at_given_cuts(table: &Table, columns: Vec<(usize, Bins)>) -> Result<Vec<Divided>, TableError> {
    let start = |(column, bins): (usize, Bins)| (column, (vec![None::<Bucket>; bins.means.len()], bins));
    let mut ranges: Vec<_> = columns.into_iter().map(start).collect();
    table.visit(&mut ranges, |(buckets, bins), cell, count| {
        let Some(number) = finite(cell, bins.scale) else { return };
        let bucket = Bucket { low: number, high: number, count };
        buckets[bins.code(number).index()].get_or_insert(Bucket { count: 0, ..bucket }).absorb(bucket);
    })?;
    let divided = ranges.into_iter().map(|(column, (buckets, Bins { scale, cuts, .. }))| Divided {
        column,
        scale,
        cuts,
        buckets: buckets.into_iter().flatten().collect(),
    });
    Ok(divided.collect())
}

pub fn with_means(table: &Table, columns: Vec<Divided>) -> Result<Vec<(usize, Bins)>, TableError> {
    let means = columns.into_iter().map(|it| (it.column, Means::new(Bins::new(it.scale, it.cuts), &it.buckets)));
    let (summed, mut unsummed): (Vec<_>, Vec<_>) = means.partition(|(_, means)| means.is_summed);
    table.visit(&mut unsummed, |means, cell, count| {
        finite(cell, means.bins.scale).into_iter().for_each(|number| means.add(number, count));
    })?;
    Ok(summed.into_iter().chain(unsummed).map(|(column, means)| (column, means.finish())).collect())
}

#[derive(Default)]
struct CutSearch {
    cuts: Vec<f64>,
    /// The buckets that must be divided before `cuts` can be trusted, in order.
    undivided: Vec<Bucket>,
}

impl CutSearch {
    fn run(buckets: &[Bucket], bins: usize) -> Self {
        let mut search = Self::default();
        let rows = total(buckets);
        match buckets.iter().position(|bucket| bucket.count > rows / 2) {
            Some(index) if !buckets[index].is_one_value() => search.undivided.push(buckets[index]),
            Some(index) => {
                // The dominant value has one bin, and the two sides share the others by their rows.
                let (below, above) = (&buckets[..index], &buckets[index + 1..]);
                let share = total(below) as f64 / (total(below) + total(above)) as f64;
                let most_below = bins - 1 - usize::from(!above.is_empty());
                let bins_below = (((bins - 1) as f64 * share).round() as usize).min(most_below);
                let bins_below = bins_below.max(usize::from(!below.is_empty()));
                search.divide(below, bins_below);
                search.cuts.extend(below.last().map(|bucket| bucket.high));
                search.cuts.extend(above.first().map(|_| buckets[index].high));
                search.divide(above, bins - 1 - bins_below);
            }
            None => search.divide(buckets, bins),
        }
        search.cuts.sort_by(f64::total_cmp);
        search.cuts.dedup();
        search.undivided.dedup();
        search
    }

    /// Cut `i` is the value of rank `⌈i · rows / bins⌉`. Where that would leave a bin empty, since it is the last
    /// cut again or the greatest value, the cut goes just below that value instead.
    fn divide(&mut self, buckets: &[Bucket], bins: usize) {
        let rows = u128::from(total(buckets));
        let (mut index, mut rows_below, mut previous) = (0, 0, None);
        for cut in (1..bins as u128).filter(|_| rows > 0) {
            let rank = (cut * rows).div_ceil(bins as u128) as u64;
            while rows_below + buckets[index].count < rank {
                rows_below += buckets[index].count;
                index += 1;
            }
            if !buckets[index].is_one_value() {
                self.undivided.push(buckets[index]);
            } else if previous == Some(index) || index + 1 == buckets.len() {
                self.cuts.extend(buckets[..index].last().map(|bucket| bucket.high));
            } else {
                self.cuts.push(buckets[index].high);
            }
            previous = Some(index);
        }
    }
}

fn total(buckets: &[Bucket]) -> u64 {
    buckets.iter().map(|bucket| bucket.count).sum()
}

/// Counts the values of some buckets more finely.
struct Division {
    kept: Vec<Bucket>,
    divided: Vec<(Bucket, Histogram)>,
}

impl Division {
    fn new(mut buckets: Vec<Bucket>, undivided: Vec<Bucket>, sharers: usize) -> Self {
        buckets.retain(|bucket| undivided.binary_search_by(|other| other.low.total_cmp(&bucket.low)).is_err());
        Self { kept: buckets, divided: undivided.into_iter().map(|bucket| (bucket, Histogram::new(sharers))).collect() }
    }

    fn add(&mut self, number: f64, count: u64) {
        let index = self.divided.partition_point(|(bucket, _)| bucket.high < number);
        if let Some((_, histogram)) = self.divided.get_mut(index).filter(|(bucket, _)| bucket.low <= number) {
            histogram.add(number, count);
        }
    }

    fn finish(mut self) -> Result<Vec<Bucket>, TableError> {
        for (whole, histogram) in self.divided {
            let parts = histogram.finish();
            if total(&parts) != whole.count {
                return Err(TableError::Damaged("the chunks changed between two passes"));
            }
            self.kept.extend(parts);
        }
        self.kept.sort_by(|a, b| a.low.total_cmp(&b.low));
        Ok(self.kept)
    }
}

/// Sums each bin in fixed point, scaled to its largest value, so that the order of addition changes no bit.
struct Means {
    bins: Bins,
    /// Each bin's range and rows, its scale (a power of two) and its sum.
    sums: Vec<(Bucket, f64, i128)>,
    is_summed: bool,
}

impl Means {
    /// The fixed-point value of a bin's scale.
    const UNIT: f64 = (1u64 << 61) as f64;

    fn new(bins: Bins, buckets: &[Bucket]) -> Self {
        let mut sums = vec![(Bucket { low: 0.0, high: 0.0, count: 0 }, 1.0, 0); bins.means.len()];
        for members in buckets.chunk_by(|a, b| bins.code(a.low) == bins.code(b.low)) {
            let bin = Bucket { low: members[0].low, high: members[members.len() - 1].high, count: total(members) };
            let exponent = bin.low.abs().max(bin.high.abs()).to_bits() & f64::INFINITY.to_bits();
            sums[bins.code(bin.low).index()] = (bin, f64::from_bits(exponent).max(f64::MIN_POSITIVE), 0);
        }
        let mut means = Self { sums, bins, is_summed: buckets.iter().all(Bucket::is_one_value) };
        if means.is_summed {
            buckets.iter().for_each(|bucket| means.add(bucket.low, bucket.count));
        }
        means
    }

    fn add(&mut self, number: f64, count: u64) {
        let (_, scale, sum) = &mut self.sums[self.bins.code(number).index()];
        *sum += i128::from((number / *scale * Self::UNIT) as i64) * i128::from(count);
    }

    fn finish(mut self) -> Bins {
        for (mean, (bin, scale, sum)) in self.bins.means.iter_mut().zip(self.sums).filter(|(_, sum)| sum.0.count > 0) {
            *mean = ((sum / i128::from(bin.count)) as f64 / Self::UNIT * scale).clamp(bin.low, bin.high);
        }
        self.bins
    }
}
