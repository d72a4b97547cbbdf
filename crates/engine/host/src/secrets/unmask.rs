//! Keeps masks out of files and commands.
//!
//! A model that has read `KEY=[redacted:KEY]` writes just that when it changes the file. The secret
//! is put back if the file holds it already. It is never copied to another file, which may be one
//! that gets committed.

use gremio_agent::ToolError;
use gremio_catalog::secret;

use super::mask::{Known, Mask, Span, URL_PASSWORD, masks_in, replace};

/// A secret, and where it stood.
#[derive(PartialEq)]
pub(super) struct Original {
    pub label: String,
    value: String,
    surroundings: String,
}

impl Original {
    /// `mask` is where it stands in `masked`, the text as the model sees it.
    pub fn new(value: &str, mask: &Span, masked: &str) -> Self {
        Self {
            label: mask.label.clone(),
            value: value.into(),
            surroundings: surroundings(mask, masked),
        }
    }
}

/// The word before a mask and the word after it. In a URL, those are the user and the host.
fn surroundings(span: &Span, text: &str) -> String {
    const MOST_CHARACTERS: usize = 100;
    let is_in_word = |c: &char| !c.is_whitespace() && !"/\"'`[]".contains(*c);
    let before =
        text[..span.range.start].chars().rev().take_while(is_in_word).take(MOST_CHARACTERS);
    let after = text[span.range.end..].chars().take_while(is_in_word).take(MOST_CHARACTERS);
    before.chain([' ']).chain(after).collect()
}

impl Mask {
    /// `text` as it should go into a file that now holds `content`. Fails with advice for the
    /// model.
    pub fn unmask_for_file(&self, text: &str, content: &str) -> Result<String, ToolError> {
        self.known().unmask_for_file(text, content)
    }

    /// `text` as a command or another program should get it. Only a URL's password is put back, and
    /// only for the same user and host.
    pub fn unmask_for_program(&self, text: &str) -> Result<String, ToolError> {
        let known = self.known();
        let original = |mask: &Span| {
            let surroundings = surroundings(mask, text);
            let mut seen = known.url_passwords.iter();
            let same_place = seen.find(|password| password.surroundings == surroundings);
            same_place.filter(|_| mask.label == URL_PASSWORD).map(|password| password.value.clone())
        };
        known.replace_masks(text, original).map_err(|mask| {
            format!(
                "Not run: {mask} stands for a secret that you are not shown. Have the program read \
                 it from its file or its variable, and change that file with `edit`."
            )
            .into()
        })
    }
}

impl Known {
    fn unmask_for_file(&self, text: &str, content: &str) -> Result<String, ToolError> {
        let (_, originals) = replace(content, &self.spans(content));
        let original = |mask: &Span| {
            let mut candidates: Vec<&Original> =
                originals.iter().filter(|original| original.label == mask.label).collect();
            let written = &text[mask.range.clone()];
            if candidates.is_empty() && content.contains(written) {
                return Some(written.to_owned());
            }
            only_value(&candidates).or_else(|| {
                let surroundings = surroundings(mask, text);
                candidates.retain(|original| original.surroundings == surroundings);
                only_value(&candidates)
            })
        };
        self.replace_masks(text, original).map_err(|mask| {
            format!(
                "Nothing was written: {mask} stands for a secret that you are not shown, and it \
                 does not name one value in this file. Leave its line out of your change, refer to \
                 a variable, or write a placeholder."
            )
            .into()
        })
    }

    /// Fails with the first mask that has no original.
    fn replace_masks<'a>(
        &self,
        text: &'a str,
        original: impl Fn(&Span) -> Option<String>,
    ) -> Result<String, &'a str> {
        let mut unmasked = String::new();
        let mut done = 0;
        for mask in masks_in(text).iter().filter(|mask| self.could_have_made(&mask.label)) {
            unmasked += &text[done..mask.range.start];
            unmasked += &original(mask).ok_or(&text[mask.range.clone()])?;
            done = mask.range.end;
        }
        Ok(unmasked + &text[done..])
    }

    /// An earlier run of the thread may have made a mask of a secret that is not known now.
    fn could_have_made(&self, label: &str) -> bool {
        secret::is_secret_name(label) || self.secrets.iter().any(|secret| secret.label == label)
    }
}

fn only_value(candidates: &[&Original]) -> Option<String> {
    let value = &candidates.first()?.value;
    candidates.iter().all(|other| other.value == *value).then(|| value.clone())
}

#[cfg(test)]
mod tests {
    use super::super::mask::tests::{any_text, known, masked};

    #[test]
    fn writing_back_what_was_read_changes_nothing_or_is_refused() {
        let mut random = fastrand::Rng::with_seed(18);
        let mut known = known();
        let mut restored = 0;
        for _ in 0..3000 {
            let content = any_text(&mut random);
            let shown = masked(&mut known, &content);
            if let Ok(written) = known.unmask_for_file(&shown, &content) {
                assert_eq!(written, content, "{shown:?}");
                restored += usize::from(shown != content);
            }
        }
        assert!(restored > 1000, "{restored}");
    }

    #[test]
    fn two_passwords_in_one_file_each_go_back_to_their_host() {
        let content = "a://app:first@one\na://app:second@two\n";
        let swapped = "a://app:[redacted:password]@two\na://app:[redacted:password]@one\n";
        let written = known().unmask_for_file(swapped, content);
        assert_eq!(written.unwrap(), "a://app:second@two\na://app:first@one\n");
    }
}
