//! The one way to open a thread and run turns in it. It prints nothing and draws nothing.
//!
//! A [`Builder`] says where to work, and with which agent, model, tools and store. It gives a
//! [`Session`]. [`Session::send`] starts a [`Turn`], which streams updates and ends in an outcome.
//!
//! A front end that has something to ask before a model is reached, such as whether to trust the
//! project, stops halfway, at [`Loaded`].

#![warn(missing_docs)]

mod agents;
mod apps;
mod builder;
mod controls;
pub mod embedded;
mod error;
mod jobs;
mod loaded;
pub mod menu;
mod permissions;
pub mod rewind;
mod servers;
mod session;
mod side_question;
mod skills;
pub mod transcript;
mod turn;
pub mod until;

pub mod verbs;
pub mod voice;
mod watching;

pub use agents::{AgentError, agent_named, default_agent};
pub use builder::{Approvals, Builder, places_of_process};
pub use controls::{Choice, VerbError, VerbResult};
pub use embedded::{Embedded, EmbeddedError, EmbeddedModel};
pub use error::{Cause, Error, Result};
pub use loaded::{Loaded, absent_model, reach_model};
pub use servers::{LocalModel, ServerError, local_models, models_at};
pub use session::{Prompt, ReloadedCatalog, Session};
pub use side_question::{SideAnswer, SideQuestion};
pub use turn::Turn;
