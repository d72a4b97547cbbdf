//! Digests and slugs. Stored results are found by them, so neither may ever change.

use gremio_sys::text;

const DIGEST_DIGITS: usize = 16;
const MAX_SLUG_CHARACTERS: usize = 48;

pub(crate) fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    text::fingerprint(parts, DIGEST_DIGITS)
}

/// A name that is safe as one component of a path.
pub(crate) fn slug(name: &str) -> String {
    let slug = text::slug(name, "_", MAX_SLUG_CHARACTERS);
    if slug.is_empty() { digest([name]) } else { slug }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_folders_keep_their_names() {
        assert_eq!(slug("with_skill"), "with_skill");
        assert_eq!(slug("../OpenAI/gpt-4.1 año"), "OpenAI-gpt-4-1-año");
        assert_eq!(slug(&"ab ".repeat(30)), "ab-".repeat(16));
        assert_eq!(slug("?"), "766da1c07da80972");
    }
}
