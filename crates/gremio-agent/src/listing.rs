//! The catalog as the model sees it: names and descriptions, within a share of the window.

use gremio_catalog::contract::Output;
use gremio_catalog::{Agent, Skill, text};

use crate::{Segment, SegmentKind};

const WINDOW_SHARE: f64 = 0.02;
const ALWAYS_ALLOWED_TOKENS: f64 = 600.0;
/// Low enough for Spanish and for names full of hyphens and digits.
const BYTES_PER_TOKEN: f64 = 3.5;
/// Descriptions are cut to the first of these lengths at which all entries fit.
const LENGTHS: [usize; 6] = [1536, 500, 300, 200, 140, 90];

const SKILLS: &str =
    "Skills. Before you start a task that one covers, load it with the skill tool:";
const AGENTS: &str = "Agents for the task tool:";

struct Entry<'a> {
    name: &'a str,
    description: &'a str,
    /// Never cut: an agent's contract. A skill's "when to use" is cut with its description.
    details: String,
    when: &'a str,
    layer: usize,
}

pub(crate) fn render(skills: &[&Skill], agents: &[&Agent], window: u64) -> Vec<Segment> {
    let budget =
        ((window as f64 * WINDOW_SHARE).max(ALWAYS_ALLOWED_TOKENS) * BYTES_PER_TOKEN) as usize;
    let skills: Vec<Entry> = skills.iter().map(|skill| skill_entry(skill)).collect();
    let agents: Vec<Entry> = agents.iter().map(|agent| agent_entry(agent)).collect();
    // Agents may take a third, and whatever the skills do not need.
    let agents = list(
        AGENTS,
        agents,
        (budget / 3).max(budget.saturating_sub(size(&skills, LENGTHS[0]) + SKILLS.len())),
        "; `task` takes them by name",
    );
    let skills =
        list(SKILLS, skills, budget.saturating_sub(agents.len()), "; skill_search finds them");
    let both =
        [("skills", skills), ("agents", agents)].into_iter().filter(|(_, text)| !text.is_empty());
    both.map(|(name, text)| Segment::new(SegmentKind::Catalog, name, text)).collect()
}

fn skill_entry(skill: &Skill) -> Entry<'_> {
    let (description, when) = match skill.name_only {
        true => ("", ""),
        false => (skill.description.as_str(), skill.when_to_use.as_deref().unwrap_or_default()),
    };
    Entry {
        name: &skill.name,
        description,
        when,
        details: String::new(),
        layer: skill.origin.layer,
    }
}

fn agent_entry(agent: &Agent) -> Entry<'_> {
    let mut details = String::new();
    if !agent.contract.inputs.is_empty() {
        let input = |input: &gremio_catalog::contract::Input| {
            format!("{}{}", input.name, if input.required { "" } else { "?" })
        };
        details += &format!(
            " Inputs: {}.",
            agent.contract.inputs.iter().map(input).collect::<Vec<_>>().join(", ")
        );
    }
    details += match agent.contract.output {
        Output::Text => "",
        Output::PassFail => " Answers PASS or FAIL.",
        Output::Json(_) => " Answers in JSON.",
    };
    Entry {
        name: &agent.name,
        description: &agent.description,
        when: "",
        details,
        layer: agent.origin.layer,
    }
}

/// The line that lists a skill whole.
pub(crate) fn skill_line(skill: &Skill) -> String {
    skill_entry(skill).line(LENGTHS[0])
}

impl Entry<'_> {
    fn line(&self, length: usize) -> String {
        let description = text::one_line(&format!("{} {}", self.description, self.when), length);
        format!(
            "\n- {}{}{description}{}",
            self.name,
            if description.is_empty() { "" } else { ": " },
            self.details
        )
    }

    /// An upper bound on the bytes of [`Self::line`].
    fn size(&self, length: usize) -> usize {
        let whole = self.description.len() + self.when.len() + 1;
        let widest = if self.description.is_ascii() && self.when.is_ascii() {
            length + 2
        } else {
            self.line(length).len()
        };
        self.name.len() + self.details.len() + whole.min(widest) + 5
    }
}

fn size(entries: &[Entry], length: usize) -> usize {
    entries.iter().map(|entry| entry.size(length)).sum()
}

fn list(title: &str, mut entries: Vec<Entry>, budget: usize, how_to_find: &str) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let mut text = title.to_string();
    let fits = |length: &usize| {
        let mut sizes = entries.iter().map(|entry| entry.size(*length));
        sizes
            .try_fold(text.len(), |total, size| Some(total + size).filter(|it| *it <= budget))
            .is_some()
    };
    if let Some(length) = LENGTHS.into_iter().find(fits) {
        text.extend(entries.iter().map(|entry| entry.line(length)));
        return text;
    }
    // The most specific keep a description, the next a name, and the rest a number.
    entries.sort_by_key(|entry| entry.layer);
    let (mut rest, budget) = (entries.iter().peekable(), budget.saturating_sub(80));
    while let Some(entry) = rest.next_if(|entry| text.len() + entry.size(LENGTHS[3]) <= budget / 2)
    {
        text += &entry.line(LENGTHS[3]);
    }
    let mut separator = "\nAlso: ";
    while let Some(entry) =
        rest.next_if(|entry| text.len() + entry.name.len() + separator.len() <= budget)
    {
        text.extend([std::mem::replace(&mut separator, ", "), entry.name]);
    }
    match rest.count() {
        0 => text,
        more => format!("{text}\n{more} more are not listed{how_to_find}."),
    }
}
