//! Reads a shell line as the things that it would do, so that each is judged by itself.
//!
//! This is what rules are matched against and what decides when to ask. It is not what contains a
//! command: a script can do anything, and only the sandbox stops it.

mod credentials;
mod parse;
mod programs;
mod rewrite;
#[cfg(test)]
mod tests;
mod wrappers;

use std::fs;
use std::path::{Path, PathBuf};

use gremio_catalog::permission::{Action, Subject, wildcard};
use gremio_catalog::{Places, is_env_file, resolve};
use gremio_runtimes::Language;
use gremio_sandbox::REAL_TMP;
use parse::{Step, Word};
use programs::Effect;
pub(crate) use rewrite::{Command, Edit, rewrite};

/// Reading these is a part of running any program.
const SYSTEM_FOLDERS: [&str; 11] = [
    "/usr", "/bin", "/sbin", "/lib", "/lib64", "/opt", "/dev", "/nix", "/snap", "/System",
    "/Library",
];
const KEYWORDS: &str = "if then elif else do while until for case select function {";
const MAX_NESTING: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Analysis {
    pub actions: Vec<Action>,
    /// Whether it might change a file.
    pub may_write: bool,
    /// Whether some part plainly needs the network.
    pub is_online: bool,
    /// The paths that it removes, renames or replaces, which takes their folders too.
    pub replaced: Vec<PathBuf>,
    /// The folders that it makes, and does not mind finding there empty.
    pub new_folders: Vec<PathBuf>,
    pub runs_git: bool,
    /// Whether a program other than git could read a file that the line does not name.
    pub others_may_read: bool,
    /// Whether it prints from every file below a folder, as `grep -r` does.
    pub sweeps: bool,
    /// Whether it ends in `&`.
    pub is_background: bool,
    /// Whether it starts an interpreter, a program by its path, or one that is not known yet.
    pub may_run_script: bool,
    /// Each command's program, without its folder, and then its arguments.
    pub programs: Vec<Vec<String>>,
    /// The words in which the shell fills in variables.
    pub expansions: String,
    /// Whether it prints the environment.
    pub lists_variables: bool,
}

pub(crate) fn analyse(line: &str, places: &Places) -> Analysis {
    let mut reader = Reader { places, folder: places.cwd.clone(), analysis: Analysis::default() };

    reader.line(line, 0);
    reader.analysis.actions.dedup();
    reader.analysis
}

struct Reader<'a> {
    places: &'a Places,
    /// Where the `cd`s so far have led.
    folder: PathBuf,
    analysis: Analysis,
}

impl Reader<'_> {
    fn line(&mut self, line: &str, nesting: usize) {
        let mut outer = Vec::new();
        let parsed = parse::parse(line, &self.places.home);
        self.analysis.is_background |= parsed.ends_in_background && nesting == 0;
        for step in parsed.steps {
            match step {
                Step::Command { assignments, words } => {
                    self.command(&assignments, &words, Vec::new(), nesting)
                }
                Step::Read(word) => {
                    self.analysis.others_may_read |= !word.is_known();
                    self.path("read", &word);
                }
                Step::Write(word) if word.is_literal && word.text.starts_with("/dev/") => {}
                Step::Write(word) => {
                    self.analysis.may_write = true;
                    self.path("edit", &word);
                }
                Step::EnterSubshell => outer.push(self.folder.clone()),
                Step::LeaveSubshell => self.folder = outer.pop().unwrap_or(self.folder.clone()),
                Step::Unknown(text) => self.unknown(text),
            }
        }
    }

    fn unknown(&mut self, text: String) {
        self.analysis.may_write = true;
        self.analysis.may_run_script = true;
        self.analysis.others_may_read = true;
        self.analysis.actions.push(Action::new("bash", Subject::Unknown(text)));
    }

    /// `spellings` are the wrapped forms in which the command was met.
    fn command(
        &mut self,
        assignments: &[String],
        words: &[Word],
        mut spellings: Vec<String>,
        nesting: usize,
    ) {
        let expanded = words.iter().filter(|word| !word.is_literal).map(|word| &word.text);
        for text in expanded.chain(assignments) {
            if let Some((_, from_variable)) = text.split_once('$') {
                self.analysis.expansions += &format!("{from_variable}\n");
            }
        }
        let bare = joined(words);
        let risky: Vec<&str> = assignments
            .iter()
            .map(String::as_str)
            .filter(|assignment| !programs::is_harmless_assignment(assignment))
            .collect();
        let line = risky
            .iter()
            .copied()
            .chain([bare.as_str()])
            .collect::<Vec<_>>()
            .join(" ")
            .trim()
            .to_string();
        // A keyword in a program's place means that the grammar has misread the line.
        let is_unsure = |name: &Word| {
            !name.is_literal || KEYWORDS.split(' ').any(|keyword| keyword == name.text)
        };
        if nesting > MAX_NESTING || words.first().is_some_and(is_unsure) {
            return self.unknown(line);
        }
        let Some((name, arguments)) = words.split_first() else {
            // `PATH=…` by itself changes what the next command is; `n=1` does not.
            let changes_environment = risky
                .iter()
                .any(|assignment| assignment.starts_with(|c: char| c.is_ascii_uppercase()));
            return self.analysis.actions.extend(
                changes_environment
                    .then(|| Action::new("bash", Subject::Command { line, spellings })),
            );
        };
        let program = name.text.rsplit('/').next().unwrap_or_default();
        self.analysis.may_run_script |= program != name.text || Language::run_by(program).is_some();
        let texts: Vec<&str> = arguments.iter().map(|word| word.text.as_str()).collect();
        self.analysis.lists_variables |= programs::lists_variables(program, &texts);
        let operands = programs::without_leading_options(program, arguments);
        let operands = operands.iter().map(|word| word.text.clone());
        self.analysis.programs.push([program.to_owned()].into_iter().chain(operands).collect());
        // It gives the next program the names of files that the line does not show.
        self.analysis.others_may_read |= program == "xargs";
        let wrapped = wrappers::unwrap(program, arguments);
        if let wrappers::Wrapped::Transparent(inner) = wrapped
            && program == name.text
        {
            spellings.push(bare);
            return self.command(assignments, inner, spellings, nesting + 1);
        }
        spellings.extend([
            bare,
            format!("{program} {}", joined(programs::without_leading_options(program, arguments)))
                .trim_end()
                .into(),
        ]);
        spellings.retain(|spelling| *spelling != line);
        let action = Action::new("bash", Subject::Command { line: line.clone(), spellings });
        let is_plain = program == name.text && risky.is_empty();
        self.analysis.may_write |= !(is_plain && programs::only_reads(program, &texts));
        self.analysis.runs_git |= program == "git";
        let sweeps = programs::sweeps(program, &texts);
        self.analysis.sweeps |= sweeps;
        let names_its_files = (programs::only_reads(program, &texts)
            || ["sort", "uniq"].contains(&program))
            && !sweeps
            && (programs::prints_no_file(program) || arguments.iter().all(Word::is_known));
        self.analysis.others_may_read |= !(is_plain && (program == "git" || names_its_files));
        self.analysis.is_online |= programs::needs_network(program, &texts);
        self.analysis.actions.push(action);
        match wrapped {
            wrappers::Wrapped::Nothing => self.arguments(program, arguments),
            wrappers::Wrapped::Transparent(inner) => {
                self.command(&[], inner, Vec::new(), nesting + 1)
            }
            wrappers::Wrapped::Commands(all) => {
                for inner in &all {
                    self.command(&[], inner, Vec::new(), nesting + 1);
                }
            }
            wrappers::Wrapped::Line(inner) => self.line(&inner, nesting + 1),
            wrappers::Wrapped::Unknown => self.unknown(line),
        }
    }

    fn arguments(&mut self, program: &str, arguments: &[Word]) {
        let operands: Vec<&Word> =
            arguments.iter().filter(|word| !word.text.starts_with('-')).collect();
        let texts: Vec<&str> = arguments.iter().map(|word| word.text.as_str()).collect();
        let (read, written) = programs::file_operands(program, &texts, operands.len());
        let shows_no_text =
            ["ls", "stat", "du"].contains(&program) || texts.first() == Some(&"check-ignore");
        for word in &operands[read] {
            let is_local = !word.text.starts_with(['/', '~']) && !word.text.contains("..");
            let is_only_listed = shows_no_text && is_local && is_env_file(Path::new(&word.text));
            if !is_only_listed {
                self.path("read", word);
            }
        }
        let checkout = programs::checkout_named(
            program,
            programs::without_leading_options(program, arguments),
        );
        let known = self.analysis.actions.len();
        for word in operands[written].iter().copied().chain(checkout) {
            self.path("edit", word);
        }
        let changed =
            self.analysis.actions[known..].iter().filter_map(|action| match &action.subject {
                Subject::Path(path) => Some(path.clone()),
                _ => None,
            });
        match programs::effect(program, &texts) {
            Effect::Writes => {}
            Effect::Replaces => self.analysis.replaced.extend(changed),
            Effect::MakesFolder => self.analysis.new_folders.extend(changed),
        }
        // As in `--env-file=.env`, `if=.env` and curl's `@.env`.
        for word in arguments.iter().filter(|_| !["echo", "printf"].contains(&program)) {
            if let Some((_, value)) = word.text.rsplit_once(['=', '@']) {
                self.path("read", &Word { text: value.into(), ..word.clone() });
            }
        }
        if ["cd", "pushd"].contains(&program) {
            self.folder = operands
                .first()
                .map_or(self.places.home.clone(), |target| self.folder.join(&target.text));
        }
    }

    /// A word counts as read only when it names something that exists.
    fn path(&mut self, key: &str, word: &Word) {
        // A path that is only known when the line runs is left to the sandbox.
        if word.text.is_empty() || word.text.len() > 4096 || !word.is_known() {
            return;
        }
        let named: PathBuf = self.folder.join(&word.text).components().collect();
        for path in if word.is_pattern { matches(&named) } else { vec![named] } {
            let real = resolve(&path);
            let elsewhere = !real.starts_with(&self.places.root);
            // Commands have a `/tmp` of their own, so only what is already in the real one matters.
            let is_scratch = elsewhere
                && real.starts_with(REAL_TMP)
                && (real == Path::new(REAL_TMP) || !real.exists())
                && !real.starts_with(&self.places.home);
            let is_system = elsewhere
                && (real == Path::new("/")
                    || SYSTEM_FOLDERS.iter().any(|system_folder| real.starts_with(system_folder)));
            let skipped = if key == "read" {
                !real.exists() || (is_system && !is_env_file(&real))
            } else {
                real.starts_with("/dev")
            };
            if !skipped && !is_scratch {
                self.analysis.actions.push(Action::path(key, &path));
            }
        }
    }
}

fn joined(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

/// What the shell would expand a pattern to, as far as `*` and `?` go.
fn matches(pattern: &Path) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in pattern.iter().map(|part| part.to_string_lossy()) {
        let expand = |folder: &PathBuf| -> Vec<PathBuf> {
            if !part.contains(['*', '?']) {
                return vec![folder.join(&*part)];
            }
            let names =
                fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
            let fits = |name: &str| {
                wildcard(&part, name, true) && (!name.starts_with('.') || part.starts_with('.'))
            };
            names
                .filter(|name| fits(&name.to_string_lossy()))
                .map(|name| folder.join(name))
                .collect()
        };
        found = found.iter().flat_map(expand).take(2000).collect();
    }
    found
}
