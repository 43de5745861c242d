//! Exact quantile cuts and bin means, whatever the order of the rows.
//!
//! Cuts are sought in a histogram. Where one falls in a bucket of several values, another pass divides that bucket.

use arcwright_schema::Bins;

use super::histogram::{Bucket, Histogram};
use super::passes::Table;
use crate::value::Meaning;
use crate::{TableError, Value};

/// The bins of each column, given the histogram of its finite numbers. Infinities fall in the outer bins.
pub fn find_bins(
    table: &Table,
    mut columns: Vec<(usize, Vec<Bucket>)>,
    bins: usize,
) -> Result<Vec<(usize, Bins)>, TableError> {
    let finite = |value: Value| match table.markers.meaning(value) {
        Meaning::Number(number) if number.is_finite() => Some(number),
        _ => None,
    };
    let mut settled = Vec::new();
    while !columns.is_empty() {
        let mut unsettled = Vec::new();
        for (column, buckets) in columns {
            let search = CutSearch::run(&buckets, bins);
            if search.undivided.is_empty() {
                settled.push((column, Means::new(search.cuts, &buckets)));
            } else {
                unsettled.push((column, search.undivided, buckets));
            }
        }
        let sharers = unsettled.iter().map(|(_, undivided, _)| undivided.len()).sum();
        let division = |(column, undivided, buckets)| (column, Division::new(buckets, undivided, sharers));
        let mut divisions: Vec<_> = unsettled.into_iter().map(division).collect();
        table.visit(&mut divisions, |division, value, count| {
            finite(value).into_iter().for_each(|number| division.add(number, count));
        })?;
        columns = divisions
            .into_iter()
            .map(|(column, division)| Ok((column, division.finish()?)))
            .collect::<Result<_, TableError>>()?;
    }

    let (summed, mut unsummed): (Vec<_>, Vec<_>) = settled.into_iter().partition(|(_, means)| means.is_summed);
    table.visit(&mut unsummed, |means, value, count| {
        finite(value).into_iter().for_each(|number| means.add(number, count));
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

    fn new(cuts: Vec<f64>, buckets: &[Bucket]) -> Self {
        let bins = Bins { cuts, means: Vec::new() };
        let sums = buckets.chunk_by(|a, b| bins.code(a.low) == bins.code(b.low)).map(|members| {
            let bin = Bucket { low: members[0].low, high: members[members.len() - 1].high, count: total(members) };
            let exponent = bin.low.abs().max(bin.high.abs()).to_bits() & f64::INFINITY.to_bits();
            (bin, f64::from_bits(exponent).max(f64::MIN_POSITIVE), 0)
        });
        let mut means = Self { sums: sums.collect(), bins, is_summed: buckets.iter().all(Bucket::is_one_value) };
        if means.is_summed {
            buckets.iter().for_each(|bucket| means.add(bucket.low, bucket.count));
        }
        means
    }

    fn add(&mut self, number: f64, count: u64) {
        let (_, scale, sum) = &mut self.sums[self.bins.code(number).index()];
        *sum += i128::from((number / *scale * Self::UNIT) as i64) * i128::from(count);
    }

    fn finish(self) -> Bins {
        let means = self.sums.iter().map(|&(bin, scale, sum)| {
            ((sum / i128::from(bin.count)) as f64 / Self::UNIT * scale).clamp(bin.low, bin.high)
        });
        Bins { means: means.collect(), ..self.bins }
    }
}
