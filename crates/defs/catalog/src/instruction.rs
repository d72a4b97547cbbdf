//! Instruction files such as `AGENTS.md`, their imports, and rules that apply to some paths.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::fields::Fields;
use crate::frontmatter::Document;
use crate::globs::Globs;
use crate::loader::Loader;
use crate::source::{Holds, Source};
use crate::text_file;
use crate::{Dialect, Kind, Origin, Problem, markdown, resolve};

const MAX_IMPORT_DEPTH: usize = 5;
const MAX_TOTAL_BYTES: usize = 256 * 1024;

/// A file whose text the model is given without asking for it.
#[derive(Clone, Debug, Serialize)]
pub struct Instruction {
    #[serde(flatten)]
    pub origin: Origin,
    /// If there are any patterns, it applies once a file that matches one of them is touched.
    pub globs: Vec<String>,
    pub imported_by: Option<PathBuf>,
    #[serde(skip)]
    pub text: String,
    #[serde(skip)]
    matcher: Globs,
}

impl Instruction {
    /// Whether it is in force, given the files that a thread has touched.
    pub fn applies<'a>(&self, touched: impl IntoIterator<Item = &'a PathBuf>) -> bool {
        self.globs.is_empty() || touched.into_iter().any(|path| self.matcher.matches(path))
    }
}

#[derive(Default)]
pub(crate) struct Instructions {
    pub all: Vec<Instruction>,
    /// The real path and the globs of each file that was seen, so that none is imported twice.
    imported: HashSet<(PathBuf, Vec<String>)>,
    bytes: usize,
}

/// When a rule file enters a thread.
enum Activation {
    Always,
    OnPaths(Vec<String>),
    OnRequest { by_model: bool },
}

fn activation(dialect: Dialect, fields: &Fields) -> Activation {
    let globs = crate::globs::stated(fields);
    let trigger = fields.text("trigger").unwrap_or_default().to_lowercase();
    let everywhere = globs.iter().any(|glob| ["**", "**/*", "*"].contains(&glob.as_str()));
    match trigger.as_str() {
        "manual" => Activation::OnRequest { by_model: false },
        "model_decision" => Activation::OnRequest { by_model: true },
        "always_on" => Activation::Always,
        _ if everywhere || fields.flag("alwaysApply") == Some(true) => Activation::Always,
        _ if !globs.is_empty() => Activation::OnPaths(globs),
        _ if dialect.harness().conventions.rules_wait_for_request => {
            Activation::OnRequest { by_model: fields.text("description").is_some() }
        }
        _ => Activation::Always,
    }
}

impl Loader<'_> {
    pub fn add_instruction(
        &mut self,
        name: String,
        origin: Origin,
        document: &Document,
        source: &Source,
    ) -> Result<(), Problem> {
        let fields = document.fields.clone().unwrap_or_default();
        let globs = match activation(origin.dialect, &fields) {
            _ if source.holds == Holds::Instructions => Vec::new(),
            Activation::Always => Vec::new(),
            Activation::OnPaths(globs) => globs,
            Activation::OnRequest { by_model } => {
                let mut rule = self.skill(Kind::Rule, name, origin, document, source)?;
                rule.model_invocable &= by_model;
                self.skills.push(rule);
                return Ok(());
            }
        };
        let mut matcher = Globs::default();
        for glob in &globs {
            matcher.add(&source.base, glob);
        }
        let text = document.body.to_string();
        self.add_with_imports(Instruction { origin, globs, imported_by: None, text, matcher }, 0);
        Ok(())
    }

    fn add_with_imports(&mut self, mut file: Instruction, depth: usize) {
        file.text = without_comments(&file.text);
        let path = file.origin.path.clone();
        let is_new = self.instructions.imported.insert((resolve(&path), file.globs.clone()));
        let covers = |known: &Instruction| {
            known.text == file.text && (known.globs.is_empty() || known.globs == file.globs)
        };
        if !is_new || file.text.is_empty() {
            return;
        }
        if self.instructions.bytes + file.text.len() > MAX_TOTAL_BYTES {
            let message =
                "was left out, as instruction files may total 256 KiB; move parts into skills";
            self.problems.push(Problem::error(&path, "too-large", message));
            return;
        }
        if !self.instructions.all.iter().any(covers) {
            self.instructions.bytes += file.text.len();
            self.instructions.all.push(file.clone());
        }
        for (at, written) in markdown::mentions(&file.text) {
            let Some(target) = self.import_target(&file.origin, written) else { continue };
            if depth >= MAX_IMPORT_DEPTH {
                let message =
                    format!("`@{written}` is more than 5 imports deep; import it higher up");
                let line = file.text[..at].matches('\n').count() + 1;
                self.problems.push(Problem::warning(&path, "too-deep", message).at(line));
            } else if self.admits(&file.origin, &resolve(&target)) {
                match text_file::read(&target) {
                    Ok(text) => {
                        let origin = Origin { path: target, ..file.origin.clone() };
                        let imported_by = Some(path.clone());
                        self.add_with_imports(
                            Instruction { origin, imported_by, text, ..file.clone() },
                            depth + 1,
                        );
                    }
                    Err(problem) => self.problems.push(problem),
                }
            }
        }
    }

    /// An `@word` that names no file is a handle or a decorator, and stays as written.
    fn import_target(&self, origin: &Origin, written: &str) -> Option<PathBuf> {
        let real = resolve(&origin.path);
        let project = Some(self.places.root.as_path()).filter(|root| origin.path.starts_with(root));
        let bases = [origin.path.parent(), real.parent(), project].into_iter().flatten();
        bases.map(|base: &Path| self.places.absolute(written, base)).find(|path| path.is_file())
    }
}

/// Comments that start a line are notes between people, and would cost tokens.
fn without_comments(text: &str) -> String {
    let code = if text.contains("<!--") { markdown::code(text) } else { Vec::new() };
    let mut kept = String::new();
    let mut from = 0;
    for (at, _) in text.match_indices("<!--") {
        let starts_line = at == 0 || text[..at].ends_with('\n');
        if at >= from && starts_line && markdown::code_at(&code, at).is_none() {
            let Some(length) = text[at..].find("-->") else { break };
            kept += &text[from..at];
            from = at + length + "-->".len();
        }
    }
    (kept + &text[from..]).trim().to_string()
}
