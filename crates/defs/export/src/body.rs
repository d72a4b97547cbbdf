//! Rewrites the placeholders of a skill's or a command's body.

use std::path::Path;

use gremio_catalog::expand::{self, Part};
use gremio_catalog::portability::{Reading, Sort, undeclared_position};
use gremio_catalog::{Dialect, Skill};

use crate::item::Item;
use crate::job::Job;

/// How a harness spells placeholders, beyond what its [`Reading`] says.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spelling {
    /// `$ARGUMENTS`, `$1` and ``!`cmd` ``.
    Dollars,
    /// `{{args}}`, `!{cmd}` and `@{file}`.
    Braces,
    /// `${input:name}`.
    Inputs,
    /// It fills in nothing, so words tell the model what is meant.
    Words,
}

struct Rewrite<'a> {
    job: &'a Job<'a>,
    reading: &'static Reading,
    spelling: Spelling,
    /// Whether it is meant to be given arguments.
    takes_arguments: bool,
    last_index: Option<usize>,
    /// Whether it is a skill that has a `$1` and declares no arguments.
    is_undeclared: bool,
    item: &'a mut Item,
}

/// `folder` is where the harness will find the skill's side files.
pub(crate) fn rewrite(
    job: &Job,
    skill: &Skill,
    sort: Sort,
    folder: &Path,
    item: &mut Item,
) -> Option<String> {
    let body = skill.body().map_err(|problem| item.leave_out(problem.message)).ok()?;
    let reading = job.reading(sort)?;
    let is_claude = job.to == Dialect::Claude;
    let root = if is_claude { "${CLAUDE_PROJECT_DIR}" } else { "." };
    let own = if is_claude && sort == Sort::Skill {
        "${CLAUDE_SKILL_DIR}".into()
    } else {
        folder.display().to_string()
    };
    let variables = [
        ("CLAUDE_SKILL_DIR", own),
        ("CLAUDE_PROJECT_DIR", root.into()),
        ("workspaceFolder", root.into()),
    ];
    let parts = expand::parts(&body, &skill.syntax, &variables);
    let spelling = match reading.first_argument {
        // OpenCode fills in a skill when a person runs it, but not when the model loads it.
        Some(_) => Spelling::Dollars,
        None if sort == Sort::Command => job.writer().command_spelling(),
        None => Spelling::Words,
    };
    let last_index = last_index(&parts);
    let takes_arguments =
        sort == Sort::Command || last_index.is_some() || parts.contains(&Part::Arguments);
    let position = skill.syntax.undeclared_position(&body);
    if let Some(position) = position {
        let fills = spelling == Spelling::Dollars && !(is_claude && takes_arguments);
        let own = skill.origin.dialect.reading(Sort::Skill);
        // A skill that only a person runs is a command in all but name.
        let would_fill =
            !skill.model_invocable || own.is_some_and(|own| own.first_argument.is_some());
        if let Some(fate) = undeclared_position(job.to, position, fills, would_fill) {
            item.lose(format!("{} {fate}", job.to.title()));
        }
    }
    let is_undeclared = position.is_some();
    let text = Rewrite { job, reading, spelling, takes_arguments, last_index, is_undeclared, item }
        .all(&parts);
    if !is_claude && text.contains("${CLAUDE_") {
        item.lose("`${CLAUDE_…}` variables stay unfilled");
    }
    Some(text)
}

pub(crate) fn last_index(parts: &[Part]) -> Option<usize> {
    let index = |part: &Part| match part {
        Part::Argument { index, .. } => Some(*index),
        Part::Shell(inner) | Part::File(inner) => last_index(inner),
        Part::Text(_) | Part::Arguments => None,
    };
    parts.iter().filter_map(index).max()
}

impl Rewrite<'_> {
    fn all(&mut self, parts: &[Part]) -> String {
        let mut text = String::new();
        for (at, part) in parts.iter().enumerate() {
            text += &match part {
                Part::Text(literal) => self.literal(literal),
                Part::Arguments => self.arguments(),
                Part::Argument { index, name, takes_rest } => {
                    if matches!(parts.get(at + 1), Some(Part::Text(next)) if next.starts_with(char::is_numeric))
                    {
                        self.item.lose("an argument before a digit may be misread");
                    }
                    self.argument(*index, name.as_deref(), *takes_rest)
                }
                Part::Shell(inner) => self.shell(inner, &text),
                Part::File(inner) => self.file(inner),
            };
        }
        text
    }

    /// Text stays text, where the harness has a way to say so.
    fn literal(&mut self, text: &str) -> String {
        let mut safe = match self.spelling {
            Spelling::Braces => text.replace("!{", "! {").replace("@{", "@ {"),
            _ if !self.reading.runs_shell => text.into(),
            _ if self.job.to == Dialect::OpenCode => text.replace("!`", "! `"),
            _ => text.replace(" !`", " ! `").replace("\n!`", "\n! `"),
        };
        if safe != text {
            self.item.lose("a space is put after a `!` or `@` that would run or include something");
        }
        let fills_braces = self.job.to == Dialect::Gemini || self.reading.sort == Sort::Command;
        if fills_braces && text.contains("{{args}}") {
            self.item.lose("a `{{args}}` that is no argument may be replaced");
        }
        let opens = |at: usize| {
            let after = &safe[at + 1..];
            after.starts_with(|c: char| c.is_ascii_digit()) || after.starts_with("ARGUMENTS")
        };
        let dollars: Vec<usize> =
            safe.match_indices('$').map(|(at, _)| at).filter(|at| opens(*at)).collect();
        if self.spelling != Spelling::Dollars || dollars.is_empty() {
            return safe;
        }
        // Other harnesses read Claude Code's skills too, and would show the backslash.
        if self.job.to == Dialect::Claude && self.takes_arguments {
            dollars.iter().rev().for_each(|at| safe.insert(*at, '\\'));
        } else if !self.is_undeclared || safe.contains("$ARGUMENTS") {
            self.item
                .lose("a `$1` or the like that is no argument is replaced when a person runs it");
        }
        safe
    }

    fn arguments(&mut self) -> String {
        match self.spelling {
            Spelling::Dollars => "$ARGUMENTS".into(),
            Spelling::Braces => "{{args}}".into(),
            Spelling::Inputs => "${input:arguments}".into(),
            Spelling::Words => self.in_words("the arguments of the request".into()),
        }
    }

    fn argument(&mut self, index: usize, name: Option<&str>, takes_rest: bool) -> String {
        let will_take_rest = self.job.to == Dialect::OpenCode && self.last_index == Some(index);
        match (self.reading.first_argument, self.spelling) {
            (Some(first), _) => {
                if takes_rest != will_take_rest {
                    let takes = if takes_rest { "one word" } else { "all the remaining words" };
                    self.item.lose(format!("its last argument takes {takes} there"));
                }
                format!("${}", index + first)
            }
            (None, Spelling::Inputs) => {
                self.item.lose("arguments are asked for by name, not taken by position");
                format!(
                    "${{input:{}}}",
                    name.map_or(format!("argument{}", index + 1), String::from)
                )
            }
            (None, _) => {
                let name = name.map(|name| format!(", {name}")).unwrap_or_default();
                self.in_words(format!("argument {} of the request{name}", index + 1))
            }
        }
    }

    fn in_words(&mut self, meaning: String) -> String {
        self.item.lose("arguments are not filled in; the text tells the model where they go");
        format!("<{meaning}>")
    }

    fn shell(&mut self, inner: &[Part], before: &str) -> String {
        let command = self.all(inner);
        let has = |test: fn(&Part) -> bool| inner.iter().any(test);
        let has_position = has(|part| matches!(part, Part::Argument { .. }));
        let has_arguments = has_position || has(|part| *part == Part::Arguments);
        let is_balanced = command.matches('{').count() == command.matches('}').count();
        if self.spelling == Spelling::Braces && is_balanced && !has_position {
            return format!("!{{{command}}}");
        }
        // Gremio quotes arguments. OpenCode would hand them to the shell as code.
        let is_unsafe = self.job.to == Dialect::OpenCode && has_arguments;
        if !self.reading.runs_shell || is_unsafe || command.contains(['`', '\n']) {
            self.item.lose("a shell substitution is not run; the text asks the model to run it");
            let ticks = if command.contains('`') { "`` " } else { "`" };
            let closing: String = ticks.chars().rev().collect();
            return format!("(run {ticks}{command}{closing} and use its output)");
        }
        if self.job.to == Dialect::OpenCode {
            self.item.note("OpenCode runs its shell substitutions without asking");
        }
        let is_joined = before.ends_with(|c: char| !c.is_whitespace());
        let gap = if is_joined && self.job.to == Dialect::Claude { " " } else { "" };
        format!("{gap}!`{command}`")
    }

    fn file(&mut self, inner: &[Part]) -> String {
        let path = self.all(inner);
        let exists = self.job.root().join(&path).exists();
        if exists && self.spelling == Spelling::Braces {
            return format!("@{{{path}}}");
        }
        if exists && !self.reading.runs_shell {
            self.item.lose(format!("`@{path}` is named, not included"));
        }
        if path.contains(' ') { format!("@\"{path}\"") } else { format!("@{path}") }
    }
}
