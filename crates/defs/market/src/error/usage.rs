//! The errors for which the request or the settings must change.

use std::path::PathBuf;
use std::sync::Arc;

use gremio_catalog::SettingsError;

use super::Error;
use crate::Kind;
use crate::source::SOURCE_FORMS;
use crate::transaction::SKILLS_LOCK_FILE;

/// A `hint` or a `fix` is a clause that says what to do, and an `address` holds no password.
#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    #[error(transparent)]
    Settings(SettingsError),
    /// The name that a person gave for a copy cannot be used.
    #[error(transparent)]
    UnfitNewName(Box<Error>),
    /// A setting names a marketplace by something that is no source.
    #[error("{file}: {source}")]
    InvalidMarketplace { file: String, source: Box<Error> },
    /// The marketplace that was asked for is invalid or forbidden.
    #[error(transparent)]
    UnusableMarketplace(Arc<Error>),
    #[error("{file} {message}")]
    UnreadableSettings { file: String, message: String },
    #[error("{file} is not valid TOML: {source}")]
    InvalidToml { file: String, source: Box<toml_edit::TomlError> },
    #[error("{file} has a `marketplaces` that is not a table")]
    MarketplacesNotATable { file: String },
    #[error("{file} names no marketplace `{name}`")]
    NoSuchMarketplace { file: String, name: String },
    #[error("{file}:{line}: is not valid ({cause}); mend this line")]
    InvalidJson { file: String, line: usize, source: serde_json::Error, cause: String },
    #[error("a new name is for one thing; choose it with --skill or --agent")]
    NewNameForSeveral,
    #[error("{address} has no branch, tag or commit `{name}`")]
    UnknownRef { address: String, name: String },
    #[error("{address} is empty; `gremio publish NAME --to` it first")]
    EmptyRepository { address: String },
    #[error("{file} was written by a newer gremio; update this one")]
    NewerFormat { file: String },
    #[error("{file}: `{key}` cannot be a folder's name; remove that entry")]
    UnfitLockEntry { file: String, key: String },
    #[error("there is no agent `{agent}` to equip; {hint}")]
    NoAgentToEquip { agent: String, hint: String },
    #[error("there is no skill to put on `{agent}`; name one with `--skill`")]
    NoSkillToEquip { agent: String },
    #[error("more than one thing is called `{name}`; say which, as in `{kind}:{name}`")]
    AmbiguousName { kind: Kind, name: String },
    #[error("`{name}` was not added to the {scope}'s scope; {fix}")]
    NotAdded { scope: String, name: String, fix: String },
    #[error("there is no {file}; to add something, name its source")]
    NoLockFile { file: String },
    #[error("{SKILLS_LOCK_FILE}:1: has no table of `skills`; mend or remove it")]
    SkillsLockWithoutTable,
    #[error("a version belongs to one skill or agent; name it")]
    VersionForSeveral,
    #[error("{address} has no skill or agent: no SKILL.md, AGENT.md or plugin was found in it")]
    NothingOffered { address: String },
    #[error("{address} has no folder `{folder}`; check its spelling")]
    NoSuchFolder { address: String, folder: String },
    #[error("{address} has no plugin `{name}` with skills, agents or commands; {hint}")]
    NoSuchPlugin { address: String, name: String, hint: String },
    #[error("{address} has no {what} `{name}`; {fix}")]
    NoSuchOffer { address: String, what: &'static str, name: String, fix: String },
    #[error("`{address}` is not a URL: {source}")]
    InvalidUrl { address: String, source: url::ParseError },
    #[error("`{written}` is no folder, and no configured marketplace has it; {hint}{warnings}")]
    UnknownName { hint: String, warnings: String, written: String },
    #[error("`{written}` is in {marketplaces}; name one, as in `{written}@{first}`")]
    InSeveralMarketplaces { marketplaces: String, first: String, written: String },
    #[error("{address} has no version {version} of `{name}`; it has {known}")]
    NoSuchVersion { address: String, version: String, name: String, known: String },
    #[error("{address} has no list of `skills`, so it is not an index; check the address")]
    NotAnIndex { address: String },
    #[error("`{name}` is both a skill and an agent; say which, with --skill or --agent")]
    BothSkillAndAgent { name: String },
    #[error("there is no {what} `{name}` here; {hint}")]
    NotDefinedHere { what: String, name: String, hint: String },
    #[error("{path} in {address} was written by a newer gremio; update this one")]
    NewerHistory { address: String, path: String },
    #[error("cannot publish {name}: {why}")]
    CannotPublish { name: String, why: String },
    #[error("`{name}` is a command, and a marketplace takes skills and agents")]
    PublishCommand { name: String },
    #[error("`{name}` is built in; `gremio fork {name} --as NAME` makes one of your own")]
    PublishBuiltin { name: String },
    #[error("{address} is not a whole git repository, which a marketplace is")]
    NotWholeRepository { address: String },
    #[error("`{branch}` cannot be the name of a branch for review; choose another")]
    UnfitReviewBranch { branch: String },
    #[error("{file}:{line}: `{key}` cannot be used; {fix}")]
    InvalidSetting { line: usize, file: String, key: String, fix: String },
    #[error("the {scope}'s settings already name `{name}`; choose another name")]
    MarketplaceNameTaken { scope: String, name: String },
    #[error(
        "{address} is forbidden by `[market]` in {file}; `gremio market list` shows the \
         marketplaces that you may use"
    )]
    ForbiddenSource { address: String, file: String },
    #[error("`{name}` cannot be a marketplace's name; use lower-case letters, digits and hyphens")]
    UnfitMarketplaceName { name: String },
    #[error("{} has its own `{taken}`; name another folder with --out", .folder.display())]
    SiteFolderInUse { folder: PathBuf, taken: String },
    #[error("only an archive has a digest; pin a repository with `#COMMIT`")]
    DigestOfRepository,
    #[error("`{reference}` is not a branch, a tag or a commit")]
    InvalidRef { reference: String },
    #[error("{address} is not a git repository, so it has no `{reference}`")]
    RefOfNonRepository { address: String, reference: String },
    #[error("{} does not exist; {SOURCE_FORMS}", .path.display())]
    PathMissing { path: PathBuf },
    #[error("`{written}` is not a source; {SOURCE_FORMS}")]
    NotASource { written: String },
}
