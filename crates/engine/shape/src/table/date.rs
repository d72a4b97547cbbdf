//! Dates as people write them.

use jiff::civil::Date;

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

/// The date as ISO 8601 has it, with its time if it has one. `is_day_first` settles `01/02/2024`.
pub(super) fn parse(text: &str, is_day_first: bool) -> Option<String> {
    if !(6..48).contains(&text.len()) {
        return None;
    }
    let (date, time) = match text.find(':') {
        Some(colon) => {
            let gap = text[..colon].rfind([' ', 'T'])?;
            (&text[..gap], format!(" {}", time(&text[gap + 1..])?))
        }
        None => (text, String::new()),
    };
    let parts: Vec<&str> =
        date.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty()).collect();
    let [first, second, third] = parts[..] else { return None };
    let has_points = date.contains('.');
    let (year, month, day) = match (month_named(first), month_named(second)) {
        (Some(month), _) => (third, month, second),
        (_, Some(month)) if first.len() == 4 => (first, month, third),
        (_, Some(month)) => (third, month, first),
        _ if date.contains(',') || (date.contains(' ') && !has_points) => return None,
        _ if first.len() == 4 => (first, second.parse().ok()?, third),
        // `1.2.10` is a version, and nobody puts the month first between points.
        _ if has_points && third.len() < 4 && first.len() + second.len() < 4 => return None,
        _ if is_day_first || has_points => (third, second.parse().ok()?, first),
        _ => (third, first.parse().ok()?, second),
    };
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (4, year) => year,
        // The pivot is POSIX's.
        (2, year) => year + if year < 69 { 2000 } else { 1900 },
        _ => return None,
    };
    Some(format!("{}{time}", Date::new(year, month, day.parse().ok()?).ok()?))
}

/// The number of the month whose English name starts with `word`, of three letters or more.
fn month_named(word: &str) -> Option<i8> {
    if word.len() < 3 {
        return None;
    }
    let is_named = |month: &&str| {
        month.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
    };
    MONTHS.iter().position(is_named).map(|index| index as i8 + 1)
}

/// Rewrites a time on the 24-hour clock, with seconds. A fraction and a zone stay as they are.
fn time(text: &str) -> Option<String> {
    let (clock, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != ':').unwrap_or(text.len()));
    let parts: Vec<u8> = clock.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let (hour, minute, second) = match parts[..] {
        [hour @ ..=24, minute @ ..60] => (hour, minute, 0),
        [hour @ ..=24, minute @ ..60, second @ ..=60] => (hour, minute, second),
        _ => return None,
    };
    let (hour, rest) = match rest.trim().to_ascii_lowercase().as_str() {
        "am" => (hour % 12, ""),
        "pm" => (hour % 12 + 12, ""),
        "z" | "utc" | "+00:00" | "+0000" => (hour, "Z"),
        _ => (hour, rest),
    };
    Some(format!("{hour:02}:{minute:02}:{second:02}{rest}"))
}

/// What a program must know to read `text`, which [`parse`] accepted.
pub(super) fn spelling(text: &str, is_day_first: bool) -> Option<&'static str> {
    let date = text.split(':').next().unwrap_or_default();
    match date.as_bytes() {
        _ if date.split(|c: char| !c.is_alphabetic()).any(|word| month_named(word).is_some()) => {
            Some("dates with month names")
        }
        [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', mark, ..] => {
            (*mark != b'-').then_some("dates year first, not ISO")
        }
        _ if is_day_first || date.contains('.') => Some("dates day first"),
        _ => Some("dates month first"),
    }
}
