//! Text for a terminal: Markdown, code, diffs and a line editor.
