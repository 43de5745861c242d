//! Dates and instants, as seconds since 1970 in UTC, to the microsecond.

use std::ops::RangeInclusive;

use chrono::{DateTime, NaiveDate, NaiveTime};

use crate::Readings;

pub(crate) const DAY_SECONDS: f64 = 86_400.0;
const MICROS: i64 = 1_000_000;
/// The years of four digits. A zone or rounding could carry a time just beyond them.
const FIRST_SECOND: f64 = -62_167_219_200.0;
const LAST_SECOND: f64 = 253_402_300_799.875;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// ISO 8601 with a space, and with no time of day at midnight. A value beyond the calendar appears as a number.
pub(crate) fn show_time(seconds: f64) -> String {
    let fraction = ((seconds - seconds.floor()) * MICROS as f64).round() as i64;
    match DateTime::from_timestamp_micros((seconds.floor() as i64).saturating_mul(MICROS).saturating_add(fraction)) {
        Some(time) if time.time() == NaiveTime::MIN => time.date_naive().to_string(),
        Some(time) => time.naive_utc().to_string(),
        None => seconds.to_string(),
    }
}

/// The cell's time with the day first, and with the month first.
pub(crate) fn time_readings(cell: &str) -> Readings {
    let read = || {
        let (date, micros) = match cell.find(':') {
            None => (cell, 0),
            Some(colon) => {
                let date = cell[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit());
                (date.strip_suffix([' ', 'T'])?.trim_end_matches([' ', ',']), micros_of_clock(&cell[date.len()..])?)
            }
        };
        let seconds = |date: NaiveDate| {
            let whole = date.and_time(NaiveTime::MIN).and_utc().timestamp() + micros.div_euclid(MICROS);
            (whole as f64 + micros.rem_euclid(MICROS) as f64 / MICROS as f64).clamp(FIRST_SECOND, LAST_SECOND)
        };
        Some(Readings(dates(date)?.map(|date| date.map(seconds))))
    };
    read().unwrap_or_default()
}

fn digits(text: &str, lengths: RangeInclusive<usize>) -> Option<u32> {
    (lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())).then(|| text.parse().ok())?
}

fn dates(text: &str) -> Option<[Option<NaiveDate>; 2]> {
    let mut words = text.split(['-', '/', '.', ' ', ',']).filter(|word| !word.is_empty());
    let (Some(first), Some(second), Some(third), None) = (words.next(), words.next(), words.next(), words.next())
    else {
        return None;
    };
    let date = |year: &str, month: Option<u32>, day: &str| {
        // As in POSIX, two digits stand for a year from 1969 to 2068.
        let year = digits(year, 4..=4).or_else(|| digits(year, 2..=2).map(|year| 1969 + (year + 31) % 100))?;
        NaiveDate::from_ymd_opt(year as i32, month?, digits(day, 1..=2)?)
    };
    if let Some(month) = named_month(second) {
        return Some(
            [if first.len() == 4 { date(first, Some(month), third) } else { date(third, Some(month), first) }; 2],
        );
    }
    if let Some(month) = named_month(first) {
        return Some([date(third, Some(month), second); 2]);
    }
    let gap = text.strip_prefix(first)?.chars().next().filter(|gap| "-/.".contains(*gap))?;
    if !text.split(gap).eq([first, second, third]) {
        return None;
    }
    if first.len() == 4 {
        return Some([date(first, digits(second, 1..=2), third); 2]);
    }
    // 1.2.24 and 1-2-24 are likelier to be versions and codes.
    (third.len() == 4 || gap == '/' || (gap == '.' && text.len() == 8))
        .then(|| [date(third, digits(second, 1..=2), first), date(third, digits(first, 1..=2), second)])
}

fn named_month(word: &str) -> Option<u32> {
    let is_named = |month: &&str| month.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    (word.len() >= 3).then(|| MONTHS.iter().position(is_named))?.map(|index| index as u32 + 1)
}

/// From the date's midnight in UTC: `9:05`, `09:05:30.25`, `9:05 PM`, `09:05Z` or `09:05+02:00`.
fn micros_of_clock(text: &str) -> Option<i64> {
    let end = text.find(|letter: char| !(letter.is_ascii_digit() || ":.".contains(letter))).unwrap_or(text.len());
    let (clock, suffix) = (&text[..end], text[end..].trim_start());
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let mut fields = clock.splitn(3, ':');
    let (hour, minute) = (digits(fields.next()?, 1..=2)?, digits(fields.next()?, 2..=2)?);
    let second = fields.next().map_or(Some(0), |second| digits(second, 2..=2))?;
    let micro = i64::from(digits(fraction, 1..=9)?) * MICROS / 10i64.pow(fraction.len() as u32);

    let is = |word: &str| suffix.eq_ignore_ascii_case(word);
    let (hour, offset) = match suffix {
        _ if is("am") || is("pm") => ((1..=12).contains(&hour).then_some(hour % 12 + 12 * u32::from(is("pm")))?, 0),
        "" | "Z" | "UTC" => (hour, 0),
        _ => (hour, offset_seconds(suffix)?),
    };
    let seconds = i64::from(hour * 3600 + minute * 60 + second) - offset;
    (hour < 24 && minute < 60 && second < 60).then_some(seconds * MICROS + micro)
}

fn offset_seconds(text: &str) -> Option<i64> {
    let (hours, minutes) = text.strip_prefix(['+', '-'])?.split_at_checked(2)?;
    let minutes = if minutes.is_empty() { 0 } else { digits(minutes.strip_prefix(':').unwrap_or(minutes), 2..=2)? };
    let seconds = i64::from(digits(hours, 2..=2)? * 3600 + minutes * 60);
    Some(if text.starts_with('-') { -seconds } else { seconds })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(cell: &str) -> [Option<String>; 2] {
        time_readings(cell).0.map(|reading| reading.map(show_time))
    }

    #[test]
    fn spellings_of_one_time_agree() {
        for (iso, cells) in [
            ("2024-01-31", &["2024/1/31", "31/01/2024", "1/31/24", "31.01.24", "31-Jan-24", "January 31, 2024"][..]),
            ("1969-09-13", &["13 Sept 1969", "13/9/69", "1969-09-13T00:00:00Z"]),
            ("2024-01-31 21:05:00", &["1/31/2024 9:05 PM", "2024-01-31T23:05+02:00", "2024-01-31 16:35:00 -0430"]),
            ("2024-01-31 00:05:07.250", &["31.01.2024, 0:05:07.25", "2024-01-31 12:05:07.250000001 am"]),
        ] {
            for cell in cells.iter().chain([&iso]) {
                assert_eq!(time_readings(cell).only().map(show_time).as_deref(), Some(iso), "{cell}");
            }
        }
        assert_eq!(time_readings("1970-01-02").only(), Some(DAY_SECONDS));
    }

    #[test]
    fn the_ends_of_the_calendar_are_shown_as_times_that_read_back() {
        for cell in
            ["9999-12-31 23:59:59.999999", "9999-12-31 23:00-05", "0000-01-01 00:00+01", "8000-01-01 00:00:00.1234"]
        {
            let time = time_readings(cell).only().unwrap();
            assert_eq!(time_readings(&show_time(time)).only(), Some(time), "{cell}");
        }
    }

    #[test]
    fn day_and_month_may_be_either_way_round() {
        assert_eq!(shown("03/04/2024"), ["2024-04-03", "2024-03-04"].map(|date| Some(date.to_owned())));
    }

    #[test]
    fn other_text_is_no_time() {
        for text in
            ["2023-02-29", "13/13/2024", "1.2.24", "1-2/2024", "1 2 2024", "10:30", "2024-01-31 24:00", "é:1", ""]
        {
            assert_eq!(shown(text), [None, None], "{text}");
        }
    }
}
