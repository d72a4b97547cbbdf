//! Agents. One that would lose a limit is left out, unless the person allows that.

use gremio_catalog::contract::Output;
use gremio_catalog::portability::{Effect, Sort};
use gremio_catalog::trust::TrustItem;
use gremio_catalog::{Agent, Dialect, Mode};
use serde_json::{Value, json};

use crate::access::Access;
use crate::item::{Item, State};
use crate::job::{self, Job, rename, slug};
use crate::keys;
use crate::markup::{self, Keys};

/// These are written from what the catalog made of them, not copied.
const UNDERSTOOD: &str = "name description mode model temperature steps maxSteps maxTurns tools \
    disallowedTools permission permissions readonly hidden user-invocable infer agents skills \
    disable-model-invocation disable disabled prompt system developer_instructions mainAgent \
    subagent isolation kind";

pub(crate) fn export(job: &Job, agent: &Agent) -> Item {
    let mut item = job.item("agent", &agent.name, &agent.origin);
    let path = job.file(Sort::Agent, &slug(&agent.name));
    let found = job.found(Sort::Agent, &agent.origin, &path);
    if agent.origin.dialect == job.to && (found.is_some() || job::is_in_settings(&agent.origin)) {
        item.state = State::InPlace;
        return item;
    }
    let keys = keys(job, agent, &mut item);
    let is_found = found.is_some();
    // Antigravity looks for `agent.md` in that letter case.
    if let Some(found) = found.filter(|_| !agent.origin.path.ends_with("AGENT.md")) {
        let is_read_well = found.remarks.iter().all(|remark| remark.effect == Effect::Ignored)
            && item.wider.is_empty()
            && !Access::of(agent).needs_list();
        if is_read_well || job.root().join(&path) == agent.origin.path {
            item.losses.clear();
            job.leave_in_place(&found, &mut item);
            if !is_read_well {
                item.lose("it is read as written, since its copy would take its place");
            }
            return item;
        }
    }
    let text =
        markup::definition((&path, &item.source), &keys, "developer_instructions", &agent.prompt);
    item.write(path, text);
    job.refuse_if_wider(&mut item);
    if agent.prompt.trim().is_empty() {
        item.leave_out("it has no prompt of its own; write one to export it");
    }
    if is_found && item.state == State::LeftOut {
        item.note(format!(
            "{} may still find the source, and runs it without those limits",
            job.to.title()
        ));
    }
    item
}

fn keys(job: &Job, agent: &Agent, item: &mut Item) -> Keys {
    let Some(reading) = job.reading(Sort::Agent) else { return Keys::new() };
    let description = if agent.description.is_empty() { &agent.name } else { &agent.description };
    let mut keys = markup::keys(json!({"name": rename(item), "description": description}));
    let mut skills: Vec<String> = agent.skills.iter().map(|name| slug(name)).collect();
    skills.dedup();
    let model = agent.models.first().and_then(|model| keys::model(job, model, item));
    let shared: [(&[&str], Option<Value>); 7] = [
        (&["model"], model.map(Value::from)),
        (&["temperature"], agent.temperature.map(Value::from)),
        (&["steps", "maxTurns", "max_turns"], agent.steps.map(Value::from)),
        (&["skills"], (!skills.is_empty()).then(|| skills.into())),
        (&["isolation"], agent.worktree.then(|| "worktree".into())),
        (&["hidden"], (agent.hidden && !reading.knows("user-invocable")).then(|| true.into())),
        (&["disable-model-invocation"], (!agent.model_invocable).then(|| true.into())),
    ];
    for (spellings, value) in shared {
        let Some(value) = value else { continue };
        match spellings.iter().find(|key| reading.knows(key)) {
            Some(key) => drop(keys.insert(key.to_string(), value)),
            None if spellings == ["isolation"] => {
                item.widen("it would work in your checkout, not in a worktree")
            }
            None => item.lose(format!("`{}` has no counterpart", spellings[0])),
        }
    }
    let access = Access::of(agent);
    keys.extend(job.writer().agent(job, agent, &access, item));
    let has_modes = ["mode", "mainAgent", "user-invocable"].iter().any(|key| reading.knows(key));
    if !has_modes && agent.mode != Mode::Subagent {
        item.lose("it is a subagent there, not one to talk to");
    }

    let mut fields = job.fields(&agent.origin);
    // What these take away is among its rules. Any other value is a key like the rest.
    fields.0.retain(|key, value| {
        !matches!(
            (key.as_str(), value.as_str()),
            ("permissionMode", Some("plan")) | ("sandbox_mode", Some("read-only"))
        )
    });
    // Other harnesses give these names to other things, or other values.
    let is_same = |key: &str| job.to == Dialect::Claude && key != "color" && key != "mcpServers";
    keys::carry(&fields, UNDERSTOOD, &is_same, reading, &mut keys, item);
    if !agent.hooks.is_empty() && !keys.contains_key("hooks") {
        item.widen("its hooks would not guard it");
    }
    if !agent.own_skills.is_empty() {
        item.lose("the skills in its own folder are not exported");
    }
    if agent.contract.output != Output::Text {
        item.note("nothing there checks its answer against its contract");
    }
    if access.is_closed("edit") && !access.is_closed("bash") && !keys.contains_key("readonly") {
        item.note("it has no tool to edit with, but its shell may still write files there");
    }
    for rules in agent.rules.iter().filter(|_| keys.contains_key("permission")) {
        job.note_untrusted(TrustItem::to_allow(rules, &job.catalog.places), item);
    }
    keys
}
