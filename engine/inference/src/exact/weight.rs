//! The kinds of number that elimination runs on.

use std::ops::Range;

/// No weight is above 1, so whatever underflowed on the way to a total in this range is too small to matter.
/// Any other total is worked out again in wide numbers.
pub(crate) const SAFE_TOTALS: Range<f64> = 1e-200..1e200;

pub(crate) trait Weight: Copy {
    fn of(value: f64) -> Self;
    fn times(self, other: Self) -> Self;
    fn plus(self, other: Self) -> Self;
    /// `0 / 0` is 0.
    fn over(self, other: Self) -> Self;
}

/// The weight of a single case.
pub(crate) trait Number: Weight {
    fn larger(self, other: Self) -> Self;
    fn to_f64(self) -> f64;
    fn to_wide(self) -> Wide;
}

impl Weight for f64 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        self * other
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn over(self, other: Self) -> Self {
        if other > 0.0 { self / other } else { 0.0 }
    }
}

impl Number for f64 {
    fn larger(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    fn to_f64(self) -> f64 {
        self
    }

    fn to_wide(self) -> Wide {
        Wide::of(self)
    }
}

/// `fraction · 2^exponent`: a float that cannot underflow. The fraction is 0, or at least ½ and below 1.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) struct Wide {
    exponent: i32,
    fraction: f64,
}

impl Wide {
    /// Its exponent is below every other, and safe to subtract.
    const ZERO: Self = Self { exponent: i32::MIN / 2, fraction: 0.0 };

    fn new(value: f64, exponent: i32) -> Self {
        let (fraction, shift) = libm::frexp(value);
        if value == 0.0 { Self::ZERO } else { Self { exponent: exponent + shift, fraction } }
    }

    pub fn is_zero(self) -> bool {
        self.fraction == 0.0
    }

    pub fn ln(self) -> f64 {
        libm::log(2.0 * self.fraction) + f64::from(self.exponent - 1) * std::f64::consts::LN_2
    }
}

impl Weight for Wide {
    fn of(value: f64) -> Self {
        Self::new(value, 0)
    }

    fn times(self, other: Self) -> Self {
        Self::new(self.fraction * other.fraction, self.exponent + other.exponent)
    }

    fn plus(self, other: Self) -> Self {
        let (small, large) = if self < other { (self, other) } else { (other, self) };
        Self::new(large.fraction + libm::scalbn(small.fraction, small.exponent - large.exponent), large.exponent)
    }

    fn over(self, other: Self) -> Self {
        Self::new(self.fraction.over(other.fraction), self.exponent - other.exponent)
    }
}

impl Number for Wide {
    fn larger(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    fn to_f64(self) -> f64 {
        libm::scalbn(self.fraction, self.exponent)
    }

    fn to_wide(self) -> Wide {
        self
    }
}
