//! Each member's library, which is their user scope on this server.
//!
//! The store holds a library as one archive, and each node unpacks a copy. A change is made in a
//! draft, which replaces the archive whole or not at all.

mod archive;
mod catalogs;
mod definitions;
mod drafts;
mod market;
mod preview;

pub(crate) use catalogs::Catalogs;
pub use definitions::{Definition, DefinitionKind, Libraries, LibraryView};
pub(crate) use drafts::Drafts;
pub use market::{Listing, MarketRequest, MarketResults, Marketplaces};
pub use preview::Preview;
