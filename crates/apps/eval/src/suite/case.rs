//! Reads one case of a suite.

use std::path::Path;

use gremio_catalog::contract::PassFail;
use gremio_catalog::{Catalog, find};
use gremio_session::{agent_named, until};
use gremio_sys::text;
use serde_json::Value;

use super::input::{Input, InputFolders, relative_path};
use super::object::JsonObject;
use super::{
    Case, Check, Goal, InputFile, Kind, KnownFault, Loop, MODEL_WRITTEN, Subject, SuiteError, Task,
    Test, check,
};
use crate::names::digest;

const TASK_KEYS: [&str; 12] = [
    "prompt",
    "turns",
    "expected_output",
    "files",
    "remove",
    "setup",
    "assertions",
    "expectations",
    "checks",
    "check_files",
    "until",
    "max_rounds",
];
const DEFAULT_MAX_ROUNDS: u64 = 5;

/// What the cases of one file have in common.
pub(super) struct CaseReader<'a> {
    pub catalog: &'a Catalog,
    pub inputs: InputFolders<'a>,
    /// The keys around the list of cases, some of which are defaults for each.
    pub head: JsonObject,
}

impl CaseReader<'_> {
    /// `number` counts from 1, and is the id of a case that states none.
    pub fn case(
        &self,
        kind: Kind,
        object: &JsonObject,
        number: usize,
        subject: Option<&Subject>,
    ) -> Result<Case, SuiteError> {
        let mut case = match kind {
            Kind::Triggers => trigger(object)?,
            Kind::Tasks => self.task(object, subject)?,
            Kind::Reviews => self.review(object)?,
        };
        if kind != Kind::Triggers {
            case.setup = object.text(&["setup"])?.or(self.head.text(&["setup"])?);
            for written in object.texts("remove")? {
                case.remove.push(relative_path(&written)?);
            }
        }
        case.id = object.stated_id().unwrap_or(number.to_string());
        let says_model_written = |object: &JsonObject| {
            object.fields.text("origin").is_some_and(|origin| origin == MODEL_WRITTEN)
        };
        case.is_model_written = says_model_written(object) || says_model_written(&self.head);

        let mut parts: Vec<String> = case.files.iter().map(InputFile::digest).collect();
        if let Goal::Task(task) = &case.goal {
            parts.extend(task.check_files.iter().map(InputFile::digest));
        }
        parts.extend([object.to_json(), self.head.to_json()]);
        case.digest = digest(parts);
        Ok(case)
    }

    fn inputs(&self, object: &JsonObject, key: &str) -> Result<Vec<Input>, SuiteError> {
        object.list(key).iter().map(|value| self.inputs.read(value)).collect()
    }

    fn task(&self, object: &JsonObject, subject: Option<&Subject>) -> Result<Case, SuiteError> {
        object.refuse_misspelt_keys(&TASK_KEYS)?;
        let mut messages = Vec::from_iter(object.text(&["prompt"])?);
        messages.extend(object.texts("turns")?);
        // A subject that is not installed may be the very command that a message names.
        if subject.is_none_or(|subject| subject.is_active) {
            self.refuse_terminal_commands(&messages)?;
        }
        let first = messages.first_mut().ok_or(SuiteError::MissingText { key: "prompt" })?;
        let inputs = self.inputs(object, "files")?;
        mention_inputs(first, object.list("files"), &inputs);

        let mut checks = Vec::new();
        for key in ["checks", "assertions", "expectations"] {
            let may_be_prose = key != "checks";
            checks.extend(object.read_items(key, |value| {
                self.with_names_checked(Check::read(value, may_be_prose)?, subject)
            })?);
        }
        let expected = object.text(&["expected_output"])?.unwrap_or_default();
        let until = object.text(&["until"])?;
        if let Some(written) = &until {
            until::Check::new(written, self.catalog)
                .map_err(|cause| SuiteError::Reference(cause.into()))?;
        }
        if checks.is_empty() && !expected.is_empty() {
            checks.push(Check::prose(&expected));
        }
        if checks.is_empty() && until.is_none() {
            return Err(SuiteError::NothingChecked);
        }

        let agent = object.text(&["agent"])?;
        let max_rounds = object.whole_number(&["max_rounds"], 1)?.unwrap_or(DEFAULT_MAX_ROUNDS);
        if let Some(name) = &agent
            && subject.is_none_or(|subject| subject.name != *name)
        {
            agent_named(self.catalog, name)?;
        }
        let check_files = files_of(self.inputs(object, "check_files")?);
        let until = until.map(|check| Loop { check, max_rounds });
        let goal = Goal::Task(Task { expected, checks, check_files, until });
        Ok(Case { messages, files: files_of(inputs), agent, goal, ..Case::default() })
    }

    /// Only commands are composed here, since a later turn may name a file that an earlier one
    /// makes.
    fn refuse_terminal_commands(&self, messages: &[String]) -> Result<(), SuiteError> {
        for text in messages.iter().filter(|text| text.starts_with('/')) {
            let composed = gremio_session::verbs::compose(self.catalog, text)
                .map_err(|cause| SuiteError::Reference(cause.into()))?;
            if composed.control.is_some() {
                return Err(SuiteError::TerminalCommand { message: text.clone() });
            }
        }
        Ok(())
    }

    /// A slip in the name of a skill or an agent would make a check pass or fail for ever.
    fn with_names_checked(
        &self,
        mut check: Check,
        subject: Option<&Subject>,
    ) -> Result<Check, SuiteError> {
        match &mut check.test {
            Test::Agent { name, .. } => {
                agent_named(self.catalog, name)?;
            }
            Test::Skill { name, .. } if subject.is_none_or(|subject| subject.name != *name) => {
                let is_carried =
                    self.catalog.agents.iter().any(|agent| find(&agent.own_skills, name).is_some());
                if !is_carried {
                    *name = Subject::named(self.catalog, name)?.name;
                }
            }
            _ => {}
        }
        Ok(check)
    }

    fn review(&self, object: &JsonObject) -> Result<Case, SuiteError> {
        object.refuse_misspelt_keys(&["file", "files", "faults", "verdict", "prompt"])?;
        let mut inputs = self.inputs(object, "files")?;
        let mut reviewed = inputs.first().map(|input| input.path.clone());
        if let Some(from) = object.text(&["file"])? {
            let input = self.inputs.place(&from, object.text(&["as"])?.as_deref())?;
            reviewed = Some(input.path.clone());
            inputs.push(input);
        }
        let reviewed =
            reviewed.ok_or(SuiteError::Missing { key: "file", fix: "add the file to review" })?;
        let files = files_of(inputs);
        let faults = object.read_items("faults", |value| known_fault(value, &reviewed, &files))?;
        let implied_verdict = if faults.is_empty() { PassFail::Pass } else { PassFail::Fail };
        match object.text(&["verdict"])? {
            Some(stated) if check::verdict(&stated)? != implied_verdict => {
                return Err(SuiteError::VerdictDisagrees);
            }
            None if !object.has("faults") => {
                let fix = "list them, or write [] for a clean file";
                return Err(SuiteError::Missing { key: "faults", fix });
            }
            _ => {}
        }
        let template = object.text(&["prompt"])?.or(self.head.text(&["prompt"])?);
        let prompt = template
            .unwrap_or("Review {file}".into())
            .replace("{file}", &reviewed.to_string_lossy());
        Ok(Case { messages: vec![prompt], files, goal: Goal::Review(faults), ..Case::default() })
    }
}

fn trigger(object: &JsonObject) -> Result<Case, SuiteError> {
    object.refuse_misspelt_keys(&["query", "should_trigger"])?;
    let query = object.required_text(&["query", "prompt"])?;
    let should = object
        .flag("should_trigger")?
        .ok_or(SuiteError::Missing { key: "should_trigger", fix: "add true or false" })?;
    Ok(Case { messages: vec![query], goal: Goal::Trigger { should }, ..Case::default() })
}

fn files_of(inputs: Vec<Input>) -> Vec<InputFile> {
    inputs.into_iter().flat_map(|input| input.files).collect()
}

/// Adds to a prompt the inputs that were `written` as bare paths and that it does not name. The
/// author chose where the others go, and has said what the prompt needs to.
fn mention_inputs(prompt: &mut String, written: &[Value], inputs: &[Input]) {
    let mut unnamed = Vec::new();
    for (value, input) in written.iter().zip(inputs) {
        let path = input.path.to_string_lossy();
        if value.is_string() && !prompt.contains(&*path) {
            unnamed.push(path);
        }
    }
    if !unnamed.is_empty() {
        *prompt += &format!("\n\nInput files: {}", unnamed.join(", "));
    }
}

/// A fault is in the `reviewed` file, unless it names another.
fn known_fault(
    value: &Value,
    reviewed: &Path,
    files: &[InputFile],
) -> Result<KnownFault, SuiteError> {
    let object = JsonObject::of(value, r#"{"start": 10, "end": 12}"#)?;
    object.refuse_misspelt_keys(&["file", "start", "end", "line", "description"])?;
    let start = object
        .whole_number(&["start", "line"], 1)?
        .ok_or(SuiteError::Missing { key: "start", fix: "add its line" })?;
    let end = object.whole_number(&["end"], start)?.unwrap_or(start);
    let file = match object.text(&["file"])? {
        Some(written) => relative_path(&written)?,
        None => reviewed.into(),
    };
    let input = files.iter().find(|input| input.path == file);
    let Some(content) = input.and_then(|input| input.bytes().ok()) else {
        return Err(SuiteError::FaultInUnknownFile { file });
    };
    let lines = text::decode(&content).unwrap_or_default().lines().count() as u64;
    if end > lines {
        return Err(SuiteError::FaultPastEnd { file, lines, end });
    }
    let description = object.text(&["description"])?.unwrap_or_default();
    Ok(KnownFault { file, start, end, description })
}
