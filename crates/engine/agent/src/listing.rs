//! The catalog as the model sees it: names and descriptions, within a share of the window.

use std::collections::{BTreeMap, HashMap};

use gremio_catalog::contract::Output;
use gremio_catalog::{Agent, Settings, Skill, tokens};
use gremio_sys::text;

use crate::{Segment, SegmentKind};

const WINDOW_PERCENT: f64 = 2.0;
const ALWAYS_ALLOWED_TOKENS: u64 = 600;
/// A folder's descriptions are cut to the first of these lengths at which they all fit.
const LENGTHS: [usize; 6] = [1536, 500, 300, 200, 140, 90];
/// Kept for the line that stands for all that is not listed.
const REST_TOKENS: u64 = 90;
const MAX_TOPICS: usize = 24;

const SKILLS: &str =
    "Skills. Before you start a task that one covers, load it with the skill tool:";
const AGENTS: &str = "Agents for the task tool:";

#[derive(Clone, Copy)]
pub(crate) enum Entry<'a> {
    Skill(&'a Skill),
    Agent(&'a Agent),
}

/// In tokens.
pub(crate) fn budget(window: u64, settings: &Settings) -> u64 {
    match settings.catalog_percent.unwrap_or(WINDOW_PERCENT) {
        0.0 => 0,
        percent => ((window as f64 * percent / 100.0) as u64).max(ALWAYS_ALLOWED_TOKENS),
    }
}

/// Errs high, so that the budget holds under the estimate's error and under other tokenizers.
pub(crate) fn cost(text: &str) -> u64 {
    (tokens::estimate(text) * 11).div_ceil(10).max(text.len().div_ceil(4) as u64)
}

pub(crate) fn render(skills: &[&Skill], agents: &[&Agent], budget: u64) -> Vec<Segment> {
    let skills: Vec<Entry> = skills.iter().map(|skill| Entry::Skill(skill)).collect();
    let agents: Vec<Entry> = agents.iter().map(|agent| Entry::Agent(agent)).collect();
    // Agents may take a third, and whatever the skills do not need.
    let needed =
        lines(&skills, LENGTHS[0], budget).map_or(budget, |text| cost(&text) + cost(SKILLS));
    let agents = list(AGENTS, &agents, (budget / 3).max(budget.saturating_sub(needed)));
    let skills = list(SKILLS, &skills, budget.saturating_sub(cost(&agents)));
    let both =
        [("skills", skills), ("agents", agents)].into_iter().filter(|(_, text)| !text.is_empty());
    both.map(|(name, text)| Segment::new(SegmentKind::Catalog, name, text)).collect()
}

impl<'a> Entry<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Skill(skill) => &skill.name,
            Self::Agent(agent) => &agent.name,
        }
    }

    /// Entries of one rank are listed alike or not at all. The lowest goes first.
    fn rank(self) -> (bool, usize, bool) {
        match self {
            Self::Skill(skill) if skill.is_pinned => (false, 0, false),
            Self::Skill(skill) => {
                (true, skill.origin.layer, skill.kind == gremio_catalog::Kind::Doc)
            }
            // The built-in agents are few, and the ones that any task can use.
            Self::Agent(agent) => {
                (agent.origin.scope != gremio_catalog::Scope::Builtin, agent.origin.layer, false)
            }
        }
    }

    /// The line that lists it whole, with the line end before it.
    pub fn whole(self) -> String {
        self.line(LENGTHS[0])
    }

    fn line(self, length: usize) -> String {
        let (description, contract) = match self {
            Self::Skill(skill) if skill.name_only => Default::default(),
            Self::Skill(skill) => {
                let when = skill.when_to_use.as_deref().unwrap_or_default();
                (text::one_line(&format!("{} {when}", skill.description), length), String::new())
            }
            Self::Agent(agent) => (text::one_line(&agent.description, length), contract(agent)),
        };
        let colon = if description.is_empty() { "" } else { ": " };
        format!("\n- {}{colon}{description}{contract}", self.name())
    }
}

/// Never cut, as a caller cannot do without it.
fn contract(agent: &Agent) -> String {
    let inputs = agent.contract.inputs.iter();
    let inputs: Vec<_> =
        inputs.map(|it| format!("{}{}", it.name, if it.required { "" } else { "?" })).collect();
    let inputs =
        if inputs.is_empty() { String::new() } else { format!(" Inputs: {}.", inputs.join(", ")) };
    inputs
        + match agent.contract.output {
            Output::Text => "",
            Output::PassFail => " Answers PASS or FAIL.",
            Output::Json(_) => " Answers in JSON.",
        }
}

/// `None` if they pass the budget, which is known without going through ten thousand.
fn joined(pieces: impl Iterator<Item = String>, budget: u64) -> Option<String> {
    let mut text = String::new();
    for piece in pieces {
        text += &piece;
        if text.len() as u64 > 4 * budget {
            return None;
        }
    }
    (cost(&text) <= budget).then_some(text)
}

fn lines(entries: &[Entry], length: usize, budget: u64) -> Option<String> {
    let can_fit = entries.len() as u64 <= budget / 2;
    joined(entries.iter().map(|entry| entry.line(length)), budget * u64::from(can_fit))
}

fn list(title: &str, entries: &[Entry], budget: u64) -> String {
    let Some(mut left) = budget.checked_sub(cost(title)).filter(|_| !entries.is_empty()) else {
        return String::new();
    };
    if let Some(all) = lines(entries, LENGTHS[0], left) {
        return format!("{title}{all}");
    }
    let mut ranks = BTreeMap::<_, Vec<Entry>>::new();
    entries.iter().for_each(|entry| ranks.entry(entry.rank()).or_default().push(*entry));
    let mut text = title.to_string();
    let mut rest = Vec::new();
    left = left.saturating_sub(REST_TOKENS);
    // The first few by alphabet would be no better a choice than none, and cost every request.
    for entries in ranks.into_values() {
        let names = || {
            let name = |(at, entry): (usize, &Entry)| {
                format!("{}{}", if at == 0 { "\nAlso: " } else { ", " }, entry.name())
            };
            joined(entries.iter().enumerate().map(name), left)
        };
        match LENGTHS.into_iter().find_map(|length| lines(&entries, length, left)).or_else(names) {
            Some(listed) => {
                left -= cost(&listed);
                text += &listed;
            }
            None => rest.extend(entries),
        }
    }
    if !rest.is_empty() {
        text += &unlisted(&rest);
    }
    text
}

/// How many there are and the commonest words of their names, so that the model knows when to search.
fn unlisted(entries: &[Entry]) -> String {
    let mut counts = HashMap::<&str, usize>::new();
    for word in entries.iter().flat_map(|entry| entry.name().split(['-', '_', ':', '/', ' '])) {
        if (3..20).contains(&word.len()) && !word.starts_with(|c: char| c.is_ascii_digit()) {
            *counts.entry(word).or_default() += 1;
        }
    }
    let mut counts: Vec<_> = counts.into_iter().filter(|(_, count)| *count > 1).collect();
    counts.sort_by_key(|(word, count)| (std::cmp::Reverse(*count), *word));
    let line = |count: usize| {
        let topics: Vec<&str> = counts.iter().take(count).map(|(word, _)| *word).collect();
        let topics =
            if topics.is_empty() { String::new() } else { format!(" ({}…)", topics.join(", ")) };
        format!("\n{} more are not listed{topics}; skill_search finds them.", entries.len())
    };
    (0..=MAX_TOPICS).rev().map(line).find(|line| cost(line) <= REST_TOKENS).unwrap_or_default()
}
