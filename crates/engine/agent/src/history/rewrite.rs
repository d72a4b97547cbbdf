//! The two events that change what the model has already seen. Each says all that it does, so that
//! a later release with other limits folds an old log to the same request.

use gremio_llm::Content;

use super::{Body, History, Item};
use crate::{Attachment, Compaction, DEVICE, Segment, SegmentKind, Summary};

impl History {
    pub fn compact(&mut self, compaction: &Compaction) {
        self.note_rewrite();
        self.refused_at = compaction.refused_at.or(self.refused_at);
        for item in self.items.iter_mut().filter(|item| item.kind == SegmentKind::ToolResult) {
            let file = item.saved_name();
            if compaction.drops(item.seq) {
                item.replace(format!("[dropped; saved as {file}]"));
                item.is_dropped = true;
            } else if let Some(bytes) = compaction.cut_length(item.seq) {
                let start = &item.text()[..item.text().floor_char_boundary(bytes)];
                item.replace(format!("{start}\n[cut here; all of it is saved as {file}]"));
            }
        }
        for name in &compaction.pointers {
            if let Some(skill) = self.skills.get_mut(name) {
                skill.is_pointer = true;
            }
            let note = format!(
                "The skill `{name}` was set aside to make room; load it again if you need it."
            );
            self.replace_skill(name, &note);
        }
        if let Some(summary) = &compaction.summary {
            self.summarise(summary);
        }
    }

    fn summarise(&mut self, summary: &Summary) {
        let tail_start = self.items.iter().position(|item| item.seq >= summary.keep_from);
        let tail = self.items.split_off(tail_start.unwrap_or(self.items.len()));
        self.items.retain(|item| summary.kept.contains(&item.seq));
        // A skill stays as its guidance alone, and no longer as the result of a call that is gone.
        for item in self.items.iter_mut().filter(|item| item.kind == SegmentKind::Skill) {
            let Some(skill) = self.skills.get(&item.name) else { continue };
            let mut block = format!("<skill name=\"{}\">\n{}", item.name, skill.guidance);
            if let Some(folder) = &skill.folder {
                block += &format!("\n\nSkill folder: {}", folder.display());
            }
            block += "\n</skill>";
            let body = Body::Attached(vec![Content::text(block)]);
            *item = Item::new(item.seq, item.kind, &item.name, body);
        }
        let body = Body::Attached(vec![Content::text(&summary.text)]);
        self.items.push(Item::new(0, SegmentKind::Summary, "summary", body));
        self.items.extend(tail);
    }

    pub(super) fn detach(&mut self, what: Attachment, name: &str) {
        self.note_rewrite();
        match what {
            Attachment::Skill => {
                self.skills.remove(name);
                // With it go the notes that say it is already loaded. A call's result must stay, so
                // that is replaced.
                self.items.retain(|item| {
                    let is_its =
                        item.is(SegmentKind::Skill, name) || item.is(SegmentKind::Message, name);
                    !(is_its && matches!(item.body, Body::Attached(_)))
                });
                self.replace_skill(name, "The user unloaded this skill; it no longer applies.");
            }
            Attachment::File => {
                self.open_files.retain(|_, file| file.name != name);
                self.items.retain(|item| !item.is(SegmentKind::Reference, name));
            }
            Attachment::App => {
                self.apps.remove(name);
            }
            Attachment::Device => {
                self.devices.remove(name);
                self.items.retain(|item| item.name.strip_prefix(DEVICE) != Some(name));
            }
        }
    }

    fn replace_skill(&mut self, name: &str, note: &str) {
        for item in self.items.iter_mut().filter(|item| item.is(SegmentKind::Skill, name)) {
            item.replace(Segment::message(name, note).text);
            item.is_dropped = true;
        }
    }

    /// The request that the provider last counted is no longer the start of the next one.
    fn note_rewrite(&mut self) {
        if let Some(measured) = &mut self.measured {
            measured.is_prefix = false;
        }
    }
}
