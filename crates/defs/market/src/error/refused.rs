//! The errors for content that is unsafe, or that would cost someone their work.

use std::io;
use std::path::PathBuf;

use gremio_sys::text::size;

use super::Error;
use crate::archive::{MAX_ENTRIES, MAX_UNPACKED};
use crate::fetch::plugins::MARKETPLACE;
use crate::fetch::tree::MAX_LISTED;
use crate::files::{MAX_DEPTH, MAX_FILES};

/// A `fix` is a clause that says what to do, and an `address` holds no password.
#[derive(Debug, thiserror::Error)]
pub enum RefusedError {
    #[error("`{path}` is a device or a pipe, so it is refused")]
    SpecialFile { path: String },
    #[error(
        "it is too large: the limit is {} unpacked, and {MAX_ENTRIES} entries",
        size(MAX_UNPACKED)
    )]
    ArchiveTooLarge,
    #[error(
        "{address} has the wrong digest: sha256:{found}, and not sha256:{stated}; it is damaged or \
         was changed, so tell its publisher"
    )]
    WrongDigest { address: String, found: String, stated: String },
    #[error(
        "{obstacle}, so {path} is left as it is; `gremio fork {name} --as NAME` keeps your copy, \
         and --force discards your edits"
    )]
    CannotMerge {
        path: String,
        name: String,
        #[source]
        obstacle: MergeObstacle,
    },
    #[error(
        "{address} no longer has it; `gremio fork {name}` makes it yours, and `gremio remove \
         {name}` removes it"
    )]
    NoLongerOffered { address: String, name: String },
    /// The source still has the artifact, which no longer loads.
    #[error("{reason}")]
    BrokenAtSource { reason: String },
    #[error("{}", .0.message)]
    UnreadableBody(gremio_catalog::Problem),
    #[error("`{written}` leaves the plugin's folder, so it is refused")]
    PathLeavesPlugin { written: String },
    #[error("{name}: {source}")]
    InArchive { source: Box<Error>, name: String },
    #[error("{name} is not a whole zip or tar archive ({reason}); check its address")]
    NotAnArchive { reason: String, source: io::Error, name: String },
    #[error("it has no {main}")]
    NoDefinition { main: String },
    #[error("`{path}` lies in something that is also a file")]
    FileInsideFile { path: String },
    #[error("{path} is too large: the limit is {limit}; move the bulk to side files")]
    DefinitionTooLarge { path: String, limit: String },
    #[error("{path} is a binary file; save it as UTF-8 text")]
    BinaryDefinition { path: String },
    #[error("{path}:{line}: {message}")]
    InvalidDefinition { line: usize, message: String, path: String },
    #[error("`{name}` cannot be a folder's name; use letters, digits and hyphens")]
    UnfitName { name: String },
    #[error("{} is not a regular file; remove it", .path.display())]
    NotRegularFile { path: PathBuf },
    #[error("`{start}` is a loop of links, or over {MAX_DEPTH} folders down; remove it")]
    TooDeep { start: String },
    #[error("it has over {MAX_FILES} files and folders, which is the limit; move some out")]
    TooManyFiles,
    #[error("the name of {} is not UTF-8; rename it", .path.display())]
    NameNotUtf8 { path: PathBuf },
    #[error(
        "`{path}` is a link to `{target}`, which is missing or outside its folder; put the \
         file itself there"
    )]
    LinkLeavesFolder { path: String, target: String },
    #[error("{what} is too large: the limit is {limit}; move the bulk elsewhere")]
    TooLarge { limit: String, what: String },
    #[error("the path `{path}` leaves its folder, so it is refused")]
    PathLeavesFolder { path: String },
    #[error("the path `{path}` has a control character; rename it")]
    ControlCharacterInPath { path: String },
    #[error("{path} cannot be its own source")]
    OwnSource { path: String },
    #[error("it is installed from {address}; `gremio remove {name}` first, or pass --force")]
    InstalledFromElsewhere { address: String, name: String },
    #[error("{path} exists, and gremio did not add it; {fix}")]
    NotAddedByGremio { path: String, fix: String },
    #[error("it is a link")]
    IsLink,
    #[error("it holds a git repository")]
    HoldsRepository,
    #[error("{path} changed meanwhile, so nothing was written; try again")]
    ChangedMeanwhile { path: String },
    #[error("{path} is not what the lock file pins, and is left as it is; {fix}")]
    NotPinnedContent { path: String, fix: String },
    #[error("{address} no longer has the content whose hash the lock file pins; {fix}")]
    SourceChanged { address: String, fix: String },
    #[error("it needs `{need}`: {source}")]
    Dependency { source: Box<Error>, need: String },
    #[error("`{written}` is a place on this machine, which a remote source may not name")]
    LocalPathInRemoteSource { written: String },
    #[error("its folder `{written}` is not there; add the repository that holds the marketplace")]
    PluginFolderMissing { written: String },
    #[error("it comes from `{kind}`, and gremio runs nothing to install; add its repository")]
    UnsupportedPluginSource { kind: String },
    #[error("{root} holds over {MAX_LISTED} files; name a folder inside it")]
    TooManyListed { root: String },
    #[error("`{path}` is a git submodule; put its files there, or add its own repository")]
    Submodule { path: String },
    #[error("`{path}` does not exist")]
    FileMissing { path: String },
    #[error("{address} follows `{schema}`, which this gremio does not know; update gremio")]
    UnknownIndexSchema { address: String, schema: String },
    #[error("its entry in the index has no {what}; tell its publisher")]
    IncompleteIndexEntry { what: String },
    #[error("{MARKETPLACE} in {address} has no list of `plugins`; mend it")]
    NoPluginList { address: String },
    #[error(
        "`{user}` needs your `{name}`, and the marketplace has someone else's; rename yours, \
         or publish it by name first"
    )]
    DependencyNameTaken { user: String, name: String },
    #[error("the marketplace's `{name}` is something else, at {location}; rename yours")]
    NameTaken { location: String, name: String },
    #[error("nothing was published, because `gremio check` finds errors:{errors}")]
    CheckErrors { errors: String },
    #[error("`{old}` cannot be published: a name is up to 64 of a-z, 0-9 and hyphens; {fix}")]
    UnpublishableName { old: String, fix: String },
    #[error("nothing was published, because it holds secrets:{list}")]
    HoldsSecrets { list: String },
    #[error("`{name}` {wanted} {why}; give one above {highest}, or none")]
    VersionNotHighest { name: String, wanted: String, why: String, highest: String },
}

/// What keeps an update from being merged with local edits.
#[derive(Debug, thiserror::Error)]
pub enum MergeObstacle {
    /// What is installed cannot be read as files, for this reason.
    #[error("{0}")]
    Unreadable(String),
    #[error("it has local edits, and what they started from is gone ({0})")]
    BaseGone(#[source] Box<Error>),
    /// Each place is a path, with a line if that is known.
    #[error("your edits conflict with the update at {}", .places.join(", "))]
    Conflicts { places: Vec<String> },
    #[error("merged with your edits, it would not load ({0})")]
    WouldNotLoad(#[source] Box<Error>),
}
