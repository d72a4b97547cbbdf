//! Brings a small model, with the message, the files that a larger one would look up.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use gremio_catalog::permission::Verdict;
use gremio_catalog::{Skill, text_file};

use super::intent::{Intent, Purpose};
use super::selection::{Selection, select};
use super::whole_file::{Sibling, Target};
use crate::composer::{FileMention, Part};
use crate::files::OpenFiles;
use crate::scope::TurnScope;
use crate::{EventKind, Segment};

/// A CPU reads a file of this size in about 15 seconds, and a small model still copies it well.
const MAX_FILE_BYTES: u64 = 6_000;

/// A project's files may take this much together. A small window lowers it.
const MAX_TOTAL_BYTES: usize = 8_000;

const MOST_RELATED: usize = 3;

/// What a small model is expected to do about a message. For a larger one it is empty.
#[derive(Default)]
pub(crate) struct Assignment {
    pub(super) purpose: Purpose,
    pub(super) is_spanish: bool,
    /// Whether writing the targets is all that the request asks for.
    pub(super) ends_with_targets: bool,
    /// Whether the request has just one verb that asks for a change.
    pub(super) has_one_change: bool,
    pub(super) targets: Vec<Target>,
    /// The paths of the files that the model has whole.
    pub(super) shown: Vec<String>,
    /// Whether the request is about this project, and not about programming in general.
    pub(super) is_about_the_project: bool,
}

pub(crate) struct Briefing {
    pub assignment: Assignment,
    /// The events that bring the files.
    pub events: Vec<EventKind>,
}

/// Prepares the briefing for one message.
pub(crate) struct Briefer<'a> {
    scope: &'a TurnScope,
    open_files: &'a mut OpenFiles,
    /// The files that the message brings by itself.
    mentioned: &'a [FileMention],
    /// Each file is read once, so the text that the model is shown is the text that its copy is
    /// checked against. A file that is not to be shown has `None`.
    texts: HashMap<String, Option<Rc<str>>>,
    shown: Vec<String>,
    events: Vec<EventKind>,
}

impl<'a> Briefer<'a> {
    pub fn new(
        scope: &'a TurnScope,
        open_files: &'a mut OpenFiles,
        mentioned: &'a [FileMention],
    ) -> Self {
        let texts = HashMap::new();
        Self { scope, open_files, mentioned, texts, shown: Vec::new(), events: Vec::new() }
    }

    /// `paths` are those of the project's files. `has_skill` says whether a skill is in force.
    pub fn brief(mut self, request: &str, paths: &[String], has_skill: bool) -> Briefing {
        let intent = Intent::of(request);
        let selection = select(request, &intent, paths);
        self.show_files(&selection);
        let sibling = selection
            .sibling
            .as_ref()
            .and_then(|path| Some(Sibling { path: path.clone(), text: self.shown_text(path)? }));
        let mut targets = Vec::new();
        for name in &selection.targets {
            targets.extend(self.target(name, sibling.clone()));
        }
        let has_every_target = targets.len() == selection.targets.len();
        if selection.targets.is_empty() && intent.asks_for_a_file() {
            targets.push(Target::default());
        }
        tracing::debug!(
            purpose = ?intent.purpose,
            shown = self.shown.len(),
            targets = targets.len(),
            "briefed a small model"
        );
        let names_files = !selection.targets.is_empty() || !selection.named.is_empty();
        let assignment = Assignment {
            purpose: intent.purpose,
            is_spanish: intent.is_spanish,
            ends_with_targets: !intent.may_ask_for_more && has_every_target,
            has_one_change: intent.orders == 1 && has_every_target,
            targets,
            is_about_the_project: has_skill || names_files,
            shown: self.shown,
        };
        Briefing { assignment, events: self.events }
    }

    fn show_files(&mut self, selection: &Selection) {
        let mut room = briefing_room(self.scope);
        for name in self.files_to_show(selection) {
            let Some(text) = self.text(name) else { continue };
            if text.len() > room || self.shown.contains(name) {
                continue;
            }
            let path = self.scope.places.cwd.join(name);
            let is_mentioned = |file: &FileMention| file.path == path && file.part == Part::Whole;
            if !self.mentioned.iter().any(is_mentioned) {
                let Ok(opened) = self.open_files.open_text(&path, &text) else { continue };
                // The model attends most to what it read last, so the most useful file goes there.
                self.events.splice(0..0, opened);
            }
            room -= text.len();
            self.shown.push(name.clone());
        }
    }

    /// The most useful file comes first.
    fn files_to_show<'s>(&mut self, selection: &'s Selection) -> Vec<&'s String> {
        let sibling = selection.sibling.as_ref().and_then(|name| self.text(name));
        let sibling = gremio_search::folded(sibling.as_deref().unwrap_or_default());
        // If the sibling uses its subject's service, the new file will use the new subject's.
        let is_used = |words: &[String]| words.iter().all(|word| sibling.contains(word));
        let related = selection.related.iter().filter(|(_, words)| is_used(words));

        let mut names: Vec<&String> = selection.targets.iter().collect();
        names.extend(&selection.sibling);
        names.extend(&selection.named);
        names.extend(related.map(|(path, _)| path).take(MOST_RELATED));
        names
    }

    fn target(&mut self, name: &str, sibling: Option<Sibling>) -> Option<Target> {
        let mut old = None;
        if self.scope.places.cwd.join(name).exists() {
            // A file that the model has not seen whole must never be replaced.
            old = Some(self.shown_text(name)?);
        }
        Target::new(name, old, sibling)
    }

    fn shown_text(&mut self, name: &str) -> Option<String> {
        if !self.shown.iter().any(|shown| shown == name) {
            return None;
        }
        self.text(name).map(|text| text.to_string())
    }

    fn text(&mut self, name: &str) -> Option<Rc<str>> {
        let read = || short_text(self.scope, &self.scope.places.cwd.join(name)).map(Rc::from);
        self.texts.entry(name.into()).or_insert_with(read).clone()
    }
}

/// For a small model, takes out of `files` those of a skill's side files that fit in its block, and
/// returns their text. Those that its `body` names go first.
pub(crate) fn inline_side_files(
    scope: &TurnScope,
    skill: &Skill,
    body: &str,
    files: &mut Vec<String>,
) -> String {
    let mut inlined = String::new();
    let Some(folder) = &skill.folder else { return inlined };
    if !scope.model.is_small() {
        return inlined;
    }
    files.sort_by_key(|file| !body.contains(file));
    for file in std::mem::take(files) {
        // A script is to be run, and a licence says nothing about the work.
        let is_for_reading =
            !file.starts_with("scripts/") && !file.to_lowercase().contains("licen");
        if is_for_reading
            && let Some(text) = short_text(scope, &folder.join(&file))
            && inlined.len() + text.len() <= briefing_room(scope) / 2
        {
            inlined += &format!("\n\n{}", Segment::file(&file, "", text.trim_end()).text);
        } else {
            files.push(file);
        }
    }
    inlined
}

/// How many bytes of files a briefing may hold, which is about a third of the window.
fn briefing_room(scope: &TurnScope) -> usize {
    MAX_TOTAL_BYTES.min(scope.model.window as usize)
}

/// A file's text, if it is short and may be read without asking anyone.
fn short_text(scope: &TurnScope, path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let is_short = metadata.is_file() && metadata.len() <= MAX_FILE_BYTES;
    if is_short && scope.judge_reading(path).verdict == Verdict::Allow {
        text_file::read(path).ok()
    } else {
        None
    }
}
