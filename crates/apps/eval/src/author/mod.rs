//! Helps people write cases and descriptions.

mod add;
mod init;
mod tune;

pub use add::add;
pub use init::init;
pub(crate) use tune::described;
pub use tune::{Search, Tuned, Tuning, tune};
