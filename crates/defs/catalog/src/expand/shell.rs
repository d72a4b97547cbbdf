//! Puts arguments into a shell substitution so that they can never run.

use super::arguments::Arguments;
use super::scan::Token;

/// A shell substitution with its arguments put in.
#[derive(Clone, Debug, PartialEq)]
pub struct Shell {
    /// The command as its author wrote it, which is what the user trusts.
    pub written: String,
    pub command: String,
    /// The variables to set when it runs. Any value with shell syntax in it travels here, and not
    /// in `command`.
    pub variables: Vec<(String, String)>,
}

impl Shell {
    pub(super) fn new(written: &str, tokens: &[Token], arguments: &Arguments) -> Self {
        let mut shell =
            Self { written: written.into(), command: String::new(), variables: Vec::new() };
        let mut quote = None;
        for token in tokens {
            let words = match token {
                Token::Slot { slot, .. } => arguments.words_of(*slot),
                Token::Variable(value) => Some(vec![value.to_string()]),
                _ => None,
            };
            match words {
                Some(words) => {
                    let words: Vec<String> =
                        words.iter().map(|word| shell.embed(word, quote)).collect();
                    shell.command += &words.join(" ");
                }
                None => {
                    let text = token.as_written();
                    quote = quote_after(&text, quote);
                    shell.command += &text;
                }
            }
        }
        shell
    }

    /// The text that stands for `word` inside an open `quote`. A wrong guess at the quote can split
    /// or misprint the word, but the shell never parses it.
    fn embed(&mut self, word: &str, quote: Option<char>) -> String {
        if word.chars().all(|c| c.is_alphanumeric() || "-_./:=@,+".contains(c)) {
            return word.into();
        }
        let name = format!("GREMIO_ARGUMENT_{}", self.variables.len() + 1);
        let reference = match quote {
            None => format!("\"${name}\""),
            Some('"') => format!("${{{name}}}"),
            Some(_) => format!("'\"${name}\"'"),
        };
        self.variables.push((name, word.into()));
        reference
    }
}

/// The quote that is open after `text`, given the one that was open before it.
fn quote_after(text: &str, mut quote: Option<char>) -> Option<char> {
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None | Some('"'), '\\') => {
                characters.next();
            }
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
    }
    quote
}
