//! Reads a suite's file, and names every entry that is wrong.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gremio_agent::composer::Message;
use gremio_catalog::contract::Verdict;
use gremio_catalog::fields::{self, Fields, same_key};
use gremio_catalog::{Catalog, find, text};
use gremio_session::{agent_named, until};
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::Value;

use super::entry::{Entry, Read};
use super::input::{Sources, inside};
use super::{
    Case, Check, Fault, File, Goal, Kind, MODEL_WRITTEN, Subject, Suite, Task, Test, check,
};

const MAX_BYTES: u64 = 8 << 20;
const MAX_CASES: usize = 10_000;
const SUBJECT: [&str; 4] = ["skill_name", "skill", "agent_name", "agent"];
const LISTS: [&str; 5] = ["evals", "triggers", "queries", "reviews", "cases"];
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

pub(crate) fn text_of(file: &Path) -> Result<String, String> {
    let size = fs::metadata(file).map_err(|error| format!("it cannot be read: {error}"))?.len();
    if size > MAX_BYTES {
        let (size, most) = (text::size(size), text::size(MAX_BYTES));
        return Err(format!("it has {size}, and the limit is {most}; move inputs to files"));
    }
    let bytes = fs::read(file).map_err(|error| format!("it cannot be read: {error}"))?;
    text::decode(&bytes).ok_or_else(|| "it is not text; save it as UTF-8".into())
}

struct Reader<'a> {
    catalog: &'a Catalog,
    sources: Sources<'a>,
    head: Entry,
}

/// One suite, or one for each subject that a project's list of triggers names.
pub(super) fn suites(
    file: &Path,
    owner: &Path,
    own: Option<Subject>,
    catalog: &Arc<Catalog>,
) -> Result<Vec<Suite>, Vec<String>> {
    let at = |line: usize, fault: &str| format!("{}:{line}: {fault}", catalog.places.show(file));
    let whole = |fault: String| vec![at(1, &fault)];
    let (kind, folder) = (Kind::of(file).unwrap_or(Kind::Tasks), file.parent().unwrap_or(owner));
    let text = text_of(file).map_err(whole)?;
    let (head, entries) = parse(&text, kind).map_err(|(line, fault)| vec![at(line, &fault)])?;
    let sources = Sources { beside: [owner, folder], start: &catalog.places.cwd };
    let reader = Reader { catalog, sources, head };
    let by_folder = || {
        let names = [folder, owner].into_iter().filter(|it| **it != catalog.places.cwd);
        let mut names = names.filter_map(|it| it.file_name()?.to_str());
        names.find_map(|name| Subject::named(catalog, name).ok())
    };
    let is_own = own.is_some();
    let subject = match (own, reader.head.text(&SUBJECT).map_err(whole)?) {
        (Some(own), _) => Some(own),
        (None, Some(name)) => Some(Subject::named(catalog, &name).map_err(whole)?),
        (None, None) => by_folder(),
    };
    let blank = reader.suite(kind, file, catalog).map_err(whole)?;

    let (mut suites, mut ids, mut faults) = (BTreeMap::new(), HashSet::new(), Vec::new());
    for (number, (line, value)) in (1..).zip(entries) {
        let mut read = || {
            let entry = Entry::of(&value, r#"{"query": "…"} or {"prompt": "…"}"#)?;
            let named = entry.text(&SUBJECT)?.filter(|_| kind == Kind::Triggers && !is_own);
            let subject =
                named.map(|it| Subject::named(catalog, &it)).transpose()?.or(subject.clone());
            if subject.is_none() && kind != Kind::Tasks {
                return Err("it is about no skill or agent; add `\"skill\": \"NAME\"` or `\"agent\": \"NAME\"` to the file".into());
            }
            let case = reader.case(kind, &entry, number, subject.as_ref())?;
            if !ids.insert(crate::slug(&case.id).to_lowercase()) {
                return Err(format!("an earlier entry has the id `{}`; change one", case.id));
            }
            let name = subject.as_ref().map(|it| it.name.clone());
            let suite = suites.entry(name).or_insert_with(|| Suite { subject, ..blank.clone() });
            suite.cases.push(case);
            Ok::<_, String>(())
        };
        if let Err(fault) = read() {
            let id = stated_id(&Fields::of(&value)).map(|id| format!(" (id {id})"));
            faults.push(at(line, &format!("entry {number}{}: {fault}", id.unwrap_or_default())));
        }
    }
    if faults.is_empty() { Ok(suites.into_values().collect()) } else { Err(faults) }
}

fn stated_id(fields: &Fields) -> Option<String> {
    let id = ["id", "eval_id", "name", "eval_name"].iter().find_map(|key| fields.text(key));
    id.map(|id| text::one_line(&id, 80))
}

/// The keys around the list, and its entries with their lines. It takes comments and trailing commas.
#[expect(clippy::type_complexity)]
fn parse(text: &str, kind: Kind) -> Result<(Entry, Vec<(usize, Value)>), (usize, String)> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    let invalid = |error: jsonc_parser::errors::ParseError| {
        (error.line_display(), format!("it is not valid JSON ({}); fix this line", error.kind()))
    };
    let key = if kind == Kind::Tasks { "evals" } else { kind.name() };
    let no_list = || (1, format!("it has no list of cases; write [ … ] or {{\"{key}\": [ … ]}}"));
    let (head, list) = match parsed.map_err(invalid)?.value.ok_or_else(no_list)? {
        ast::Value::Object(mut object) => {
            let is_list =
                |it: &ast::ObjectProp| LISTS.iter().any(|key| same_key(key, it.name.as_str()));
            let at = object.properties.iter().position(is_list).ok_or_else(no_list)?;
            let list = object.properties.remove(at).value;
            (Fields::of(&ast::Value::Object(object).into()), list)
        }
        list => (Fields::default(), list),
    };
    let ast::Value::Array(list) = list else { return Err(no_list()) };
    match list.elements.len() {
        0 => return Err((1, "it has no cases; add one, or remove the file".into())),
        count if count > MAX_CASES => {
            return Err((
                1,
                format!("it has {count} cases, and the limit is {MAX_CASES}; split it"),
            ));
        }
        _ => {}
    }
    let (mut line, mut counted) = (1, 0);
    let entries = list.elements.into_iter().map(|element| {
        line += text[counted..element.start()].matches('\n').count();
        counted = element.start();
        (line, element.into())
    });
    Ok((Entry(head), entries.collect()))
}

impl Reader<'_> {
    /// With no subject or case yet.
    fn suite(&self, kind: Kind, file: &Path, catalog: &Arc<Catalog>) -> Read<Suite> {
        self.head.refuse_slips(&["threshold", "judge", "include", "setup", "prompt"])?;
        let share = |value| {
            let share = self.head.0.number("threshold").filter(|it| (0.0..=1.0).contains(it));
            share.ok_or_else(|| {
                format!("`threshold` is {}; write a share from 0 to 1", fields::text(value))
            })
        };
        let judge = self.head.text(&["judge"])?;
        judge.iter().try_for_each(|name| self.agent(name))?;
        let include = self.head.texts("include")?.into_iter();
        Ok(Suite {
            kind,
            file: file.into(),
            catalog: catalog.clone(),
            subject: None,
            cases: Vec::new(),
            threshold: self.head.0.get("threshold").map(share).transpose()?,
            judge,
            include: include
                .map(|it| Ok(self.sources.start.join(inside(&it)?)))
                .collect::<Read<_>>()?,
        })
    }

    fn agent(&self, name: &str) -> Read<()> {
        agent_named(self.catalog, name).map(drop).map_err(|error| error.to_string())
    }

    fn case(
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
        for text in messages.iter().filter(|_| subject.is_none_or(|it| it.is_active)) {
            // A later turn may name a file that an earlier one makes.
            if text.starts_with('/')
                && Message::compose(self.catalog, text)
                    .map_err(|it| it.to_string())?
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
            .map_err(|it| it.to_string())?;
        if checks.is_empty() && !expected.is_empty() {
            checks.push(Check::prose(&expected));
        }
        if checks.is_empty() && until.is_none() {
            return Err(
                "nothing could fail it; add `checks`, `assertions` or `expected_output`".into()
            );
        }
        let (agent, rounds) =
            (entry.text(&["agent"])?, entry.whole(&["max_rounds"], 1)?.unwrap_or(5));
        agent
            .iter()
            .filter(|name| subject.is_none_or(|it| it.name != **name))
            .try_for_each(|it| self.agent(it))?;
        let (check_files, until) =
            (self.files(entry, "check_files")?.1, until.map(|it| (it, rounds)));
        let goal = Goal::Task(Task { expected, checks, check_files, until });
        Ok(Case { messages, files, agent, goal, ..Case::default() })
    }

    /// A slip in a name would make a check pass or fail for ever.
    fn vetted(&self, mut check: Check, subject: Option<&Subject>) -> Read<Check> {
        match &mut check.test {
            Test::Agent { name, .. } => self.agent(name)?,
            Test::Skill { name, .. } if subject.is_none_or(|it| it.name != *name) => {
                let is_carried =
                    self.catalog.agents.iter().any(|it| find(&it.own_skills, name).is_some());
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
            fault(value, first, &files).map_err(|it| format!("item {number} of `faults`: {it}"))
        };
        let faults = (1..).zip(entry.list("faults")).map(fault).collect::<Read<Vec<_>>>()?;
        let stated = entry.text(&["verdict"])?.as_deref().map(check::verdict).transpose()?;
        match (stated, faults.is_empty()) {
            (None, true) if !entry.has("faults") => {
                return Err("`faults` is missing; list them, or write [] for a clean file".into());
            }
            (Some(Verdict::Fail), true) | (Some(Verdict::Pass), false) => {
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
    entry.refuse_others(&["file", "start", "end", "line", "description"])?;
    let start = entry.whole(&["start", "line"], 1)?.ok_or("`start` is missing; add its line")?;
    let end = entry.whole(&["end"], start)?.unwrap_or(start);
    let file = entry.text(&["file"])?.map_or(Ok(first.into()), |it| inside(&it))?;
    let content = files.iter().find(|it| it.path == file).and_then(|it| it.bytes().ok());
    let content = content
        .ok_or_else(|| format!("{} is not among the case's files; add it", file.display()))?;
    let lines = text::decode(&content).unwrap_or_default().lines().count() as u64;
    if end > lines {
        return Err(format!("{} has {lines} lines, so line {end} does not exist", file.display()));
    }
    Ok(Fault { file, start, end, description: entry.text(&["description"])?.unwrap_or_default() })
}
