//! Finds the agent that a thread runs with.

use gremio_catalog::{Agent, Catalog, Mode, near_misses};

/// The agent that works when nothing names another.
const BUILD: &str = "build";

/// Why an agent cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    /// Its file has a fault.
    #[error("the agent `{name}` did not load: {file}:{line}: {problem}")]
    Broken {
        /// The name that was asked for.
        name: String,
        /// The file, as a person is shown it.
        file: String,
        /// The line of the fault.
        line: usize,
        /// What is wrong there.
        problem: String,
    },
    /// No agent has that name, but one has a name like it.
    #[error("there is no agent `{name}`; did you mean `{near}`?")]
    Misspelt {
        /// The name that was asked for.
        name: String,
        /// The name that is nearest to it.
        near: String,
    },
    /// No agent has that name, or one like it.
    #[error("there is no agent `{0}`; `gremio list` shows those that there are")]
    Unknown(String),
}

/// The agent of this name. Another agent never stands in for one that is missing.
pub fn agent_named<'a>(catalog: &'a Catalog, name: &str) -> Result<&'a Agent, AgentError> {
    if let Some(agent) = catalog.agent(name) {
        return Ok(agent);
    }
    if let Some(problem) = catalog.failure_of(name) {
        return Err(AgentError::Broken {
            name: name.into(),
            file: catalog.places.show(&problem.path),
            line: problem.line,
            problem: problem.message.clone(),
        });
    }
    let names = catalog.agents.iter().map(|agent| agent.name.as_str());
    Err(match near_misses(names, name).first() {
        Some(near) => AgentError::Misspelt { name: name.into(), near: near.to_string() },
        None => AgentError::Unknown(name.into()),
    })
}

/// The agent that works when the person names none.
pub fn default_agent(catalog: &Catalog) -> Result<&Agent, AgentError> {
    if let Some(name) = &catalog.settings.default_agent {
        return agent_named(catalog, name);
    }
    // A project that switches `build` off means its own agent to work. One that broke it does not.
    if catalog.agent(BUILD).is_none() && catalog.failure_of(BUILD).is_none() {
        let best = primary_agents(catalog)
            .min_by_key(|agent| (agent.mode != Mode::Primary, agent.origin.layer));
        if let Some(agent) = best {
            return Ok(agent);
        }
    }
    agent_named(catalog, BUILD)
}

/// The agents that a person can talk to, by name.
pub(crate) fn primary_agents(catalog: &Catalog) -> impl Iterator<Item = &Agent> {
    catalog.agents.iter().filter(|agent| agent.mode != Mode::Subagent && !agent.hidden)
}

/// Whether this is the agent that the settings, or else gremio, would choose by name.
pub(crate) fn is_usual(catalog: &Catalog, agent: &Agent) -> bool {
    agent.name == catalog.settings.default_agent.as_deref().unwrap_or(BUILD)
}
