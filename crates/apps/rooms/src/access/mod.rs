//! Who may use the server: people, their tokens, and the links that let them in.

mod invitations;
mod people;
mod tokens;

pub use invitations::{Identity, Invitation, Invitations, Invite, Joined, Link};
pub use people::{People, Person};
pub use tokens::{NewToken, Session, Token, TokenKind, Tokens};

use crate::Result;

/// The secret of a token or a link. Its holder is shown the text once, and only the hash is stored.
struct Secret {
    text: String,
    hash: String,
    /// What lists and revocations call it, which is no secret.
    id: String,
}

impl Secret {
    fn generate() -> Result<Self> {
        // The prefix lets scanners for leaked secrets recognise it.
        let text = format!("gremio_{}", crate::random_hex::<24>()?);
        Ok(Self { hash: Self::hash_of(&text), id: crate::random_hex::<6>()?, text })
    }

    fn hash_of(text: &str) -> String {
        gremio_sys::text::sha256(text)
    }
}
