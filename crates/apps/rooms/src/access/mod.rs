//! Who may use the server: people, their tokens, and the links that let them in. Only the hash of a
//! secret is stored.

mod invitations;
mod people;
mod tokens;

pub use invitations::{Invitation, Invite, Joined, Link};
pub use people::Person;
pub use tokens::{NewToken, Session, Token, TokenKind};

use crate::Result;

/// A new secret, and its hash. The prefix lets scanners of leaks know it.
fn secret() -> Result<(String, String)> {
    let secret = format!("gremio_{}", crate::random::<24>()?);
    let hash = gremio_sys::text::sha256(&secret);
    Ok((secret, hash))
}
