//! The two events that change what the model has already seen. Each says all that it does, so that a
//! later release with other limits folds an old log to the same request.

use gremio_llm::Content;

use super::{Body, History, Item};
use crate::{Attachment, Compaction, Segment, SegmentKind, Summary};

impl History {
    pub fn compact(&mut self, compaction: &Compaction) {
        self.rewritten();
        self.refused_at = compaction.refused_at.or(self.refused_at);
        for item in self.items.iter_mut().filter(|item| item.kind == SegmentKind::ToolResult) {
            let file = format!("{}.txt", item.seq);
            if compaction.dropped.binary_search(&item.seq).is_ok() {
                item.replace(format!("[dropped; saved as {file}]"));
                item.is_dropped = true;
            } else if let Some((_, bytes)) = compaction.cut.iter().find(|(seq, _)| *seq == item.seq)
            {
                let start = &item.text()[..item.text().floor_char_boundary(*bytes)];
                item.replace(format!("{start}\n[cut here; all of it is saved as {file}]"));
            }
        }
        for name in &compaction.pointers {
            self.skills.get_mut(name).into_iter().for_each(|skill| skill.is_pointer = true);
            let note = format!(
                "The skill `{name}` was set aside to make room; load it again if you need it."
            );
            self.replace_skill(name, &note);
        }
        if let Some(summary) = &compaction.summary {
            self.summarise(summary);
        }
    }

    fn summarise(&mut self, Summary { text, keep_from, kept }: &Summary) {
        let at = self.items.iter().position(|item| item.seq >= *keep_from);
        let tail = self.items.split_off(at.unwrap_or(self.items.len()));
        self.items.retain(|item| kept.contains(&item.seq));
        for item in self.items.iter_mut().filter(|item| item.kind == SegmentKind::Skill) {
            let Some(skill) = self.skills.get(&item.name) else { continue };
            let folder =
                skill.folder.iter().map(|it| format!("\n\nSkill folder: {}", it.display()));
            let name = &item.name;
            let folder = folder.collect::<String>();
            let block = format!("<skill name=\"{name}\">\n{}{folder}\n</skill>", skill.guidance);
            *item =
                Item::new(item.seq, item.kind, name, Body::Attached(vec![Content::text(block)]));
        }
        let body = Body::Attached(vec![Content::text(text)]);
        self.items.push(Item::new(0, SegmentKind::Summary, "summary", body));
        self.items.extend(tail);
    }

    pub(super) fn detach(&mut self, what: Attachment, name: &str) {
        self.rewritten();
        match what {
            Attachment::Skill => {
                self.skills.remove(name);
                // With it go the notes that say it is already loaded.
                let is_its = |item: &Item| {
                    matches!(item.kind, SegmentKind::Skill | SegmentKind::Message)
                        && item.name == name
                };
                self.items.retain(|item| !(is_its(item) && matches!(item.body, Body::Attached(_))));
                self.replace_skill(name, "The user unloaded this skill; it no longer applies.");
            }
            Attachment::File => {
                self.open_files.retain(|_, (known, _)| known != name);
                self.items
                    .retain(|item| !(item.kind == SegmentKind::Reference && item.name == name));
            }
            Attachment::App => drop(self.apps.remove(name)),
            Attachment::Device => {
                self.devices.remove(name);
                self.items.retain(|item| item.name.strip_prefix(crate::DEVICE) != Some(name));
            }
        }
    }

    fn replace_skill(&mut self, name: &str, note: &str) {
        let is_its = |item: &&mut Item| item.kind == SegmentKind::Skill && item.name == name;
        for item in self.items.iter_mut().filter(is_its) {
            item.replace(Segment::message(name, note).text);
            item.is_dropped = true;
        }
    }

    fn rewritten(&mut self) {
        self.measured.iter_mut().for_each(|measured| measured.is_prefix = false);
    }
}
