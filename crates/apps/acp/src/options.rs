//! The agent and the model, as an editor's selectors.

use agent_client_protocol::v1::schema::{
    SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOption, SessionMode,
    SessionModeState,
};
use gremio_catalog::Agent;
use gremio_session::{Choice, Session};
use gremio_sys::text;

pub const MODE: &str = "mode";
pub const MODEL: &str = "model";

fn about(text: &str) -> Option<String> {
    Some(text::one_line(text, 200)).filter(|line| !line.is_empty())
}

pub fn modes(session: &Session) -> SessionModeState {
    let mut agents = session.primary_agents();
    let current = session.agent();
    // `/agent` and `--agent` can choose a subagent.
    if !agents.iter().any(|agent| agent.name == current.name) {
        agents.push(current);
    }
    let mode = |agent: &Agent| {
        SessionMode::new(agent.name.clone(), &agent.name).description(about(&agent.description))
    };
    SessionModeState::new(current.name.clone(), agents.into_iter().map(mode).collect())
}

/// The editor's selectors. The agent is among them, since an editor that reads these ignores the
/// modes.
pub fn all(session: &Session) -> Vec<SessionConfigOption> {
    let modes = modes(session);
    let agent = |mode: SessionMode| {
        SessionConfigSelectOption::new(mode.id.0, mode.name).description(mode.description)
    };
    let model = |choice: Choice| {
        SessionConfigSelectOption::new(choice.label.clone(), choice.label)
            .description(about(&choice.about))
    };
    let agents: Vec<_> = modes.available_modes.into_iter().map(agent).collect();
    let models: Vec<_> = session.model_choices().into_iter().map(model).collect();
    vec![
        SessionConfigOption::select(MODE, "Agent", modes.current_mode_id.0, agents)
            .category(SessionConfigOptionCategory::Mode),
        SessionConfigOption::select(MODEL, "Model", session.model().id, models)
            .category(SessionConfigOptionCategory::Model),
    ]
}
