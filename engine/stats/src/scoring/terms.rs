//! Functions of a count, in fixed point, tabulated for small counts.

use std::convert::Infallible;
use std::sync::{Arc, LazyLock};

use quick_cache::Weighter;
use quick_cache::sync::Cache;

/// Each is zero at zero. `libm` gives the same bits on every machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Term {
    /// `n ln n`
    NLogN,
    /// `lnΓ(a + n) − lnΓ(a)`
    LogRising { prior_bits: u64 },
    /// `1` if `n > 0`
    Occurs,
}

impl Term {
    pub fn log_rising(prior: f64) -> Self {
        Self::LogRising { prior_bits: prior.to_bits() }
    }
}

pub(super) struct Terms {
    term: Term,
    /// The rows that a count of one stands for.
    count_unit: f64,
    scale: f64,
    /// `lnΓ(a)`
    offset: f64,
    table: Vec<i64>,
}

type Key = (Term, i32, i32, u64);

#[derive(Clone)]
struct Bytes;

impl Weighter<Key, Arc<Terms>> for Bytes {
    fn weight(&self, _: &Key, terms: &Arc<Terms>) -> u64 {
        (256 + size_of_val(&terms.table[..])) as u64
    }
}

impl Terms {
    /// The term, with so many bits after the point in its counts and in its values, tabulated up to `last_tabulated`.
    pub fn shared(term: Term, count_fraction_bits: i32, fraction_bits: i32, last_tabulated: u64) -> Arc<Self> {
        static TABLES: LazyLock<Cache<Key, Arc<Terms>, Bytes>> =
            LazyLock::new(|| Cache::with_weighter(256, 16 << 20, Bytes));
        let Ok(terms) = TABLES.get_or_insert_with(&(term, count_fraction_bits, fraction_bits, last_tabulated), || {
            let offset = match term {
                Term::LogRising { prior_bits } => libm::lgamma(f64::from_bits(prior_bits)),
                _ => 0.0,
            };
            let mut terms = Self {
                term,
                count_unit: libm::ldexp(1.0, -count_fraction_bits),
                scale: libm::ldexp(1.0, fraction_bits),
                offset,
                table: Vec::new(),
            };
            terms.table = (0..=last_tabulated).map(|count| terms.compute(count)).collect();
            Ok::<_, Infallible>(Arc::new(terms))
        });
        terms
    }

    /// The term of every count up to this one, if those are tabulated.
    pub fn up_to(&self, count: u64) -> Option<&[i64]> {
        self.table.get(..=count as usize)
    }

    #[inline(always)]
    pub fn get(&self, count: u64) -> i64 {
        match self.table.get(count as usize) {
            Some(&value) => value,
            None => self.compute(count),
        }
    }

    #[inline(never)]
    fn compute(&self, count: u64) -> i64 {
        let n = count as f64 * self.count_unit;
        let value = match self.term {
            _ if count == 0 => 0.0,
            Term::NLogN => n * libm::log(n),
            Term::LogRising { prior_bits } => libm::lgamma(f64::from_bits(prior_bits) + n) - self.offset,
            Term::Occurs => 1.0,
        };
        (value * self.scale) as i64
    }
}
