//! Which people and agents the `@` words of a text mean.

use gremio_catalog::markdown;

use crate::Person;
use crate::state::RoomState;

/// The people and the agents that a text names, each once, in the order of their first mention.
#[derive(Default)]
pub(crate) struct Named {
    pub people: Vec<String>,
    pub agents: Vec<String>,
}

impl Named {
    /// Those whom a text names among a room's people and agents.
    pub fn in_room(state: &RoomState, text: &str) -> Self {
        let mut named = Self::default();
        for (_, word) in markdown::mentions(text) {
            let person = person_meant(word);
            if state.people.contains_key(&person) {
                named.add_person(person);
            } else if let Some(agent) = state.agent_called(agent_meant(word)) {
                named.add_agent(agent.clone());
            }
        }
        named
    }

    pub fn add_person(&mut self, name: String) {
        if !self.people.contains(&name) {
            self.people.push(name);
        }
    }

    pub fn add_agent(&mut self, name: String) {
        if !self.agents.contains(&name) {
            self.agents.push(name);
        }
    }

    /// The people, and then the agents.
    pub fn all(&self) -> Vec<String> {
        [self.people.as_slice(), self.agents.as_slice()].concat()
    }
}

/// The name that a mention would be if it meant a person. It is empty for a word that cannot.
pub(crate) fn person_meant(word: &str) -> String {
    let name = name_in(word, "person");
    if name.contains(['/', '.', ':', '!', '#']) { String::new() } else { Person::name_from(name) }
}

/// The name that a mention would be if it meant an agent.
pub(super) fn agent_meant(word: &str) -> &str {
    name_in(word, "agent")
}

/// A mention without the `kind:` that may come before it.
pub(super) fn without_kind<'a>(word: &'a str, kind: &str) -> &'a str {
    word.strip_prefix(kind).and_then(|rest| rest.strip_prefix(':')).unwrap_or(word)
}

/// A mention without its `kind:`, and without the punctuation that may follow a name with no space.
fn name_in<'a>(word: &'a str, kind: &str) -> &'a str {
    without_kind(word, kind).split(['…', '—', '–', '\'']).next().unwrap_or_default()
}
