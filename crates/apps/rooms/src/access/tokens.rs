//! Sessions of browsers, and tokens for programs.

use std::sync::Arc;
use std::time::Duration;

use gremio_sys::text::one_line;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use super::Secret;
use crate::feed::Relay;
use crate::store::tokens::{TokenDraft, TokenKey};
use crate::store::{self, Mode, Store, Transaction};
use crate::{Error, Person, Result};

const SECONDS_A_DAY: u64 = 24 * 3600;
const DEFAULT_DAYS: u64 = 365;
const MAX_DAYS: u64 = 3650;
const MAX_API_TOKENS: u64 = 100;

/// Someone whose token was good a moment ago.
#[derive(Clone)]
pub struct Session {
    pub person: Person,
    /// The hash of their token, by which a stream checks that it is still good.
    pub(crate) hash: String,
}

impl Session {
    /// How many days a sign-in lasts.
    pub const DAYS: u64 = 30;

    pub(crate) async fn load(store: &Store, hash: String) -> Result<Self> {
        match store::tokens::holder(store, &hash).await? {
            Some(person) => Ok(Self { person, hash }),
            None => {
                Err(Error::unauthenticated("that token has expired or was revoked; sign in again"))
            }
        }
    }
}

/// A session or an API token, without its secret.
#[derive(Serialize, ToSchema)]
pub struct Token {
    pub id: String,
    pub label: String,
    pub kind: TokenKind,
    #[schema(value_type = String, format = DateTime)]
    pub created: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub expires: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum TokenKind {
    Session,
    Api,
}

impl TokenKind {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Session => "session",
            Self::Api => "api",
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct NewToken {
    pub id: String,
    /// The secret, which is shown only this once. Send it as `Authorization: Bearer TOKEN`.
    pub token: String,
}

/// Checks, lists, makes and revokes tokens.
pub struct Tokens {
    pub(crate) store: Store,
    pub(crate) relay: Arc<Relay>,
}

impl Tokens {
    /// Finds whose token this is.
    pub async fn authenticate(&self, token: &str) -> Result<Session> {
        Session::load(&self.store, Secret::hash_of(token)).await
    }

    /// A person's sessions and API tokens, the oldest first.
    pub async fn list(&self, person: &Person) -> Result<Vec<Token>> {
        Ok(store::tokens::of_person(&self.store, &person.name).await?)
    }

    /// Makes an API token, which by default lasts a year.
    pub async fn create(
        &self,
        person: &Person,
        label: &str,
        days: Option<u64>,
    ) -> Result<NewToken> {
        let days = days.unwrap_or(DEFAULT_DAYS);
        if !(1..=MAX_DAYS).contains(&days) {
            return Err(Error::invalid(format!("`days` is from 1 to {MAX_DAYS}")));
        }
        let mut transaction = self.store.begin(Mode::Durable).await?;
        let token = issue(&mut transaction, &person.name, TokenKind::Api, label, days).await?;
        if store::tokens::count_api_tokens(&mut transaction, &person.name).await? > MAX_API_TOKENS {
            return Err(Error::conflict(format!(
                "one person may have {MAX_API_TOKENS} tokens; revoke some"
            )));
        }
        transaction.commit().await?;
        Ok(token)
    }

    /// Revokes one of a person's tokens, and ends its streams.
    pub async fn revoke(&self, person: &Person, id: &str) -> Result<()> {
        self.delete(person, TokenKey::Id(id)).await
    }

    /// Revokes the token of this session.
    pub async fn sign_out(&self, session: &Session) -> Result<()> {
        self.delete(&session.person, TokenKey::Hash(&session.hash)).await
    }

    async fn delete(&self, person: &Person, key: TokenKey<'_>) -> Result<()> {
        let mut transaction = self.store.begin(Mode::Durable).await?;
        if !store::tokens::delete(&mut transaction, &person.name, key).await? {
            return Err(Error::not_found("you have no such token"));
        }
        transaction.commit().await?;
        self.relay.recheck_access_of(&person.name).await;
        Ok(())
    }
}

pub(super) async fn issue(
    transaction: &mut Transaction,
    person: &str,
    kind: TokenKind,
    label: &str,
    days: u64,
) -> Result<NewToken> {
    let secret = Secret::generate()?;
    let draft = TokenDraft {
        hash: &secret.hash,
        id: &secret.id,
        person,
        kind,
        label: &one_line(label, 100),
        lifetime: Duration::from_secs(days * SECONDS_A_DAY),
    };
    store::tokens::add(transaction, draft).await?;
    Ok(NewToken { id: secret.id, token: secret.text })
}
