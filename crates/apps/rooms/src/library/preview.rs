//! What a request to the marketplaces changed, or would change, as the API describes it.
//!
//! A review has the shape that `gremio add --json` prints. The market knows nothing of OpenAPI, so
//! that JSON is read into the types here, and what the API sends always fits its description.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::DefinitionKind;
use crate::Result;

/// What a request changed, or would change.
#[derive(Serialize, ToSchema)]
pub struct Preview {
    pub(super) changes: Vec<PlannedChange>,
    /// What was wanted and is left out, with the reason.
    pub(super) refused: Vec<String>,
    pub(super) warnings: Vec<String>,
    pub(super) applied: bool,
}

/// What happens to one definition.
#[derive(Serialize, ToSchema)]
#[schema(as = Planned)]
pub(super) struct PlannedChange {
    kind: DefinitionKind,
    name: String,
    outcome: Outcome,
    #[schema(required)]
    version: Option<String>,
    #[schema(required)]
    review: Option<Review>,
    /// What could run that the earlier version did not have.
    new_powers: Vec<Capability>,
    #[schema(required)]
    diff: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Added,
    Updated,
    /// It is updated, and your edits are kept.
    Merged,
    Restored,
    Forked,
    Removed,
    Published,
    Unchanged,
}

/// What to know about a definition before trusting it. Paths are relative to its folder.
#[derive(Serialize, Deserialize, ToSchema)]
struct Review {
    description: String,
    #[schema(required)]
    version: Option<String>,
    #[schema(required)]
    license: Option<String>,
    #[schema(required)]
    author: Option<String>,
    files: Vec<String>,
    bytes: u64,
    tokens: TokenCost,
    /// What `gremio check` says of it.
    findings: Vec<CheckFinding>,
    /// The results that it claims, which nobody has verified.
    claims: Vec<ClaimedResult>,
    /// All that could run.
    powers: Vec<Capability>,
    /// The hosts that it declares.
    hosts: Vec<String>,
    /// The credentials that it declares.
    credentials: Vec<String>,
    /// The files that it mentions and does not hold.
    outside: Vec<OutsideFile>,
    /// The skills that it declares.
    needs: Vec<String>,
    /// The skills inside its folder, which load with it.
    carries: Vec<String>,
}

/// The tokens that a definition takes, as an estimate.
#[derive(Serialize, Deserialize, ToSchema)]
struct TokenCost {
    /// What its name and description add to every request.
    listed: u64,
    /// What it adds once it is in use.
    loaded: u64,
}

#[derive(Serialize, Deserialize, ToSchema)]
struct CheckFinding {
    path: String,
    line: u64,
    severity: Severity,
    code: String,
    message: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Error,
    Warning,
}

/// The result of one variant of one suite of evals.
#[derive(Serialize, Deserialize, ToSchema)]
struct ClaimedResult {
    path: String,
    #[schema(required)]
    suite: Option<String>,
    variant: String,
    #[schema(required)]
    model: Option<String>,
    #[schema(required)]
    date: Option<String>,
    /// The share of runs that passed, from 0 to 1.
    pass_rate: f64,
    #[schema(required)]
    runs: Option<u64>,
    /// All of this in one line.
    summary: String,
}

/// Something in a definition that could run, or that widens a permission.
#[derive(Serialize, Deserialize, ToSchema)]
struct Capability {
    /// One of `hook`, `substitution`, `app`, `permission`, `tool` and `script`.
    kind: String,
    path: String,
    /// The words that complete "this file…".
    what: String,
}

/// A place where a definition mentions a file that it does not hold.
#[derive(Serialize, Deserialize, ToSchema)]
struct OutsideFile {
    path: String,
    line: u64,
    /// The missing file's path, as it is written.
    needs: String,
}

impl PlannedChange {
    pub fn of_library_change(change: gremio_market::Change) -> Result<Self> {
        Ok(Self {
            kind: change.kind.into(),
            name: change.name,
            outcome: through_json(&change.outcome)?,
            version: change.entry.and_then(|entry| entry.version),
            review: through_json(&change.review)?,
            new_powers: through_json(&change.new_powers)?,
            diff: change.diff,
        })
    }

    pub fn of_release(published: gremio_market::Published) -> Result<Self> {
        Ok(Self {
            kind: published.kind.into(),
            name: published.name,
            outcome: if published.is_new { Outcome::Published } else { Outcome::Unchanged },
            version: Some(published.version),
            review: Some(through_json(&published.review)?),
            new_powers: Vec::new(),
            diff: None,
        })
    }
}

fn through_json<T: DeserializeOwned>(value: &impl Serialize) -> Result<T> {
    Ok(serde_json::from_value(serde_json::to_value(value)?)?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_review_has_every_field_of_the_markets() {
        let original = gremio_market::Review::default();
        let described: Review = through_json(&original).unwrap();
        assert_eq!(json!(described).to_string(), json!(original).to_string());
    }
}
