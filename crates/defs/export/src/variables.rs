//! References to variables in MCP settings. They are respelled, and never looked up.

use gremio_catalog::Dialect;

#[derive(Debug, PartialEq)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    Variable { name: &'a str, default: Option<&'a str> },
    Root,
}

/// Fails with a reference that only its own harness can fill.
pub(crate) fn pieces(written: &str, from: Dialect) -> Result<Vec<Piece<'_>>, &str> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut pieces = Vec::new();
    let mut start = 0;
    for (at, _) in written.match_indices(['$', '{']) {
        if at < start {
            continue;
        }
        let rest = &written[at..];
        let braced = |opening: &str| {
            let (inside, _) = rest.strip_prefix(opening)?.split_once('}')?;
            Some((inside, opening.len() + inside.len() + 1))
        };
        let bare = || {
            let name = rest.strip_prefix('$')?.split(|c| !is_word(c)).next()?;
            let takes_bare = matches!(from, Dialect::Gemini | Dialect::Copilot);
            (takes_bare && name.starts_with(|c: char| c.is_ascii_uppercase()))
                .then_some((name, name.len() + 1))
        };
        if let Some((_, length)) = braced("{file:") {
            return Err(&rest[..length]);
        }
        let Some((inside, length)) = braced("${").or(braced("{env:")).or_else(bare) else {
            continue;
        };
        let inside = inside.trim_start_matches("env:");
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(a, b)| (a, Some(b)));
        let piece = match name {
            "CLAUDE_PROJECT_DIR" | "workspaceFolder" | "workspacePath" => Piece::Root,
            "userHome" => Piece::Variable { name: "HOME", default },
            "/" | "pathSeparator" => Piece::Text("/"),
            "CLAUDE_PLUGIN_ROOT" | "PLUGIN_ROOT" | "extensionPath" | "" => {
                return Err(&rest[..length]);
            }
            _ if !name.chars().all(is_word) => return Err(&rest[..length]),
            _ => Piece::Variable { name, default },
        };
        pieces.extend([Piece::Text(&written[start..at]), piece]);
        start = at + length;
    }
    pieces.push(Piece::Text(&written[start..]));
    pieces.retain(|piece| *piece != Piece::Text(""));
    Ok(pieces)
}

/// How one settings file refers to things.
pub(crate) struct Style {
    /// What goes before a variable's name; `}` follows it.
    pub opening: &'static str,
    pub has_defaults: bool,
    pub root: &'static str,
}

impl Style {
    pub const SHELL: Self = Self { opening: "${", has_defaults: true, root: "." };
    pub const EDITOR: Self =
        Self { opening: "${env:", has_defaults: false, root: "${workspaceFolder}" };

    pub fn spell(&self, piece: &Piece) -> String {
        match piece {
            Piece::Text(text) => text.to_string(),
            Piece::Root => self.root.into(),
            Piece::Variable { name, default: Some(default) } if self.has_defaults => {
                format!("{}{name}:-{default}}}", self.opening)
            }
            Piece::Variable { name, .. } => format!("{}{name}}}", self.opening),
        }
    }
}
