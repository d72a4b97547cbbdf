//! The catalog as the model sees it: names and descriptions, within a share of the window.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use gremio_catalog::contract::Output;
use gremio_catalog::{Agent, Kind, Scope, Settings, Skill, tokens};
use gremio_sys::text;

use crate::{Segment, SegmentKind};

const WINDOW_PERCENT: f64 = 2.0;
const ALWAYS_ALLOWED_TOKENS: u64 = 600;
/// A folder's descriptions are cut to the first of these lengths at which they all fit.
const LENGTHS: [usize; 6] = [1536, 500, 300, 200, 140, 90];
const WHOLE_LENGTH: usize = LENGTHS[0];
/// So many tokens are kept for the line that stands for all that is not listed.
const REST_TOKENS: u64 = 90;
const MAX_TOPICS: usize = 24;

const SKILLS: &str =
    "Skills. Before you start a task that one covers, load it with the skill tool:";
const AGENTS: &str = "Agents for the task tool:";

/// How many tokens the listing may take.
pub(crate) fn budget(window: u64, settings: &Settings) -> u64 {
    let percent = settings.catalog_percent.unwrap_or(WINDOW_PERCENT);
    if percent == 0.0 {
        return 0;
    }
    ((window as f64 * percent / 100.0) as u64).max(ALWAYS_ALLOWED_TOKENS)
}

/// The tokens of a text. It errs high, so that the budget holds under the estimate's error and
/// under other tokenizers.
pub(crate) fn cost(text: &str) -> u64 {
    (tokens::estimate(text) * 11).div_ceil(10).max(text.len().div_ceil(4) as u64)
}

/// The part of the system prompt that lists skills and agents.
pub(crate) struct Listing {
    pub segments: Vec<Segment>,
    /// Whether it tells the model to search for what did not fit.
    pub refers_to_search: bool,
}

impl Listing {
    pub fn new(skills: &[&Skill], agents: &[&Agent], budget: u64) -> Self {
        let skills: Vec<_> = skills.iter().map(|skill| CatalogItem::Skill(skill)).collect();
        let agents: Vec<_> = agents.iter().map(|agent| CatalogItem::Agent(agent)).collect();
        // Agents may take a third, and whatever the skills do not need.
        let skills_need = match lines(&skills, WHOLE_LENGTH, budget) {
            Some(text) => cost(&text) + cost(SKILLS),
            None => budget,
        };
        let agents = list(AGENTS, &agents, (budget / 3).max(budget.saturating_sub(skills_need)));
        let skills = list(SKILLS, &skills, budget.saturating_sub(cost(&agents.text)));
        let refers_to_search = skills.refers_to_search || agents.refers_to_search;
        let mut segments = vec![
            Segment::new(SegmentKind::Catalog, "skills", skills.text),
            Segment::new(SegmentKind::Catalog, "agents", agents.text),
        ];
        segments.retain(|segment| !segment.text.is_empty());
        Self { segments, refers_to_search }
    }
}

/// Something that the catalog lists. A command or a doc counts as a skill.
#[derive(Clone, Copy)]
pub(crate) enum CatalogItem<'a> {
    Skill(&'a Skill),
    Agent(&'a Agent),
}

/// The items of one rank are all listed in the same way. The lowest rank gets room first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_ordinary: bool,
    layer: usize,
    is_doc: bool,
}

impl<'a> CatalogItem<'a> {
    pub fn name(self) -> &'a str {
        match self {
            Self::Skill(skill) => &skill.name,
            Self::Agent(agent) => &agent.name,
        }
    }

    /// The line that lists it with its whole description, with the line end before it.
    pub fn whole_line(self) -> String {
        self.line(WHOLE_LENGTH)
    }

    /// The whole line, for a list in which the model would otherwise take an agent for a skill.
    pub fn line_among_skills(self) -> String {
        match self {
            Self::Skill(_) => self.whole_line(),
            Self::Agent(_) => self.whole_line() + " (an agent, for the task tool)",
        }
    }

    fn rank(self) -> Rank {
        match self {
            Self::Skill(skill) if skill.is_pinned => {
                Rank { is_ordinary: false, layer: 0, is_doc: false }
            }
            Self::Skill(skill) => {
                let is_doc = skill.kind == Kind::Doc;
                Rank { is_ordinary: true, layer: skill.origin.layer, is_doc }
            }
            // The built-in agents are few, and the ones that any task can use.
            Self::Agent(agent) => {
                let is_ordinary = agent.origin.scope != Scope::Builtin;
                Rank { is_ordinary, layer: agent.origin.layer, is_doc: false }
            }
        }
    }

    fn line(self, length: usize) -> String {
        let description = match self {
            Self::Skill(skill) if skill.name_only => String::new(),
            Self::Skill(skill) => {
                let when = skill.when_to_use.as_deref().unwrap_or_default();
                text::one_line(&format!("{} {when}", skill.description), length)
            }
            Self::Agent(agent) => text::one_line(&agent.description, length),
        };
        let colon = if description.is_empty() { "" } else { ": " };
        let mut line = format!("\n- {}{colon}{description}", self.name());
        if let Self::Agent(agent) = self {
            line += &contract(agent);
        }
        line
    }
}

/// An agent's inputs and its kind of answer. This is never cut, as a caller cannot do without it.
fn contract(agent: &Agent) -> String {
    let mut inputs = Vec::new();
    for input in &agent.contract.inputs {
        let mark = if input.required { "" } else { "?" };
        inputs.push(format!("{}{mark}", input.name));
    }
    let mut text = String::new();
    if !inputs.is_empty() {
        text += &format!(" Inputs: {}.", inputs.join(", "));
    }
    text += match agent.contract.output {
        Output::Text => "",
        Output::PassFail => " Answers PASS or FAIL.",
        Output::Json(_) => " Answers in JSON.",
    };
    text
}

/// Joins the pieces, or gives `None` if they pass the budget. It stops as soon as that is sure,
/// since there may be ten thousand.
fn join_within(pieces: impl Iterator<Item = String>, budget: u64) -> Option<String> {
    let mut text = String::new();
    for piece in pieces {
        text += &piece;
        if text.len() as u64 > 4 * budget {
            return None;
        }
    }
    (cost(&text) <= budget).then_some(text)
}

/// A line for each item, with descriptions of at most `length` characters, if they all fit.
fn lines(items: &[CatalogItem], length: usize, budget: u64) -> Option<String> {
    // No line takes less than two tokens.
    if items.len() as u64 > budget / 2 {
        return None;
    }
    join_within(items.iter().map(|item| item.line(length)), budget)
}

/// One line with only the items' names, if it fits.
fn names(items: &[CatalogItem], budget: u64) -> Option<String> {
    let pieces = items.iter().enumerate().map(|(index, item)| {
        let before = if index == 0 { "\nAlso: " } else { ", " };
        format!("{before}{}", item.name())
    });
    join_within(pieces, budget)
}

#[derive(Default)]
struct List {
    text: String,
    refers_to_search: bool,
}

/// If a rank's items do not fit, their descriptions are shortened. If they still do not, only their
/// names are listed, and failing that they are only counted.
fn list(title: &str, items: &[CatalogItem], budget: u64) -> List {
    if items.is_empty() || budget < cost(title) {
        return List::default();
    }
    let budget = budget - cost(title);
    if let Some(all) = lines(items, WHOLE_LENGTH, budget) {
        return List { text: format!("{title}{all}"), refers_to_search: false };
    }
    let mut ranks: BTreeMap<Rank, Vec<CatalogItem>> = BTreeMap::new();
    for item in items {
        ranks.entry(item.rank()).or_default().push(*item);
    }
    let mut text = title.to_string();
    let mut left = budget.saturating_sub(REST_TOKENS);
    let mut unlisted = Vec::new();
    // The first few by alphabet would be no better a choice than none, and cost every request.
    for items in ranks.into_values() {
        let described = LENGTHS.into_iter().find_map(|length| lines(&items, length, left));
        match described.or_else(|| names(&items, left)) {
            Some(listed) => {
                left -= cost(&listed);
                text += &listed;
            }
            None => unlisted.extend(items),
        }
    }
    if !unlisted.is_empty() {
        text += &rest_line(&unlisted);
    }
    List { text, refers_to_search: !unlisted.is_empty() }
}

/// Says how many items are not listed, with the commonest words of their names, so that the model
/// knows when to search.
fn rest_line(items: &[CatalogItem]) -> String {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for word in items.iter().flat_map(|item| item.name().split(['-', '_', ':', '/', ' '])) {
        if (3..20).contains(&word.len()) && !word.starts_with(|c: char| c.is_ascii_digit()) {
            *counts.entry(word).or_default() += 1;
        }
    }
    let mut counts: Vec<_> = counts.into_iter().filter(|(_, count)| *count > 1).collect();
    counts.sort_by_key(|(word, count)| (Reverse(*count), *word));
    let with_topics = |count: usize| {
        let topics: Vec<&str> = counts.iter().take(count).map(|(word, _)| *word).collect();
        let topics =
            if topics.is_empty() { String::new() } else { format!(" ({}…)", topics.join(", ")) };
        format!("\n{} more are not listed{topics}; skill_search finds them.", items.len())
    };
    let mut longest_first = (0..=MAX_TOPICS).rev().map(with_topics);
    longest_first.find(|line| cost(line) <= REST_TOKENS).unwrap_or_default()
}
