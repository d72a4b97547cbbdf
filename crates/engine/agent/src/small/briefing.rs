//! Brings a small model, with the message, the files that a larger one would look up.

use std::path::Path;

use gremio_catalog::Skill;
use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::text_file;

use super::intent::{Intent, Purpose, orders};
use super::selection::{Selection, select};
use super::whole_file::{Sibling, Target};
use crate::composer::{FileMention, Message, Part};
use crate::{EventKind, Segment, Turn};

/// A CPU reads a file of this size in about 15 seconds, and a small model still copies it well.
const MAX_FILE_BYTES: usize = 6_000;

/// For all of a project's files together, and again for all of a skill's. A small window lowers it.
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

impl Turn {
    /// The assignment for `request`, and the events that bring its files.
    pub(crate) async fn brief(
        &self,
        request: &str,
        message: &Message,
        has_skill: bool,
    ) -> (Assignment, Vec<EventKind>) {
        let mut events = Vec::new();
        if !self.is_small() || !self.offers_named("read") {
            return (Assignment::default(), events);
        }
        let intent = Intent::of(request);
        let paths = self.shared.host.project_files(&self.places).await;
        let selection = select(request, &intent, &paths);
        let mut room = self.briefing_room();
        let mut shown = Vec::new();
        for name in self.files_to_show(&selection) {
            let path = self.places.cwd.join(name);
            let Some(text) = self.short_text(&path).filter(|text| text.len() <= room) else {
                continue;
            };
            if shown.contains(name) {
                continue;
            }
            let is_mentioned = |file: &FileMention| file.path == path && file.part == Part::Whole;
            if !message.files.iter().any(is_mentioned) {
                let mention = FileMention { path: path.clone(), part: Part::Whole };
                let Ok(opened) = self.open_file(&mention).await else { continue };
                // The model attends most to what it read last, so the most useful file goes there.
                events.splice(0..0, opened);
            }
            room -= text.len();
            shown.push(name.clone());
        }
        let sibling = selection.sibling.clone().filter(|sibling| shown.contains(sibling));
        let sibling = sibling.and_then(|path| {
            let text = self.short_text(&self.places.cwd.join(&path))?;
            Some(Sibling { path, text })
        });
        let target = |name: &String| {
            let path = self.places.cwd.join(name);
            // A file that the model has not seen whole must never be replaced.
            let old = if path.exists() {
                Some(self.short_text(&path).filter(|_| shown.contains(name))?)
            } else {
                None
            };
            Target::new(name, old, sibling.clone())
        };
        let mut targets: Vec<Target> = selection.targets.iter().filter_map(target).collect();
        let has_every_target = targets.len() == selection.targets.len();
        if selection.targets.is_empty() && intent.asks_for_a_file() {
            targets.push(Target::default());
        }
        let assignment = Assignment {
            purpose: intent.purpose,
            is_spanish: intent.is_spanish,
            ends_with_targets: !intent.may_ask_for_more && has_every_target,
            has_one_change: orders(request) == 1 && has_every_target,
            targets,
            is_about_the_project: has_skill
                || !selection.targets.is_empty()
                || !selection.named.is_empty(),
            shown,
        };
        (assignment, events)
    }

    /// The most useful comes first.
    fn files_to_show<'a>(&self, selection: &'a Selection) -> Vec<&'a String> {
        let sibling = selection.sibling.as_ref().map(|name| self.places.cwd.join(name));
        let sibling = sibling.and_then(|path| self.short_text(&path)).unwrap_or_default();
        let sibling = gremio_search::folded(&sibling);
        // If the sibling uses its subject's service, the new file will use the new subject's.
        let is_used = |words: &[String]| words.iter().all(|word| sibling.contains(word));
        let related = selection.related.iter().filter(|(_, words)| is_used(words));
        let related = related.map(|(path, _)| path).take(MOST_RELATED);
        let first = selection.targets.iter().chain(&selection.sibling);
        first.chain(&selection.named).chain(related).collect()
    }

    /// Takes out of `files` those of a skill's side files that fit in its block, and returns their
    /// text. Those that its body names go first.
    pub(crate) fn inline_side_files(
        &self,
        skill: &Skill,
        body: &str,
        files: &mut Vec<String>,
    ) -> String {
        let mut inlined = String::new();
        let Some(folder) = skill.folder.as_ref().filter(|_| self.is_small()) else {
            return inlined;
        };
        files.sort_by_key(|file| !body.contains(file));
        files.retain(|file| {
            // A script is to be run, and a licence says nothing about the work.
            let is_for_reading =
                !file.starts_with("scripts/") && !file.to_lowercase().contains("licen");
            let fits = |text: &String| inlined.len() + text.len() <= self.briefing_room() / 2;
            let text = is_for_reading.then(|| self.short_text(&folder.join(file)));
            let Some(text) = text.flatten().filter(fits) else { return true };
            inlined += &format!("\n\n{}", Segment::file(file, "", text.trim_end()).text);
            false
        });
        inlined
    }

    /// About a third of the window.
    fn briefing_room(&self) -> usize {
        MAX_TOTAL_BYTES.min(self.model.window as usize)
    }

    /// A file's text, if it is short and may be read without asking anyone.
    fn short_text(&self, path: &Path) -> Option<String> {
        let metadata = path.metadata().ok()?;
        let is_short = metadata.is_file() && metadata.len() <= MAX_FILE_BYTES as u64;
        let is_allowed = self.policy().judge(&Action::path("read", path)).verdict == Verdict::Allow;
        if is_short && is_allowed { text_file::read(path).ok() } else { None }
    }
}
