//! Amounts: quantities of a resource, and counts of pods.

use std::fmt;
use std::str::FromStr;

use caulk_yaml::Value;

use crate::decode::Invalid;

/// A number of billionths, the finest that Kubernetes keeps. Sums saturate, far beyond any real quantity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(i128);

const NANO_DIGITS: i64 = 9;
const ONE: i128 = 1_000_000_000;
/// Kubernetes caps what is written with a binary suffix.
const LARGEST_BINARY: i128 = i64::MAX as i128 * ONE;
const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// From 10⁻⁹ upwards, by thousands.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

impl Quantity {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(ONE);

    /// Reads a string or a number. `None` for anything else, and for a malformed one.
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => text.trim().parse().ok(),
            Value::Number(number) => number.to_string().parse().ok(),
            _ => None,
        }
    }

    pub fn is_multiple_of(self, unit: Self) -> bool {
        self.0.checked_rem(unit.0) == Some(0)
    }

    #[must_use]
    pub fn scaled_by(self, factor: Self) -> Self {
        Self(self.0.checked_mul(factor.0).map_or(i128::MAX, |product| product / ONE))
    }

    #[must_use]
    pub fn times(self, count: i64) -> Self {
        Self(self.0.saturating_mul(count.into()))
    }
}

impl std::ops::Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl std::iter::Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(quantities: I) -> Self {
        quantities.fold(Self::ZERO, |sum, quantity| sum + quantity)
    }
}

impl FromStr for Quantity {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) =
            unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let is_number = !fraction.contains('.') && whole.len() + fraction.len() > 0;
        let Some((binary, decimal)) = scale(suffix).filter(|_| is_number) else {
            return Err(Invalid::is_not(text, "a quantity", "write one like 500m, 2, 64Mi or 1G"));
        };

        let mut digits: Vec<u8> = whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0').collect();
        (0..binary).for_each(|_| multiply_by_1024(&mut digits));
        let mut nanos = round_up(&digits, NANO_DIGITS + decimal - fraction.len() as i64);
        if binary > 0 {
            nanos = nanos.min(LARGEST_BINARY);
        }
        Ok(Self(if text.starts_with('-') { -nanos } else { nanos }))
    }
}

/// A suffix as a power of 1024 and a power of ten.
fn scale(suffix: &str) -> Option<(usize, i64)> {
    if let Some(at) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((at + 1, 0));
    }
    match DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        Some(at) => Some((0, 3 * at as i64 - NANO_DIGITS)),
        None => Some((0, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into())),
    }
}

/// Long multiplication, since there may be more digits than any integer type holds.
fn multiply_by_1024(digits: &mut Vec<u8>) {
    digits.splice(..0, [0; 4]);
    let mut carry = 0;
    for digit in digits.iter_mut().rev() {
        let product = u32::from(*digit) * 1024 + carry;
        (*digit, carry) = ((product % 10) as u8, product / 10);
    }
}

/// `digits` times ten to the `exponent`, rounded up as Kubernetes rounds.
fn round_up(digits: &[u8], exponent: i64) -> i128 {
    let dropped = usize::try_from(-exponent).unwrap_or(0).min(digits.len());
    let (kept, dropped) = digits.split_at(digits.len() - dropped);
    let whole = kept.iter().fold(0i128, |sum, &digit| sum.saturating_mul(10).saturating_add(digit.into()));
    let power = 10i128.saturating_pow(u32::try_from(exponent).unwrap_or(0));
    whole.saturating_mul(power).saturating_add(dropped.iter().any(|&digit| digit != 0).into())
}

/// The shortest exact spelling.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let binary = (1..).zip(BINARY_SUFFIXES).map(|(power, suffix)| (ONE << (10 * power), suffix));
        let binary = binary.filter(|_| (-LARGEST_BINARY..=LARGEST_BINARY).contains(&self.0));
        let decimal = (0..).zip(DECIMAL_SUFFIXES).map(|(power, suffix)| (1000i128.pow(power), suffix));
        let exact = binary.chain(decimal).filter(|(unit, _)| self.0 % unit == 0);
        let shortest = exact.map(|(unit, suffix)| format!("{}{suffix}", self.0 / unit)).min_by_key(String::len);
        f.write_str(&shortest.unwrap_or_default())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    Pods(i64),
    Percent(i64),
}

impl Count {
    pub fn of(value: &Value) -> Option<Self> {
        match value.str().strip_suffix('%') {
            Some(percent) => percent.parse().ok().map(Self::Percent),
            None => value.as_int().map(Self::Pods),
        }
    }

    pub fn to_value(self) -> Value {
        match self {
            Self::Pods(pods) => pods.into(),
            Self::Percent(_) => self.to_string().into(),
        }
    }

    /// How many of `total` pods this is. Budgets and surges both round up.
    pub fn among(self, total: i64) -> i64 {
        match self {
            Self::Pods(pods) => pods,
            Self::Percent(percent) => percent.saturating_mul(total).saturating_add(99) / 100,
        }
    }
}

impl std::fmt::Display for Count {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Pods(pods) => write!(f, "{pods}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn spellings_of_one_amount_are_equal() {
        let pairs =
            [("0.5", "500m"), ("1Gi", "1073741824"), ("1e3", "1k"), ("1.5Ki", "1536"), ("1E", "1e18"), (".1", "+100m")];
        for (a, b) in pairs {
            assert_eq!(quantity(a), quantity(b), "{a} and {b}");
        }
    }

    #[test]
    fn finer_than_nano_rounds_up_and_extremes_saturate() {
        assert_eq!(quantity("0.1n"), quantity("1n"));
        assert_eq!(quantity("1e-2000000000"), quantity("1n"));
        assert_eq!(quantity("9Ei"), quantity("9223372036854775807"));
        assert!(quantity("1e2000000000") + quantity("1") > quantity("1E"));
    }

    #[test]
    fn what_is_too_large_for_a_binary_suffix_is_shown_without_one() {
        assert_eq!(quantity("15744073709709551616").to_string(), "15744073709709551616");
    }

    #[test]
    fn malformed_ones_are_refused() {
        for text in ["", "Mi", "1MB", "1mi", "1.2.3", "1e", "1 Gi", "1K", "--1", "1e1.5"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn shows_the_shortest_exact_spelling() {
        let shown = ["0", "0.5", "1500m", "1024Mi", "524288000", "2000", "20"].map(|text| quantity(text).to_string());
        assert_eq!(shown, ["0", "500m", "1500m", "1Gi", "500Mi", "2k", "20"]);
    }
}
