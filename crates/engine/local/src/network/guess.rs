//! Guesses the next tokens from those that followed the same tokens earlier.
//!
//! A pass over one token spends its time waiting for the weights to arrive from memory, so a pass
//! over a few costs little more. Code mostly repeats what is in the prompt, and each right guess
//! saves a whole pass. A wrong guess changes nothing in the reply.

/// A match of this many tokens is as good as a longer one.
const LONGEST_MATCH: usize = 8;

/// The tokens that followed the longest earlier match of the end of `tokens`.
pub(super) fn continuation(tokens: &[u32]) -> &[u32] {
    let matched = |end: &usize| {
        let pairs = tokens[..*end].iter().rev().zip(tokens.iter().rev());
        pairs.take(LONGEST_MATCH).take_while(|(earlier, last)| earlier == last).count()
    };
    let Some(end) = (1..tokens.len()).max_by_key(matched) else { return &[] };
    // With the token that is known, these fill one and two groups of the matrix kernel.
    let length = match matched(&end) {
        0..2 => 0,
        2..4 => 3,
        _ => 7,
    };
    &tokens[end..tokens.len().min(end + length)]
}

#[cfg(test)]
mod tests {
    use super::continuation;

    #[test]
    fn the_longest_match_wins_and_one_token_is_not_enough() {
        assert_eq!(continuation(&[1, 2, 3, 4, 5, 6, 9, 2, 3, 7, 1, 2, 3]), [4, 5, 6]);
        assert_eq!(continuation(&[1, 2, 3, 4, 5, 1, 2, 3, 4]), [5, 1, 2, 3, 4]);
        assert!(continuation(&[1, 2, 3, 1]).is_empty());
        assert!(continuation(&[]).is_empty());
    }
}
