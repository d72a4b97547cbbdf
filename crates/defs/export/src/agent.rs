//! Agents. One that would lose a limit is left out, unless the person allows that.

use gremio_catalog::contract::Output;
use gremio_catalog::harness::FileFormat;
use gremio_catalog::portability::{Effect, Sort};
use gremio_catalog::trust::TrustItem;
use gremio_catalog::writing::markup::{self, Keys};
use gremio_catalog::writing::{Access, Item, ItemKind, State, portable_name};
use gremio_catalog::{Agent, Mode};
use serde_json::{Value, json};

use crate::job::{self, Job, name_copy};
use crate::{document, keys};

/// These keys are written from what the catalog made of them, and are not copied.
const UNDERSTOOD: &str = "name description mode model temperature steps maxSteps maxTurns tools \
    disallowedTools permission permissions readonly hidden user-invocable infer agents skills \
    disable-model-invocation disable disabled prompt system developer_instructions mainAgent \
    subagent isolation kind";

pub(crate) fn export(job: &Job, agent: &Agent) -> Item {
    let mut item = job.context.item(ItemKind::Agent, &agent.name, &agent.origin);
    let Some(format) = job.format(Sort::Agent) else {
        item.leave_out("a project can hold no agents there");
        return item;
    };
    let path = job.file(Sort::Agent, &portable_name(&agent.name));
    let found = job.assess_if_found(Sort::Agent, &agent.origin, &path);
    if job.is_own(&agent.origin) && (found.is_some() || job::is_in_settings(&agent.origin)) {
        item.state = State::InPlace;
        return item;
    }
    let access = Access::of(agent);
    let keys = frontmatter(job, agent, &access, format, &mut item);
    // A harness that looks in an agent's folder wants `agent.md` in that letter case.
    if let Some(found) = &found
        && !agent.origin.path.ends_with("AGENT.md")
    {
        let is_read_well = found.remarks.iter().all(|remark| remark.effect == Effect::Ignored)
            && item.wider.is_empty()
            && !access.needs_list();
        if is_read_well || job.context.root().join(&path) == agent.origin.path {
            item.losses.clear();
            job.leave_in_place(found, &mut item);
            if !is_read_well {
                item.lose("it is read as written, since its copy would take its place");
            }
            return item;
        }
    }
    document::write(&mut item, &path, format, &keys, &agent.prompt);
    job.refuse_if_wider(&mut item);
    if agent.prompt.trim().is_empty() {
        item.leave_out("it has no prompt of its own; write one to export it");
    }
    if found.is_some() && item.state == State::LeftOut {
        let harness = job.harness().title;
        item.note(format!("{harness} may still find the source, and runs it without those limits"));
    }
    item
}

/// The keys of the agent's copy. What they cannot say goes to `item`.
fn frontmatter(
    job: &Job,
    agent: &Agent,
    access: &Access,
    format: &FileFormat,
    item: &mut Item,
) -> Keys {
    let mut keys = common_keys(job, agent, format, item);
    keys.extend(job.writer().agent(&job.context, agent, access, item));
    let has_modes = ["mode", "mainAgent", "user-invocable"].iter().any(|key| format.knows(key));
    if !has_modes && agent.mode != Mode::Subagent {
        item.lose("it is a subagent there, not one to talk to");
    }
    let mut fields = job::frontmatter(&agent.origin);
    fields.0.retain(|key, value| !is_read_as_rule(key, value));
    let may_copy = |key: &str| job.writer().copies_agent_key(key);
    keys::copy_others(&fields, UNDERSTOOD, &may_copy, format, &mut keys, item);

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
    if keys.contains_key("permission") {
        for rules in &agent.rules {
            job.note_if_untrusted(TrustItem::to_allow(rules, &job.context.catalog.places), item);
        }
    }
    keys
}

/// The keys that mean the same wherever a harness has them.
fn common_keys(job: &Job, agent: &Agent, format: &FileFormat, item: &mut Item) -> Keys {
    let description = if agent.description.is_empty() { &agent.name } else { &agent.description };
    let mut keys = markup::keys(json!({"name": name_copy(item), "description": description}));
    let mut skills: Vec<String> = agent.skills.iter().map(|name| portable_name(name)).collect();
    skills.dedup();
    let model = agent.models.first().and_then(|model| keys::model(job, model, item));
    // Where there is a `user-invocable`, the writer hides the agent with that.
    let needs_hidden = agent.hidden && !format.knows("user-invocable");
    let wanted: [(&[&str], Option<Value>); 7] = [
        (&["model"], model.map(Value::from)),
        (&["temperature"], agent.temperature.map(Value::from)),
        (&["steps", "maxTurns", "max_turns"], agent.steps.map(Value::from)),
        (&["skills"], markup::unless_empty(&skills).map(Value::from)),
        (&["isolation"], agent.worktree.then(|| "worktree".into())),
        (&["hidden"], needs_hidden.then(|| true.into())),
        (&["disable-model-invocation"], (!agent.model_invocable).then(|| true.into())),
    ];
    for (spellings, value) in wanted {
        let Some(value) = value else { continue };
        if let Some(key) = spellings.iter().find(|key| format.knows(key)) {
            keys.insert(key.to_string(), value);
        } else if spellings == ["isolation"] {
            item.widen("it would work in your checkout, not in a worktree");
        } else {
            item.lose(format!("`{}` has no counterpart", spellings[0]));
        }
    }
    keys
}

/// Whether what a key takes away is among the agent's rules already. With any other value, these
/// are keys like the rest.
fn is_read_as_rule(key: &str, value: &Value) -> bool {
    (key == "permissionMode" && value == "plan") || (key == "sandbox_mode" && value == "read-only")
}
