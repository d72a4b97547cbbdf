//! Points out the skills and docs that fit a message or a file. A hint is appended and never edits
//! what was sent, so the provider's cache stays warm.

use std::path::PathBuf;
use std::sync::Arc;

use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::{Catalog, Kind, Skill};

use super::listing::CatalogItem;
use super::{Discovery, SkillAccess};
use crate::journal::Journal;
use crate::scope::TurnScope;
use crate::tool_set::ToolSet;
use crate::{Effort, Segment, SegmentKind, Strength};

/// The name of a message's hint.
pub(crate) const MATCHES: &str = "matches";
/// The most that a skill may hold to be loaded on a match that is less than confident.
const MAX_GUESSED_BYTES: u64 = 8000;
const MAX_HINTS: usize = 5;

pub(crate) struct Hints {
    pub scope: Arc<TurnScope>,
    pub journal: Arc<Journal>,
    pub access: SkillAccess,
    pub discovery: Arc<Discovery>,
}

/// What fits a message.
#[derive(Default)]
pub(crate) struct Matched<'a> {
    /// A skill to load without asking the model.
    pub confident: Option<&'a Skill>,
    pub hint: Option<Segment>,
}

impl Hints {
    /// Searches the catalog for a message's text. `named` are the skills that it brings anyway.
    pub async fn for_message<'a>(
        &'a self,
        catalog: &'a Arc<Catalog>,
        text: &str,
        named: &[&str],
        tools: &ToolSet,
    ) -> Matched<'a> {
        let model = &self.scope.model;
        let needs_help = model.is_small() || model.is_embedded();
        let may_load = catalog.settings.auto_load.unwrap_or(needs_help) && named.is_empty();
        let has_skill_tool = tools.offers("skill");
        let may_hint = catalog.settings.hints && has_skill_tool;
        let has_use = may_hint || (may_load && self.access.has_loadable());
        if !has_use || text.trim().is_empty() {
            return Matched::default();
        }
        // A small model without the `skill` tool could do nothing with a hint.
        let cannot_choose = model.is_small() && !has_skill_tool;
        let is_sure_enough = |skill: &Skill, strength: Strength| {
            strength == Strength::Confident || (cannot_choose && self.is_short(skill))
        };
        let mut matched = Matched::default();
        let mut to_hint = Vec::new();
        let found = self.discovery.search(catalog, text, Effort::Instant, MAX_HINTS).await;
        tracing::debug!(found = found.len(), "searched the catalog for a message");
        for (rank, (item, strength)) in found.into_iter().enumerate() {
            if named.contains(&item.name()) || self.journal.history().holds(item.name()) {
                continue;
            }
            if let CatalogItem::Skill(skill) = item
                && may_load
                && rank == 0
                && is_sure_enough(skill, strength)
                && self.is_safe_to_load_unasked(skill)
            {
                matched.confident = Some(skill);
            } else {
                to_hint.push(item);
            }
        }
        if may_hint {
            matched.hint = self.hint(MATCHES, "this request", &to_hint);
        }
        matched
    }

    /// Whether it is no doc and takes at most about a quarter of the window, so that little is lost
    /// if it turns out not to fit the request.
    fn is_short(&self, skill: &Skill) -> bool {
        let limit = self.scope.model.window.min(MAX_GUESSED_BYTES);
        skill.kind != Kind::Doc && skill.body().is_ok_and(|body| body.len() as u64 <= limit)
    }

    /// Only knowledge is safe: nothing that would start a subagent, stand for a request, or ask a
    /// person.
    fn is_safe_to_load_unasked(&self, skill: &Skill) -> bool {
        let policy = self.scope.policy();
        let is_allowed = |action: &Action| policy.judge(action).verdict == Verdict::Allow;
        skill.fork != Some(true)
            && skill.kind != Kind::Command
            && self.access.actions_to_load(skill).iter().all(is_allowed)
    }

    /// Points out, once each, the skills and docs whose `paths` name these files.
    pub fn for_files(&self, files: &[PathBuf], tools: &ToolSet) -> Vec<Segment> {
        let catalog = self.scope.catalog();
        let mut hints = Vec::new();
        for skill in self.scope.agent.own_skills.iter().chain(catalog.with_paths()) {
            let Some(file) = files.iter().find(|file| skill.covers(file)) else { continue };
            let name = format!("offer of {}", skill.name);
            let is_known = {
                let history = self.journal.history();
                history.holds(&skill.name) || history.latest(SegmentKind::Message, &name).is_some()
            };
            if !is_known && self.access.may_load(skill) && tools.offers("skill") {
                let file = self.scope.places.show(file);
                hints.extend(self.hint(&name, &file, &[CatalogItem::Skill(skill)]));
            }
            if hints.len() == MAX_HINTS {
                break;
            }
        }
        hints
    }

    /// Each item comes with its description, unless the model has that whole already.
    fn hint(&self, name: &str, subject: &str, items: &[CatalogItem]) -> Option<Segment> {
        let listing = self.discovery.listing();
        let history = self.journal.history();
        let is_known = |line: &str| {
            let mut said = history.items.iter().filter(|item| item.kind == SegmentKind::Message);
            listing.segments.iter().any(|segment| segment.text.contains(line))
                || said.any(|item| item.text().contains(line))
        };
        let mut lines = String::new();
        for item in items {
            if !is_known(&item.whole_line()) {
                lines += &item.line_among_skills();
            } else if let CatalogItem::Skill(skill) = item {
                // An agent gets no line: the model chooses well enough among those that it can see.
                lines += &format!("\n- {}", skill.name);
            }
        }
        if lines.is_empty() {
            return None;
        }
        let text = format!(
            "If one of these applies to {subject}, load it with the skill tool first:{lines}\n"
        );
        Some(Segment::message(name, &text))
    }
}
