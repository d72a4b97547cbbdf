//! Keeps the user's secrets from the model. Commands do without what they need not have, and what
//! they must read is masked in their output.

mod env_file;
mod mask;
mod unmask;
mod withheld;

pub(crate) use env_file::holds_secrets;
pub(crate) use mask::Mask;
pub(crate) use withheld::Withheld;
