//! A model's size, as its name gives it.

/// The parameters in a name such as `qwen3:1.7b`, `SmolLM2-135M-Instruct` or `mixtral:8x7b`.
pub(super) fn in_name(name: &str) -> Option<u64> {
    let name = name.rsplit('/').next()?.to_lowercase();
    let mut words = name.split(['-', ':', ' ', '@']);
    // An underscore stands for the point in `1_8b`, and for a space in `qwen3_4b_q8_0`.
    words.find_map(|word| size(&word.replacen('_', ".", 1)).or(word.split('_').find_map(size)))
}

/// Reads one word such as `7b`, `135m` or `8x7b`.
fn size(word: &str) -> Option<u64> {
    let (experts, word) = match word.split_once('x') {
        Some((count, each)) if count.parse::<u8>().is_ok() => (count.parse().ok()?, each),
        _ => (1.0, word),
    };
    // Gemma's `e4b` is the size that the model behaves as.
    let word = word.strip_prefix('e').unwrap_or(word);
    let (number, rest) = word.split_at(word.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let number: f64 = number.parse().ok()?;
    let unit = match rest.split('.').next()? {
        "b" => 1e9,
        // A small count of millions, as in `-1m`, is the size of the window.
        "m" if number > 10.0 => 1e6,
        _ => return None,
    };
    Some((experts * number * unit).round() as u64).filter(|count| *count > 0)
}
