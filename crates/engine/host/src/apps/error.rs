//! Why an app cannot be started, reached or signed in to.

use std::io;
use std::path::PathBuf;

use gremio_agent::{HostError, ToolError};

#[derive(Debug, thiserror::Error)]
pub enum AppError {
    #[error("there is no app `{name}`; did you mean `{near}`?")]
    Misspelt { name: String, near: String },
    #[error("there is no app `{0}`; `gremio app list` shows those that there are")]
    Unknown(String),
    /// The text says which setting turned it off.
    #[error("{0}")]
    Disabled(String),
    #[error("the app `{app}` of {file} is not trusted; run `gremio trust`")]
    Untrusted { app: String, file: String },
    /// A variable or a file that its settings refer to is missing.
    #[error(transparent)]
    Settings(HostError),
    #[error("the app `{app}` runs `{program}`, which was not found; install it, or correct {file}")]
    NoProgram { app: String, program: String, file: String },
    #[error(
        "the app `{app}` asks for {what} that holds a provider's key, which a project's settings \
         may not have; move the app to your own settings"
    )]
    AsksForKey { app: String, what: String },
    #[error("the app `{app}` is not started for the agent `{agent}`, {reason}. {caveat}")]
    NoSandbox { app: String, agent: String, reason: &'static str, caveat: String },
    /// The app did not start, or did not answer. Its own words may hold its secrets, so only a
    /// masked text of the cause is kept.
    #[error("{0}")]
    Server(String),
    #[error("cannot read `@{app}:{uri}`: {source}")]
    Resource { app: String, uri: String, source: Box<AppError> },
    #[error("the app `{app}` has no prompt `{name}`; it has {known}")]
    NoPrompt { app: String, name: String, known: String },
    #[error("`{name}` is missing; write {usage}")]
    MissingArgument { name: String, usage: String },
    #[error("the app `{0}` is a local program; give it its keys in `env`")]
    NoSignIn(String),
    #[error(
        "the app `{0}` has an Authorization header or turns `oauth` off; remove that to use OAuth"
    )]
    OauthIsOff(String),
    #[error("cannot remove {}: {source}", file.display())]
    SignOut { file: PathBuf, source: io::Error },
}

impl From<AppError> for ToolError {
    fn from(error: AppError) -> Self {
        error.to_string().into()
    }
}
