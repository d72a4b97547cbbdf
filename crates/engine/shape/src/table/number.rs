//! Numbers as people write them.

const UNITS: [char; 5] = ['$', '€', '£', '¥', '%'];
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The number with a decimal point, no thousands marks and no trailing zeros. A unit is kept.
pub(super) fn parse(text: &str, has_decimal_comma: bool) -> Option<String> {
    if text.len() > 48 || text.starts_with(char::is_alphabetic) {
        return None;
    }
    let narrow = |c: char| match c {
        '！'..='～' => char::from((u32::from(c) - 0xfee0) as u8),
        _ => c,
    };
    let text: String = text.chars().map(narrow).collect();
    let (is_negative, text) = sign(&text);
    let unit = text.chars().find(|c| UNITS.contains(c));
    let (is_negative_too, text) = sign(text.trim_matches(UNITS).trim());
    let (text, exponent) = match text.split_once(['e', 'E']) {
        Some((text, exponent)) => (text, format!("e{}", exponent.parse::<i16>().ok()?)),
        None => (text, String::new()),
    };
    let (point, group) = if has_decimal_comma { (',', '.') } else { ('.', ',') };
    let (whole, fraction) = text.split_once(point).unwrap_or((text, ""));
    let groups: Vec<&str> = whole.split(|c| c == group || GROUP_MARKS.contains(&c)).collect();
    let is_grouped_well = match groups[..] {
        // India groups all but the last three digits in twos.
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && (middle.iter().all(|digits| digits.len() == 3)
                    || (whole.contains(',') && middle.iter().all(|digits| digits.len() == 2)))
        }
        _ => true,
    };
    let whole = groups.concat();
    // A leading zero marks a code, such as a postcode.
    let is_code = whole.len() > 1 && whole.starts_with('0');
    let is_digits = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    if !is_grouped_well
        || is_code
        || !is_digits
        || whole.len() + fraction.len() == 0
        || text.ends_with(point)
    {
        return None;
    }
    let number = format!("{whole:0>1}.{}", fraction.trim_end_matches('0'));
    let number = format!("{}{exponent}", number.trim_end_matches('.'));
    let number = match number.parse::<f64>() {
        Ok(value) if !exponent.is_empty() && (1e-9..1e15).contains(&value) => value.to_string(),
        _ => number,
    };
    let minus = if is_negative || is_negative_too { "-" } else { "" };
    Some(match unit {
        Some('%') => format!("{minus}{number}%"),
        Some(currency) => format!("{minus}{currency}{number}"),
        None => format!("{minus}{number}"),
    })
}

/// Splits off a number's sign, and says whether it is negative. Accountants write a negative as
/// `(12)`, and some ledgers as `12-`.
fn sign(text: &str) -> (bool, &str) {
    let negative = (text.strip_prefix(['-', '−']))
        .or_else(|| text.strip_suffix('-'))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    (negative.is_some(), negative.or_else(|| text.strip_prefix('+')).unwrap_or(text))
}

/// What a program must know to read `text`, which [`parse`] accepted.
pub(super) fn spelling(text: &str, has_decimal_comma: bool) -> Option<&'static str> {
    let digits = text.trim_matches(|c: char| !c.is_ascii_digit());
    if has_decimal_comma && digits.contains('.') {
        Some("decimal comma with thousands points")
    } else if !has_decimal_comma && digits.contains(',') {
        Some("thousands commas")
    } else if digits.contains(['\'', '’']) {
        Some("thousands apostrophes")
    } else if digits.contains(GROUP_MARKS) {
        Some("thousands spaces")
    } else if text.starts_with('(') {
        Some("negatives in brackets")
    } else if text.ends_with('-') {
        Some("trailing minus")
    } else if has_decimal_comma && digits.contains(',') {
        Some("decimal comma")
    } else {
        None
    }
}
