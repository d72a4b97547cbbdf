//! Reads a suite's file, and names every entry that is wrong.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use gremio_catalog::Catalog;
use gremio_catalog::fields::{Fields, same_key};
use gremio_session::agent_named;
use gremio_sys::text;
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::Value;

use super::case::CaseReader;
use super::input::{InputFolders, relative_path};
use super::object::JsonObject;
use super::{Kind, ReadTextError, Subject, Suite, SuiteError, SuiteFault};
use crate::names::slug;

const MAX_BYTES: u64 = 8 << 20;
const MAX_CASES: usize = 10_000;
const SUBJECT_KEYS: [&str; 4] = ["skill_name", "skill", "agent_name", "agent"];
const LIST_KEYS: [&str; 5] = ["evals", "triggers", "queries", "reviews", "cases"];
const HEAD_KEYS: [&str; 6] =
    ["threshold", "offline_threshold", "judge", "include", "setup", "prompt"];

pub(crate) fn read_text(file: &Path) -> Result<String, ReadTextError> {
    let bytes = fs::metadata(file)?.len();
    if bytes > MAX_BYTES {
        return Err(ReadTextError::TooLarge { bytes, limit: MAX_BYTES });
    }
    text::decode(&fs::read(file)?).ok_or(ReadTextError::Binary)
}

/// A suite's file, parsed as JSON.
struct Document {
    /// The keys around the list of cases.
    head: JsonObject,
    /// Each case, after the line that it starts on.
    cases: Vec<(usize, Value)>,
}

/// Reads one suite, or one for each subject that a project's list of triggers names. `owner` is the
/// folder that holds `evals/`, and `owners_subject` the skill or agent that this folder is.
pub(super) fn suites(
    file: &Path,
    owner: &Path,
    owners_subject: Option<Subject>,
    catalog: &Arc<Catalog>,
) -> Result<Vec<Suite>, Vec<SuiteFault>> {
    let fault = |line, error| SuiteFault::InFile { path: catalog.places.show(file), line, error };
    let whole_file = |error: SuiteError| {
        let line = match &error {
            SuiteError::Syntax(syntax) => syntax.line_display(),
            _ => 1,
        };
        vec![fault(line, error)]
    };
    let kind = Kind::of(file).unwrap_or(Kind::Tasks);
    let folder = file.parent().unwrap_or(owner);
    let Document { head, cases } = parse(file, kind).map_err(whole_file)?;
    let cases_may_name_subjects = kind == Kind::Triggers && owners_subject.is_none();
    let subject =
        subject_of_file(&head, owners_subject, [folder, owner], catalog).map_err(whole_file)?;
    let template = empty_suite(&head, kind, file, subject, catalog).map_err(whole_file)?;
    let inputs = InputFolders { owner, suite: folder, start: &catalog.places.cwd };
    let mut collector = Collector {
        reader: CaseReader { catalog, inputs, head },
        template,
        cases_may_name_subjects,
        by_subject: BTreeMap::new(),
        ids: HashSet::new(),
    };

    let mut faults = Vec::new();
    for (number, (line, value)) in (1..).zip(cases) {
        if let Err(error) = collector.add_case(&value, number) {
            let id = JsonObject { fields: Fields::of(&value) }.stated_id();
            faults.push(fault(line, SuiteError::InCase { number, id, source: error.into() }));
        }
    }
    if faults.is_empty() { Ok(collector.by_subject.into_values().collect()) } else { Err(faults) }
}

/// Sorts the cases of one file into suites.
struct Collector<'a> {
    reader: CaseReader<'a>,
    /// The file's suite, with no cases.
    template: Suite,
    cases_may_name_subjects: bool,
    by_subject: BTreeMap<Option<String>, Suite>,
    /// The ids so far, in the form that names their folders.
    ids: HashSet<String>,
}

impl Collector<'_> {
    fn add_case(&mut self, value: &Value, number: usize) -> Result<(), SuiteError> {
        let kind = self.template.kind;
        let object = JsonObject::of(value, r#"{"query": "…"} or {"prompt": "…"}"#)?;
        let subject = match object.text(&SUBJECT_KEYS)? {
            Some(name) if self.cases_may_name_subjects => {
                Some(Subject::named(self.reader.catalog, &name)?)
            }
            _ => self.template.subject.clone(),
        };
        if subject.is_none() && kind != Kind::Tasks {
            return Err(SuiteError::NoSubject);
        }
        let case = self.reader.case(kind, &object, number, subject.as_ref())?;
        if !self.ids.insert(slug(&case.id).to_lowercase()) {
            return Err(SuiteError::DuplicateId { id: case.id });
        }
        let name = subject.as_ref().map(|subject| subject.name.clone());
        let suite = self
            .by_subject
            .entry(name)
            .or_insert_with(|| Suite { subject, ..self.template.clone() });
        suite.cases.push(case);
        Ok(())
    }
}

/// A suite is about the definition that it lies beside, or else the one that it names, or else the
/// one that one of its `folders` is named after.
fn subject_of_file(
    head: &JsonObject,
    owners_subject: Option<Subject>,
    folders: [&Path; 2],
    catalog: &Catalog,
) -> Result<Option<Subject>, SuiteError> {
    let stated = head.text(&SUBJECT_KEYS)?;
    if owners_subject.is_some() {
        return Ok(owners_subject);
    }
    if let Some(name) = stated {
        return Ok(Some(Subject::named(catalog, &name)?));
    }
    let folders = folders.into_iter().filter(|folder| **folder != catalog.places.cwd);
    let mut names = folders.filter_map(|folder| folder.file_name()?.to_str());
    Ok(names.find_map(|name| Subject::named(catalog, name).ok()))
}

fn empty_suite(
    head: &JsonObject,
    kind: Kind,
    file: &Path,
    subject: Option<Subject>,
    catalog: &Arc<Catalog>,
) -> Result<Suite, SuiteError> {
    head.refuse_misspelt_keys(&HEAD_KEYS)?;
    let judge = head.text(&["judge"])?;
    if let Some(name) = &judge {
        agent_named(catalog, name)?;
    }
    let written_includes = head.texts("include")?;
    let threshold = head.share("threshold")?;
    let offline_threshold = head.share("offline_threshold")?;
    let mut include = Vec::new();
    for written in &written_includes {
        include.push(catalog.places.cwd.join(relative_path(written)?));
    }
    Ok(Suite {
        kind,
        file: file.into(),
        catalog: catalog.clone(),
        subject,
        cases: Vec::new(),
        threshold,
        offline_threshold,
        judge,
        include,
    })
}

/// The file is a list of cases, or an object with one. It may have comments and trailing commas.
fn parse(file: &Path, kind: Kind) -> Result<Document, SuiteError> {
    let text = read_text(file)?;
    let parsed = jsonc_parser::parse_to_ast(&text, &Default::default(), &Default::default())
        .map_err(SuiteError::Syntax)?;
    let key = if kind == Kind::Tasks { "evals" } else { kind.name() };
    let mut head = JsonObject::default();
    let list = match parsed.value {
        Some(ast::Value::Object(mut object)) => {
            let is_list = |property: &ast::ObjectProp| {
                LIST_KEYS.iter().any(|key| same_key(key, property.name.as_str()))
            };
            let position = object.properties.iter().position(is_list);
            let list = position.map(|position| object.properties.remove(position).value);
            head.fields = Fields::of(&ast::Value::Object(object).into());
            list
        }
        other => other,
    };
    let Some(ast::Value::Array(list)) = list else { return Err(SuiteError::NoList { key }) };
    match list.elements.len() {
        0 => return Err(SuiteError::NoCases),
        count if count > MAX_CASES => {
            return Err(SuiteError::TooManyCases { count, limit: MAX_CASES });
        }
        _ => {}
    }
    let mut cases = Vec::new();
    let mut line = 1;
    let mut counted_bytes = 0;
    for element in list.elements {
        line += text[counted_bytes..element.start()].matches('\n').count();
        counted_bytes = element.start();
        cases.push((line, element.into()));
    }
    Ok(Document { head, cases })
}
