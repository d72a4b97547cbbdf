//! What the model sees of an active definition, read from the request that would be sent.

use gremio_agent::{DryRun, EventKind, SegmentKind};
use gremio_catalog::permission::{Action, Policy, Verdict};
use gremio_catalog::{Agent, Catalog, Findable, Instruction, Kind, Mode, tokens};
use serde::Serialize;

pub struct View<'a> {
    pub catalog: &'a Catalog,
    pub agent: &'a Agent,
    pub turn: &'a DryRun,
    pub matches: Option<&'a gremio_host::Found>,
}

#[derive(Serialize)]
pub struct Visibility {
    /// Whether the model is told of it or can find it.
    pub visible: bool,
    pub how: String,
    /// The tokens that it takes in every request.
    pub tokens: u64,
}

#[derive(Serialize)]
pub struct Ranking {
    /// Its place among the matches, counted from 1. It is `None` when it does not match at all.
    pub rank: Option<usize>,
    pub strength: Option<String>,
    /// Whether a run with that message would point it out, or load it.
    pub hinted: bool,
    pub loaded: bool,
    /// The first of those that rank higher.
    pub ahead: Vec<String>,
}

pub fn instruction(file: &Instruction) -> Visibility {
    if file.globs.is_empty() {
        Visibility {
            visible: true,
            how: "its text is in every request".into(),
            tokens: tokens::estimate(&file.text),
        }
    } else {
        Visibility {
            visible: true,
            how: format!("its text is added when {} is touched", file.globs.join(" or ")),
            tokens: 0,
        }
    }
}

impl View<'_> {
    fn events(&self) -> impl Iterator<Item = &EventKind> {
        self.turn.events.iter().map(|event| &event.kind)
    }

    fn in_prompt(&self, kind: SegmentKind, name: &str) -> Option<&str> {
        let mut prompt = self.events().flat_map(|event| match event {
            EventKind::Configured { system, .. } => &system[..],
            _ => &[],
        });
        prompt
            .find(|segment| segment.kind == kind && segment.name == name)
            .map(|segment| segment.text.as_str())
    }

    pub fn visibility(&self, entry: Findable) -> Visibility {
        let name = entry.name();
        let viewer = &self.agent.name;
        let hidden = |how: String| Visibility { visible: false, how, tokens: 0 };
        let (key, list) =
            if let Findable::Agent(_) = entry { ("task", "agents") } else { ("skill", "skills") };
        let ruling = Policy::new(self.catalog, self.agent).judge(&Action::text(key, name));
        if let Some(text) = self.in_prompt(SegmentKind::Skill, name).filter(|_| key == "skill") {
            return Visibility {
                visible: true,
                how: format!("`{viewer}` is equipped with it"),
                tokens: tokens::estimate(text),
            };
        }
        let owner = |skill| {
            self.catalog.agents.iter().find(|agent| {
                agent.own_skills.iter().any(|own_skill| std::ptr::eq(own_skill, skill))
            })
        };
        match entry {
            _ if ruling.verdict == Verdict::Deny => {
                return hidden(format!("it is refused by {}", ruling.reason));
            }
            Findable::Agent(agent) if agent.mode == Mode::Primary => {
                return hidden(format!(
                    "it is a primary agent, for `--agent {name}` or Tab; no model can start it"
                ));
            }
            Findable::Agent(agent) if !agent.model_invocable => {
                return hidden(format!("only a person can start it, with @{name}"));
            }
            Findable::Skill(skill) if !skill.model_invocable => {
                let cause = if skill.kind == Kind::Command {
                    "it is a command"
                } else {
                    "it is marked as manual, in its files or in a setting"
                };
                return hidden(format!("{cause}: only a person can use it, with /{name}"));
            }
            Findable::Skill(skill) => match owner(skill).filter(|owner| owner.name != *viewer) {
                Some(owner) => return hidden(format!("it belongs to the agent `{}`", owner.name)),
                None if self.turn.model.size() < gremio_llm::ModelSize::Large
                    && self.turn.request.tools.iter().all(|tool| tool.name != "skill") =>
                {
                    return hidden(
                        "the model is too small to choose; the best match is loaded for it".into(),
                    );
                }
                None => {}
            },
            Findable::Agent(_) => {}
        }
        if !self.turn.request.tools.iter().any(|tool| tool.name == key) {
            return hidden(format!("`{viewer}` does not have the `{key}` tool"));
        }
        let listing = self.in_prompt(SegmentKind::Catalog, list).unwrap_or_default();
        let line = listing.lines().find(|line| {
            line.strip_prefix("- ").is_some_and(|item| item.split(": ").next() == Some(name))
        });
        let is_named = listing
            .lines()
            .filter_map(|line| line.strip_prefix("Also: "))
            .any(|all| all.split(", ").any(|listed| listed == name));
        let over = "the catalog is over its budget (pin it under `[skills]` to keep it whole)";
        let (how, text) = match (line, entry) {
            (Some(line), _)
                if line.contains('…') && !entry.description().concat().contains('…') =>
            {
                (format!("its description is cut short, as {over}"), line)
            }
            (Some(line), _) => ("it is in the catalog".into(), line),
            (None, _) if is_named => (format!("only its name is listed, as {over}"), name),
            (None, Findable::Skill(doc)) if !doc.is_listed => {
                ("a search or a strong match finds it; docs are not listed".into(), "")
            }
            (None, _) => (
                format!("a search or a strong match finds it, but it is not listed, as {over}"),
                "",
            ),
        };
        Visibility { visible: true, how, tokens: tokens::estimate(text) }
    }

    /// How an entry ranks for the request. `at` is its place among the catalog's findable entries.
    pub fn ranking(&self, at: usize, name: &str) -> Option<Ranking> {
        let matches = &self.matches?.matches;
        let place = matches.iter().position(|found| found.item == at);
        let ahead = matches.iter().take(place.unwrap_or(usize::MAX).min(3));
        let names = |line: &str| {
            line.strip_prefix("- ").is_some_and(|item| item.split(": ").next() == Some(name))
        };
        let is_hint = |event: &EventKind| match event {
            EventKind::Attached(hint) => {
                hint.kind == SegmentKind::Message && hint.text.lines().any(names)
            }
            _ => false,
        };
        let is_loading = |event: &EventKind| match event {
            EventKind::SkillLoaded { name: loaded, .. } => loaded.split('#').next() == Some(name),
            _ => false,
        };
        let ahead = ahead.filter_map(|found| self.catalog.entry(found.item));
        Some(Ranking {
            rank: place.map(|at| at + 1),
            strength: place.map(|at| format!("{:?}", matches[at].strength).to_lowercase()),
            hinted: self.events().any(is_hint),
            loaded: self.events().any(is_loading),
            ahead: ahead.map(|entry| entry.name().to_string()).collect(),
        })
    }
}
