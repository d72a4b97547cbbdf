//! Rewrites the placeholders of a skill's or a command's body.

use std::path::Path;

use gremio_catalog::expand::{self, Part};
use gremio_catalog::harness::{FileFormat, Placeholders, Spelling};
use gremio_catalog::portability::{Sort, undeclared_position};
use gremio_catalog::writing::Item;
use gremio_catalog::{Dialect, Skill};

use crate::job::Job;

/// The body of a skill's copy, which is in `format` and has its side files in `folder`. If the body
/// cannot be read, the item is left out and there is none.
pub(crate) fn rewrite(
    job: &Job,
    skill: &Skill,
    format: &FileFormat,
    folder: &Path,
    item: &mut Item,
) -> Option<String> {
    let body = skill.body().map_err(|problem| item.leave_out(problem.message)).ok()?;
    let fills_variables = job.context.to == Dialect::REFERENCE;
    let parts = expand::parts(&body, &skill.syntax, &variables(fills_variables, format, folder));
    let placeholders = &job.harness().placeholders;
    let spelling = match format.first_argument {
        // Some harnesses fill in a skill when a person runs it, though not when the model does.
        Some(_) => Spelling::Dollars,
        None if format.sort == Sort::Command => placeholders.spelling,
        None => Spelling::Words,
    };
    let last_index = last_index(&parts);
    let takes_arguments =
        format.sort == Sort::Command || last_index.is_some() || parts.contains(&Part::Arguments);
    // Other harnesses read the same skills and would show a backslash, so one is put in only where
    // the body is meant to be given arguments.
    let escapes_dollars = placeholders.has_escapes && takes_arguments;
    let undeclared = skill.syntax.undeclared_position(&body);
    if let Some(position) = undeclared {
        let is_filled = spelling == Spelling::Dollars && !escapes_dollars;
        report_undeclared(job, skill, position, is_filled, item);
    }
    let mut rewriter = Rewriter {
        job,
        format,
        placeholders,
        spelling,
        escapes_dollars,
        last_index,
        has_undeclared: undeclared.is_some(),
        item,
    };
    let text = rewriter.parts(&parts);
    if !fills_variables && text.contains("${CLAUDE_") {
        item.lose("`${CLAUDE_…}` variables stay unfilled");
    }
    Some(text)
}

/// What to write for each variable that names a folder: itself if the harness fills it in, and
/// otherwise a path from the project's root.
fn variables(are_filled: bool, format: &FileFormat, folder: &Path) -> [(&'static str, String); 3] {
    let root = if are_filled { "${CLAUDE_PROJECT_DIR}" } else { "." };
    let own_folder = if are_filled && format.sort == Sort::Skill {
        "${CLAUDE_SKILL_DIR}".into()
    } else {
        folder.display().to_string()
    };
    [
        ("CLAUDE_SKILL_DIR", own_folder),
        ("CLAUDE_PROJECT_DIR", root.into()),
        ("workspaceFolder", root.into()),
    ]
}

/// Reports what becomes of a `$1` in a skill that declares no arguments.
fn report_undeclared(job: &Job, skill: &Skill, position: &str, is_filled: bool, item: &mut Item) {
    let home_format = skill.origin.dialect.format(Sort::Skill);
    // A skill that only a person runs is a command in all but name.
    let is_filled_at_home =
        !skill.model_invocable || home_format.is_some_and(|home| home.first_argument.is_some());
    let to = job.context.to;
    if let Some(outcome) = undeclared_position(to, position, is_filled, is_filled_at_home) {
        item.lose(format!("{} {outcome}", to.title()));
    }
}

/// The highest index of an argument that is taken by its position.
pub(crate) fn last_index(parts: &[Part]) -> Option<usize> {
    let index = |part: &Part| match part {
        Part::Argument { index, .. } => Some(*index),
        Part::Shell(inner) | Part::File(inner) => last_index(inner),
        Part::Text(_) | Part::Arguments => None,
    };
    parts.iter().filter_map(index).max()
}

/// Spells each part of one body for one harness.
struct Rewriter<'a> {
    job: &'a Job<'a>,
    format: &'a FileFormat,
    placeholders: &'a Placeholders,
    spelling: Spelling,
    /// Whether a `$1` that is text gets a backslash.
    escapes_dollars: bool,
    last_index: Option<usize>,
    /// Whether the body is of a skill that has a `$1` and declares no arguments.
    has_undeclared: bool,
    item: &'a mut Item,
}

impl Rewriter<'_> {
    fn parts(&mut self, parts: &[Part]) -> String {
        let mut text = String::new();
        for (at, part) in parts.iter().enumerate() {
            text += &match part {
                Part::Text(literal) => self.literal(literal),
                Part::Arguments => self.all_arguments(),
                Part::Argument { index, name, takes_rest } => {
                    if let Some(Part::Text(next)) = parts.get(at + 1)
                        && next.starts_with(char::is_numeric)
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

    /// Keeps text as text, where the harness has a way to say so.
    fn literal(&mut self, text: &str) -> String {
        let mut safe = self.without_substitutions(text);
        if safe != text {
            self.item.lose("a space is put after a `!` or `@` that would run or include something");
        }
        let fills_braces =
            self.placeholders.spelling == Spelling::Braces || self.format.sort == Sort::Command;
        if fills_braces && text.contains("{{args}}") {
            self.item.lose("a `{{args}}` that is no argument may be replaced");
        }
        let opens_argument = |at: &usize| {
            let after = &safe[at + 1..];
            after.starts_with(|c: char| c.is_ascii_digit()) || after.starts_with("ARGUMENTS")
        };
        let dollars: Vec<usize> =
            safe.match_indices('$').map(|(at, _)| at).filter(opens_argument).collect();
        if self.spelling != Spelling::Dollars || dollars.is_empty() {
            return safe;
        }
        if self.escapes_dollars {
            for at in dollars.into_iter().rev() {
                safe.insert(at, '\\');
            }
        } else if !self.has_undeclared || safe.contains("$ARGUMENTS") {
            let loss = "a `$1` or the like that is no argument is replaced when a person runs it";
            self.item.lose(loss);
        }
        safe
    }

    /// `text` with a space in whatever the harness would take for a command or a file to include.
    fn without_substitutions(&self, text: &str) -> String {
        if self.spelling == Spelling::Braces {
            text.replace("!{", "! {").replace("@{", "@ {")
        } else if !self.format.runs_shell {
            text.into()
        } else if self.placeholders.runs_shell_mid_word {
            text.replace("!`", "! `")
        } else {
            text.replace(" !`", " ! `").replace("\n!`", "\n! `")
        }
    }

    fn all_arguments(&mut self) -> String {
        match self.spelling {
            Spelling::Dollars => "$ARGUMENTS".into(),
            Spelling::Braces => "{{args}}".into(),
            Spelling::Inputs => "${input:arguments}".into(),
            Spelling::Words => self.in_words("the arguments of the request"),
        }
    }

    fn argument(&mut self, index: usize, name: Option<&str>, takes_rest: bool) -> String {
        if let Some(first) = self.format.first_argument {
            let will_take_rest =
                self.placeholders.last_takes_rest && self.last_index == Some(index);
            if takes_rest != will_take_rest {
                let takes = if takes_rest { "one word" } else { "all the remaining words" };
                self.item.lose(format!("its last argument takes {takes} there"));
            }
            return format!("${}", index + first);
        }
        let number = index + 1;
        if self.spelling == Spelling::Inputs {
            self.item.lose("arguments are asked for by name, not taken by position");
            let name = name.map_or(format!("argument{number}"), String::from);
            return format!("${{input:{name}}}");
        }
        let name = name.map(|name| format!(", {name}")).unwrap_or_default();
        self.in_words(&format!("argument {number} of the request{name}"))
    }

    fn in_words(&mut self, meaning: &str) -> String {
        self.item.lose("arguments are not filled in; the text tells the model where they go");
        format!("<{meaning}>")
    }

    /// `before` is the text that has been written so far.
    fn shell(&mut self, inner: &[Part], before: &str) -> String {
        let command = self.parts(inner);
        let has_position = inner.iter().any(|part| matches!(part, Part::Argument { .. }));
        let has_arguments = has_position || inner.contains(&Part::Arguments);
        let is_balanced = command.matches('{').count() == command.matches('}').count();
        if self.spelling == Spelling::Braces && is_balanced && !has_position {
            return format!("!{{{command}}}");
        }
        let is_unsafe = self.placeholders.passes_arguments_unquoted && has_arguments;
        if !self.format.runs_shell || is_unsafe || command.contains(['`', '\n']) {
            self.item.lose("a shell substitution is not run; the text asks the model to run it");
            if command.contains('`') {
                return format!("(run `` {command} `` and use its output)");
            }
            return format!("(run `{command}` and use its output)");
        }
        if self.placeholders.runs_shell_unasked {
            let harness = self.job.harness().title;
            self.item.note(format!("{harness} runs its shell substitutions without asking"));
        }
        let is_mid_word = before.ends_with(|c: char| !c.is_whitespace());
        let gap = if is_mid_word && !self.placeholders.runs_shell_mid_word { " " } else { "" };
        format!("{gap}!`{command}`")
    }

    fn file(&mut self, inner: &[Part]) -> String {
        let path = self.parts(inner);
        let exists = self.job.context.root().join(&path).exists();
        if exists && self.spelling == Spelling::Braces {
            return format!("@{{{path}}}");
        }
        // The harnesses that include files are those that run substitutions.
        if exists && !self.format.runs_shell {
            self.item.lose(format!("`@{path}` is named, not included"));
        }
        if path.contains(' ') { format!("@\"{path}\"") } else { format!("@{path}") }
    }
}
