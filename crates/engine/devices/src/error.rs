//! What can go wrong with a device. The messages follow the device's name, and call it "it".

use std::error::Error;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;

use crate::WatchRequest;

type Cause = Box<dyn Error + Send + Sync>;

/// Why a device is not connected.
#[derive(Debug, thiserror::Error)]
pub enum Disconnection {
    #[error("it is connecting")]
    Connecting,
    #[error("its browser is sending no frames")]
    NoFrames,

    #[error("{} does not exist", .0.display())]
    MissingFile(PathBuf),
    #[error("{} is unplugged", .0.display())]
    Unplugged(PathBuf),
    #[error("{} is not yours to open; join its group, which is often `dialout`", .0.display())]
    PortForbidden(PathBuf),
    #[error("{} is not a serial port; name it with `file`", .0.display())]
    NotAPort(PathBuf),
    #[error("{}: {source}", .path.display())]
    Unreadable { path: PathBuf, source: io::Error },

    #[error("its script has changed since gremio started; read it, and start gremio again")]
    ScriptChanged,
    #[error("its command ended ({0}), and will be run again")]
    CommandEnded(ExitStatus),
    #[error("its command failed: {0}")]
    CommandFailed(#[source] io::Error),

    #[error("its broker's address is invalid: {0}")]
    InvalidBroker(#[source] url::ParseError),
    #[error("its password should be in {variable}, which is not set")]
    NoPassword { variable: String },
    #[error(transparent)]
    Tls(Cause),
    #[error("`{0}` is not a valid topic")]
    InvalidTopic(String),
    #[error("its broker refused the topic `{0}`")]
    TopicRefused(String),
    #[error("its broker failed: {0}")]
    BrokerFailed(#[source] Cause),
}

/// Why a text was not sent to a device.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("it takes no input")]
    ReadOnly,
    #[error(transparent)]
    Disconnected(Arc<Disconnection>),
    #[error("it did not take the text")]
    NotTaken,
    #[error(transparent)]
    Failed(Cause),
}

/// Why a watch or a search cannot be made as it was written.
#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error(
        "write it as `/watch {}`, with a pattern that has spaces in quotes",
        WatchRequest::HINT
    )]
    Usage,
    #[error("a pattern has 1 to 500 bytes")]
    Length,
    #[error(transparent)]
    Invalid(#[from] regex::Error),
}
