//! References to variables in the settings of apps. They are respelled, and never looked up.

use crate::Dialect;
use crate::harness::UnexportableApp;

/// A part of a value in an app's settings.
#[derive(Debug, PartialEq)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    Variable {
        name: &'a str,
        default: Option<&'a str>,
    },
    /// The project's root.
    Root,
}

/// Splits a value that was written for the harness `from`.
pub(super) fn split(written: &str, from: Dialect) -> Result<Vec<Piece<'_>>, UnexportableApp> {
    let mut pieces = Vec::new();
    let mut text_start = 0;
    for (at, _) in written.match_indices(['$', '{']) {
        if at < text_start {
            continue;
        }
        let rest = &written[at..];
        let foreign =
            |length: usize| UnexportableApp::ForeignReference { reference: rest[..length].into() };
        if let Some(file) = Reference::braced(rest, "{file:") {
            return Err(foreign(file.length));
        }
        let Some(reference) = Reference::starting(rest, from) else { continue };
        let piece = reference.meaning().ok_or_else(|| foreign(reference.length))?;
        pieces.extend([Piece::Text(&written[text_start..at]), piece]);
        text_start = at + reference.length;
    }
    pieces.push(Piece::Text(&written[text_start..]));
    pieces.retain(|piece| *piece != Piece::Text(""));
    Ok(pieces)
}

/// A reference as it is written.
struct Reference<'a> {
    /// What stands between its delimiters.
    inside: &'a str,
    /// How many bytes it takes, with its delimiters.
    length: usize,
}

impl<'a> Reference<'a> {
    /// The reference to a variable that `text` starts with.
    fn starting(text: &'a str, from: Dialect) -> Option<Self> {
        if let Some(braced) = Self::braced(text, "${").or(Self::braced(text, "{env:")) {
            return Some(braced);
        }
        let name = text.strip_prefix('$')?.split(|c| !is_in_name(c)).next()?;
        let is_variable = from.harness().conventions.fills_bare_variables
            && name.starts_with(|c: char| c.is_ascii_uppercase());
        is_variable.then_some(Self { inside: name, length: name.len() + 1 })
    }

    fn braced(text: &'a str, opening: &str) -> Option<Self> {
        let (inside, _) = text.strip_prefix(opening)?.split_once('}')?;
        Some(Self { inside, length: opening.len() + inside.len() + 1 })
    }

    /// What it stands for, or `None` if only its own harness can fill it in.
    fn meaning(&self) -> Option<Piece<'a>> {
        let inside = self.inside.trim_start_matches("env:");
        let (name, default) = match inside.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (inside, None),
        };
        match name {
            "CLAUDE_PROJECT_DIR" | "workspaceFolder" | "workspacePath" => Some(Piece::Root),
            "userHome" => Some(Piece::Variable { name: "HOME", default }),
            "/" | "pathSeparator" => Some(Piece::Text("/")),
            "CLAUDE_PLUGIN_ROOT" | "PLUGIN_ROOT" | "extensionPath" | "" => None,
            _ if name.chars().all(is_in_name) => Some(Piece::Variable { name, default }),
            _ => None,
        }
    }
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// How one settings file refers to variables and to the project's root.
pub(crate) struct VariableStyle {
    /// What goes before a variable's name. A `}` follows the name.
    pub opening: &'static str,
    /// Whether `:-` may give a value for when the variable is not set.
    pub has_defaults: bool,
    pub root: &'static str,
}

impl VariableStyle {
    pub const SHELL: Self = Self { opening: "${", has_defaults: true, root: "." };
    pub const SHELL_WITHOUT_DEFAULTS: Self = Self { has_defaults: false, ..Self::SHELL };
    /// The style of VS Code and the editors that are built on it.
    pub const EDITOR: Self =
        Self { opening: "${env:", has_defaults: false, root: "${workspaceFolder}" };

    pub(super) fn spell(&self, piece: &Piece) -> String {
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
