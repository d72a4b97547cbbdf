//! Points out the skills and docs that fit a message or a file. A hint is appended and never edits
//! what was sent, so the provider's cache stays warm.

use std::path::PathBuf;

use gremio_catalog::permission::{Action, Verdict};
use gremio_catalog::{Catalog, Findable, Kind, Skill};

use crate::listing::Entry;
use crate::{Effort, Segment, SegmentKind, Strength, Turn};

/// The name of a message's hint.
pub(crate) const MATCHES: &str = "matches";
/// The most that a skill may hold to be loaded on a match that is less than confident.
const MAX_GUESSED_BYTES: u64 = 8000;
const MAX_HINTS: usize = 5;
/// Past this a message is mostly material, such as a pasted log.
const MAX_QUERY_BYTES: usize = 8000;

#[derive(Default)]
pub(crate) struct Matched<'a> {
    /// To be loaded without asking the model.
    pub confident: Option<&'a Skill>,
    pub hint: Option<Segment>,
}

impl Turn {
    /// What the model may use among the matches for `query`, best first.
    pub(crate) async fn matches<'a>(
        &'a self,
        catalog: &'a std::sync::Arc<Catalog>,
        query: &str,
        effort: Effort,
    ) -> impl Iterator<Item = (Entry<'a>, Strength)> + use<'a> {
        let query = &query[..query.floor_char_boundary(MAX_QUERY_BYTES)];
        let found = self.shared.host.find(catalog, query, effort).await;
        let agents = if self.offers_named("task") { self.subagents(catalog) } else { Vec::new() };
        let usable = move |found: Findable<'a>| match found {
            // By its name the model would get whichever wins here, and no other of that name.
            Findable::Skill(skill) => {
                let meant = self.skill(catalog, &skill.name)?;
                (meant.origin == skill.origin && self.may_load(meant))
                    .then_some(Entry::Skill(meant))
            }
            Findable::Agent(agent) => {
                agents.iter().find(|it| it.name == agent.name).map(|agent| Entry::Agent(agent))
            }
        };
        // Hints look no further than the strong ones.
        let wanted = found
            .into_iter()
            .filter(move |it| effort == Effort::Thorough || it.strength > Strength::Weak);
        wanted.filter_map(move |it| Some((usable(catalog.entry(it.entry)?)?, it.strength)))
    }

    /// `named` are the skills that the message brings anyway.
    pub(crate) async fn matched<'a>(
        &'a self,
        catalog: &'a std::sync::Arc<Catalog>,
        text: &str,
        named: &[&str],
    ) -> Matched<'a> {
        let needs_help = self.is_small() || self.model.is_embedded();
        let loads = catalog.settings.auto_load.unwrap_or(needs_help) && named.is_empty();
        // A small model without the `skill` tool could do nothing with a hint.
        let cannot_choose = self.is_small() && !self.offers_named("skill");
        let hints = catalog.settings.hints && self.offers_named("skill");
        if !(hints || (loads && self.loadable(catalog).next().is_some())) || text.trim().is_empty()
        {
            return Matched::default();
        }
        let mut matched = Matched::default();
        let mut entries = Vec::new();
        let found = self.matches(catalog, text, Effort::Instant).await.take(MAX_HINTS);
        for (rank, (entry, strength)) in found.enumerate() {
            match entry {
                _ if named.contains(&entry.name())
                    || self.journal.history().holds(entry.name()) => {}
                Entry::Skill(skill)
                    if loads
                        && rank == 0
                        && (strength == Strength::Confident
                            || (cannot_choose && self.is_short_skill(skill)))
                        && self.loads_unasked(skill) =>
                {
                    matched.confident = Some(skill)
                }
                entry => entries.push(entry),
            }
        }
        matched.hint = hints.then(|| self.hint(MATCHES, "this request", &entries)).flatten();
        matched
    }

    /// Whether it is no doc and takes at most about a quarter of the window, so that little is lost
    /// if it turns out not to fit the request.
    fn is_short_skill(&self, skill: &Skill) -> bool {
        let is_short = |body: String| body.len() as u64 <= self.model.window.min(MAX_GUESSED_BYTES);
        skill.kind != Kind::Doc && skill.body().is_ok_and(is_short)
    }

    /// Only knowledge: nothing that would start a subagent, stand for a request, or ask a person.
    fn loads_unasked(&self, skill: &Skill) -> bool {
        let policy = self.policy();
        let allowed = |action: &Action| policy.judge(action).verdict == Verdict::Allow;
        skill.fork != Some(true)
            && skill.kind != Kind::Command
            && self.actions_to_load(skill).iter().all(allowed)
    }

    /// Offers, once each, the skills and docs whose `paths` name these files.
    pub(crate) fn offers_for(&self, files: &[PathBuf]) -> Vec<Segment> {
        let catalog = self.catalog();
        let candidates = self.agent.own_skills.iter().chain(catalog.with_paths());
        let offer = |skill: &Skill| {
            let file = files.iter().find(|file| skill.covers(file))?;
            let name = format!("offer of {}", skill.name);
            let is_new = {
                let history = self.journal.history();
                !history.holds(&skill.name) && history.latest(SegmentKind::Message, &name).is_none()
            };
            (is_new && self.may_load(skill) && self.offers_named("skill"))
                .then(|| self.hint(&name, &self.places.show(file), &[Entry::Skill(skill)]))?
        };
        candidates.filter_map(offer).take(MAX_HINTS).collect()
    }

    /// An entry comes with its description, unless the model has that whole already.
    fn hint(&self, name: &str, subject: &str, entries: &[Entry]) -> Option<Segment> {
        let listed = self.listed();
        let history = self.journal.history();
        let said = history
            .items
            .iter()
            .filter(|item| item.kind == SegmentKind::Message)
            .map(|item| item.text());
        let known = listed.iter().map(|segment| &*segment.text).chain(said);
        let line = |entry: &Entry| {
            let whole = entry.whole();
            match (entry, known.clone().any(|text| text.contains(&whole))) {
                // The model chooses well enough among the agents that it can see.
                (Entry::Agent(_), true) => String::new(),
                (Entry::Agent(_), false) => format!("{whole} (an agent, for the task tool)"),
                (Entry::Skill(skill), true) => format!("\n- {}", skill.name),
                (Entry::Skill(_), false) => whole,
            }
        };
        let lines: String = entries.iter().map(line).collect();
        let text = format!(
            "If one of these applies to {subject}, load it with the skill tool first:{lines}\n"
        );
        (!lines.is_empty()).then(|| Segment::message(name, &text))
    }
}
