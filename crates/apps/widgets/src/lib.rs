//! Text for a terminal: Markdown, code, diffs and a line editor.
//!
//! Nothing here reads or writes a terminal, and no [`Line`] made here holds a control character.

mod diff;
mod editor;
mod highlight;
mod markdown;
mod text;
mod theme;
mod wrap;

pub use diff::diff;
pub use editor::Editor;
pub use highlight::highlight;
pub use markdown::Markdown;
pub use ratatui_core::style::Style;
pub use text::{harmless, line_width, width};
pub use theme::{Shade, Theme};
pub use wrap::{cut, wrap};

/// One row of styled text, which owns its text.
pub type Line = ratatui_core::text::Line<'static>;
/// A run of text in one style, which owns its text.
pub type Span = ratatui_core::text::Span<'static>;

/// The licences of the syntax definitions that are built in, as Markdown.
pub fn notices() -> String {
    two_face::acknowledgement::listing().to_md()
}
