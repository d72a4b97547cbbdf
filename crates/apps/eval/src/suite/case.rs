//! Reads one entry of a suite.

use std::path::{Path, PathBuf};

use gremio_catalog::contract::PassFail;
use gremio_catalog::find;
use gremio_session::{agent_named, until};
use gremio_sys::text;
use serde_json::Value;

use super::entry::{Entry, Read};
use super::input::inside;
use super::read::{Reader, stated_id};
use super::{Case, Check, Fault, File, Goal, Kind, MODEL_WRITTEN, Subject, Task, Test, check};

const TASK: [&str; 12] = [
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

impl Reader<'_> {
    pub fn agent(&self, name: &str) -> Read<()> {
        agent_named(self.catalog, name).map(drop).map_err(|error| error.to_string())
    }

    pub fn case(
        &self,
        kind: Kind,
        entry: &Entry,
        number: usize,
        subject: Option<&Subject>,
    ) -> Read<Case> {
        let mut case = match kind {
            Kind::Triggers => {
                entry.refuse_slips(&["query", "should_trigger"])?;
                let query = entry.needed(&["query", "prompt"])?;
                let should = entry.flag("should_trigger")?;
                let should = should.ok_or("`should_trigger` is missing; add true or false")?;
                Case { messages: vec![query], goal: Goal::Trigger { should }, ..Case::default() }
            }
            Kind::Tasks => self.task(entry, subject)?,
            Kind::Reviews => self.review(entry)?,
        };
        if kind != Kind::Triggers {
            case.setup = entry.text(&["setup"])?.or(self.head.text(&["setup"])?);
            case.remove =
                entry.texts("remove")?.iter().map(|it| inside(it)).collect::<Read<_>>()?;
        }
        case.id = stated_id(&entry.0).unwrap_or(number.to_string());
        case.is_model_written = [entry, &self.head]
            .iter()
            .any(|it| it.0.text("origin").is_some_and(|it| it == MODEL_WRITTEN));
        let hidden = if let Goal::Task(task) = &case.goal { &task.check_files[..] } else { &[] };
        let written = [&entry.0, &self.head.0].map(|it| Value::Object(it.0.clone()).to_string());
        case.digest =
            crate::digest(case.files.iter().chain(hidden).map(File::digest).chain(written));
        Ok(case)
    }

    fn files(&self, entry: &Entry, key: &str) -> Read<(Vec<PathBuf>, Vec<File>)> {
        let read = entry.list(key).iter().map(|value| self.sources.read(value));
        let (paths, files): (Vec<_>, Vec<_>) = read.collect::<Read<Vec<_>>>()?.into_iter().unzip();
        Ok((paths, files.concat()))
    }

    fn task(&self, entry: &Entry, subject: Option<&Subject>) -> Read<Case> {
        entry.refuse_slips(&TASK)?;
        let mut messages: Vec<String> =
            entry.text(&["prompt"])?.into_iter().chain(entry.texts("turns")?).collect();
        for text in messages.iter().filter(|_| subject.is_none_or(|subject| subject.is_active)) {
            // A later turn may name a file that an earlier one makes.
            if text.starts_with('/')
                && gremio_session::verbs::compose(self.catalog, text)
                    .map_err(|error| error.to_string())?
                    .control
                    .is_some()
            {
                return Err(format!(
                    "`{}` is for the terminal interface; remove it",
                    text::one_line(text, 40)
                ));
            }
        }
        let first = messages.first_mut().ok_or("`prompt` is missing or empty; add it")?;
        let (paths, files) = self.files(entry, "files")?;
        // The author chose where the others go, and the prompt says what it needs to.
        let is_named = |(value, path): &(&Value, &PathBuf)| {
            !value.is_string() || first.contains(&*path.to_string_lossy())
        };
        let unnamed = entry.list("files").iter().zip(&paths).filter(|it| !is_named(it));
        let unnamed: Vec<_> = unnamed.map(|(_, path)| path.to_string_lossy()).collect();
        if !unnamed.is_empty() {
            *first = format!("{first}\n\nInput files: {}", unnamed.join(", "));
        }

        let mut checks = Vec::new();
        for key in ["checks", "assertions", "expectations"] {
            for (number, value) in (1..).zip(entry.list(key)) {
                let check =
                    Check::read(value, key != "checks").and_then(|it| self.vetted(it, subject));
                checks.push(check.map_err(|fault| format!("item {number} of `{key}`: {fault}"))?);
            }
        }
        let expected = entry.text(&["expected_output"])?.unwrap_or_default();
        let until = entry.text(&["until"])?;
        until
            .iter()
            .try_for_each(|it| until::Check::new(it, self.catalog).map(drop))
            .map_err(|error| error.to_string())?;
        if checks.is_empty() && !expected.is_empty() {
            checks.push(Check::prose(&expected));
        }
        if checks.is_empty() && until.is_none() {
            return Err(
                "nothing could fail it; add `checks`, `assertions` or `expected_output`".into()
            );
        }
        let agent = entry.text(&["agent"])?;
        let rounds = entry.whole(&["max_rounds"], 1)?.unwrap_or(5);
        agent
            .iter()
            .filter(|name| subject.is_none_or(|subject| subject.name != **name))
            .try_for_each(|it| self.agent(it))?;
        let check_files = self.files(entry, "check_files")?.1;
        let until = until.map(|it| (it, rounds));
        let goal = Goal::Task(Task { expected, checks, check_files, until });
        Ok(Case { messages, files, agent, goal, ..Case::default() })
    }

    /// A slip in a name would make a check pass or fail for ever.
    fn vetted(&self, mut check: Check, subject: Option<&Subject>) -> Read<Check> {
        match &mut check.test {
            Test::Agent { name, .. } => self.agent(name)?,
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

    fn review(&self, entry: &Entry) -> Read<Case> {
        entry.refuse_slips(&["file", "files", "faults", "verdict", "prompt"])?;
        let (mut paths, mut files) = self.files(entry, "files")?;
        if let Some(from) = entry.text(&["file"])? {
            let (path, more) = self.sources.place(&from, entry.text(&["as"])?.as_deref())?;
            paths.insert(0, path);
            files.extend(more);
        }
        let first = paths.first().ok_or("`file` is missing; add the file to review")?;
        let fault = |(number, value)| {
            fault(value, first, &files)
                .map_err(|error| format!("item {number} of `faults`: {error}"))
        };
        let faults = (1..).zip(entry.list("faults")).map(fault).collect::<Read<Vec<_>>>()?;
        let stated = entry.text(&["verdict"])?.as_deref().map(check::verdict).transpose()?;
        match (stated, faults.is_empty()) {
            (None, true) if !entry.has("faults") => {
                return Err("`faults` is missing; list them, or write [] for a clean file".into());
            }
            (Some(PassFail::Fail), true) | (Some(PassFail::Pass), false) => {
                return Err(
                    "`verdict` and `faults` disagree; FAIL needs a fault, and PASS none".into()
                );
            }
            _ => {}
        }
        let prompt = entry.text(&["prompt"])?.or(self.head.text(&["prompt"])?);
        let prompt =
            prompt.unwrap_or("Review {file}".into()).replace("{file}", &first.to_string_lossy());
        Ok(Case { messages: vec![prompt], files, goal: Goal::Review(faults), ..Case::default() })
    }
}

fn fault(value: &Value, first: &Path, files: &[File]) -> Read<Fault> {
    let entry = Entry::of(value, r#"{"start": 10, "end": 12}"#)?;
    entry.refuse_slips(&["file", "start", "end", "line", "description"])?;
    let start = entry.whole(&["start", "line"], 1)?.ok_or("`start` is missing; add its line")?;
    let end = entry.whole(&["end"], start)?.unwrap_or(start);
    let file = entry.text(&["file"])?.map_or(Ok(first.into()), |it| inside(&it))?;
    let content = files.iter().find(|it| it.path == file).and_then(|file| file.bytes().ok());
    let content = content
        .ok_or_else(|| format!("{} is not among the case's files; add it", file.display()))?;
    let lines = text::decode(&content).unwrap_or_default().lines().count() as u64;
    if end > lines {
        return Err(format!("{} has {lines} lines, so line {end} does not exist", file.display()));
    }
    Ok(Fault { file, start, end, description: entry.text(&["description"])?.unwrap_or_default() })
}
