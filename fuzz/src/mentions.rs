//! What `@` and `/` mean in a person's message.

use gremio_agent::composer::{Message, written};
use gremio_catalog::markdown::{code, mentions};

use crate::CATALOG;

pub fn check(text: &str) {
    let code = code(text);
    assert!(code.iter().all(|piece| text[piece.range.clone()].contains(piece.content.trim_end())));
    assert!(code.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start));

    let mut quoted_until = 0;
    for (at, word) in mentions(text) {
        assert!(at >= quoted_until, "a mention inside a quoted one");
        assert!(!word.is_empty() && !word.contains(['\n', '"']));
        assert!(!code.iter().any(|piece| piece.range.contains(&at)), "a mention inside code");
        let after = text[at..].strip_prefix('@').expect("a mention starts at an @");
        if after.starts_with('"') {
            quoted_until = at + word.len() + 3;
        }
        assert!(after.trim_start_matches('"').starts_with(word));
        assert_eq!(mentions(&written(word))[0], (0, word), "it is not read as it is written");
    }

    let Ok(message) = Message::read(&CATALOG, text) else { return };
    assert_eq!(message.text, text.trim());
    assert!(message.operation.is_none(), "text alone asked for an operation");
    assert!(message.invocation.is_none() || message.text.starts_with('/'));
    for ambiguity in &message.ambiguities {
        let span = message.text.get(ambiguity.range.clone()).expect("a span inside the text");
        assert_eq!(span[1..].trim_matches('"'), ambiguity.word);
        for (_, choice) in &ambiguity.choices {
            let chosen = Message::read(&CATALOG, choice).expect("a choice can be sent");
            assert!(chosen.ambiguities.is_empty(), "{choice} is still ambiguous");
        }
    }
}
