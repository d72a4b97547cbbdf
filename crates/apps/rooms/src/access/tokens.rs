//! Sessions of browsers, and tokens for programs.

use gremio_sys::text::one_line;
use jiff::Timestamp;
use serde::Serialize;
use utoipa::ToSchema;

use crate::db::{Mode, Row, Tx, values};
use crate::{Error, Person, Result, Rooms};

const DAY_MS: u64 = 24 * 3_600_000;
const MAX_DAYS: u64 = 3650;
const MAX_API_TOKENS: u64 = 100;

/// Someone whose token was good a moment ago.
#[derive(Clone)]
pub struct Session {
    pub person: Person,
    pub(crate) hash: String,
}

impl Session {
    pub const DAYS: u64 = 30;
}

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

#[derive(Serialize, ToSchema)]
pub struct NewToken {
    pub id: String,
    /// Shown this once. Send it as `Authorization: Bearer TOKEN`.
    pub token: String,
}

pub(super) async fn issue(
    tx: &mut dyn Tx,
    person: &str,
    kind: TokenKind,
    label: &str,
    days: u64,
) -> Result<NewToken> {
    let (token, hash) = super::secret()?;
    let id = crate::random::<6>()?;
    let kind = if kind == TokenKind::Api { "api" } else { "session" };
    tx.run("DELETE FROM tokens WHERE person = $1 AND expires < now_ms()", values![person]).await?;
    let row = values![hash, &id, person, kind, one_line(label, 100), days * DAY_MS];
    tx.run("INSERT INTO tokens VALUES ($1, $2, $3, $4, $5, now_ms(), now_ms() + $6)", row).await?;
    Ok(NewToken { id, token })
}

impl Rooms {
    pub async fn authenticate(&self, token: &str) -> Result<Session> {
        self.session(gremio_sys::text::sha256(token)).await
    }

    pub(crate) async fn session(&self, hash: String) -> Result<Session> {
        let sql = "SELECT name, role FROM tokens JOIN people ON name = person WHERE hash = $1 AND expires > now_ms()";
        match self.db.query(sql, values![&hash]).await?.first() {
            Some(row) => Ok(Session { person: Person::of(row), hash }),
            None => Err(Error::Unauthenticated(
                "that token has expired or was revoked; sign in again".into(),
            )),
        }
    }

    pub async fn tokens(&self, person: &Person) -> Result<Vec<Token>> {
        let sql = "SELECT id, label, kind, created, expires FROM tokens WHERE person = $1 AND expires > now_ms() ORDER BY created";
        let token = |row: &Row| {
            let kind = if row.text(2) == "api" { TokenKind::Api } else { TokenKind::Session };
            Token {
                id: row.text(0).into(),
                label: row.text(1).into(),
                kind,
                created: row.time(3),
                expires: row.time(4),
            }
        };
        Ok(self.db.query(sql, values![&person.name]).await?.iter().map(token).collect())
    }

    /// By default it lasts a year.
    pub async fn new_token(
        &self,
        person: &Person,
        label: &str,
        days: Option<u64>,
    ) -> Result<NewToken> {
        let days = Some(days.unwrap_or(365)).filter(|it| (1..=MAX_DAYS).contains(it));
        let days = days.ok_or_else(|| Error::Invalid(format!("`days` is from 1 to {MAX_DAYS}")))?;
        let mut tx = self.db.begin(Mode::Durable).await?;
        let token = issue(&mut *tx, &person.name, TokenKind::Api, label, days).await?;
        let sql = "SELECT count(*) FROM tokens WHERE person = $1 AND kind = 'api'";
        if tx.run(sql, values![&person.name]).await?[0].int(0) > MAX_API_TOKENS {
            return Err(Error::Conflict(format!(
                "one person may have {MAX_API_TOKENS} tokens; revoke some"
            )));
        }
        tx.commit().await.map(|()| token)
    }

    pub async fn revoke_token(&self, person: &Person, id: &str) -> Result<()> {
        self.revoke(person, "id", id).await
    }

    pub async fn sign_out(&self, session: &Session) -> Result<()> {
        self.revoke(&session.person, "hash", &session.hash).await
    }

    async fn revoke(&self, person: &Person, column: &str, value: &str) -> Result<()> {
        let mut tx = self.db.begin(Mode::Durable).await?;
        let sql = format!("DELETE FROM tokens WHERE person = $1 AND {column} = $2 RETURNING id");
        if tx.run(&sql, values![&person.name, value]).await?.is_empty() {
            return Err(Error::NotFound("you have no such token".into()));
        }
        tx.commit().await?;
        self.doubt(&person.name).await;
        Ok(())
    }
}
