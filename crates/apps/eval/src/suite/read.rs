//! Reads a suite's file, and names every entry that is wrong.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use gremio_catalog::Catalog;
use gremio_catalog::fields::{Fields, same_key};
use gremio_sys::text;
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::Value;

use super::entry::{Entry, Read, shown};
use super::input::{Sources, inside};
use super::{Kind, Subject, Suite};

const MAX_BYTES: u64 = 8 << 20;
const MAX_CASES: usize = 10_000;
const SUBJECT: [&str; 4] = ["skill_name", "skill", "agent_name", "agent"];
const LISTS: [&str; 5] = ["evals", "triggers", "queries", "reviews", "cases"];

pub(crate) fn text_of(file: &Path) -> Result<String, String> {
    let size = fs::metadata(file).map_err(|error| format!("it cannot be read: {error}"))?.len();
    if size > MAX_BYTES {
        let size = text::size(size);
        let most = text::size(MAX_BYTES);
        return Err(format!("it has {size}, and the limit is {most}; move inputs to files"));
    }
    let bytes = fs::read(file).map_err(|error| format!("it cannot be read: {error}"))?;
    text::decode(&bytes).ok_or_else(|| "it is not text; save it as UTF-8".into())
}

pub(super) struct Reader<'a> {
    pub catalog: &'a Catalog,
    pub sources: Sources<'a>,
    pub head: Entry,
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
    let kind = Kind::of(file).unwrap_or(Kind::Tasks);
    let folder = file.parent().unwrap_or(owner);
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

    let mut suites = BTreeMap::new();
    let mut ids = HashSet::new();
    let mut faults = Vec::new();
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
            let name = subject.as_ref().map(|subject| subject.name.clone());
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

pub(super) fn stated_id(fields: &Fields) -> Option<String> {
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
    let mut line = 1;
    let mut counted = 0;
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
        self.head.refuse_slips(&[
            "threshold",
            "offline_threshold",
            "judge",
            "include",
            "setup",
            "prompt",
        ])?;
        let share = |key: &str| {
            let share = self.head.0.number(key).filter(|it| (0.0..=1.0).contains(it));
            let fault = |value| format!("`{key}` is {}; write a share from 0 to 1", shown(value));
            self.head.0.get(key).map(|value| share.ok_or_else(|| fault(value))).transpose()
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
            threshold: share("threshold")?,
            offline_threshold: share("offline_threshold")?,
            judge,
            include: include
                .map(|it| Ok(self.sources.start.join(inside(&it)?)))
                .collect::<Read<_>>()?,
        })
    }
}
