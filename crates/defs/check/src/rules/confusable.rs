//! Descriptions between which a model could not choose.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gremio_catalog::portability::Sort;
use gremio_catalog::{Mode, Origin, Places, Scope, text_file};
use gremio_search::{Analyzer, Shape, Term};
use rayon::prelude::*;

use super::Inspection;
use crate::Finding;
use crate::definition::Definition;
use crate::finding::Flag;
use crate::project::Project;
use crate::target::Target;

/// The share of their terms, by weight, that two descriptions must have in common.
const ALIKE: f32 = 0.6;
/// How many earlier descriptions are tried for each term. It keeps the search linear when thousands
/// are written from one template.
const TRIED: usize = 32;

/// Verbs that ask for the same thing. Each counts as the first of its line.
const SYNONYMS: [&str; 4] = [
    "write draft compose",
    "escribe escribir redacta redactar",
    "fix repair mend",
    "corrige corregir arregla arreglar repara reparar",
];

static CANONICAL: LazyLock<HashMap<u64, Term>> = LazyLock::new(|| {
    let mut analyzer = Analyzer::default();
    let mut canonical = HashMap::new();
    for line in SYNONYMS {
        let mut first = None;
        analyzer.terms(line, |term, _| {
            canonical.insert(term.id, *first.get_or_insert(term));
        });
    }
    canonical
});

fn canonical(term: Term) -> Term {
    CANONICAL.get(&term.id).copied().unwrap_or(term)
}

/// What a model is shown of a file that is being checked.
pub(crate) struct Description {
    name: String,
    text: String,
    /// Where the file states it.
    span: Range<usize>,
}

impl Description {
    pub fn of(file: &Definition) -> Self {
        let when = file.fields.text("when_to_use").unwrap_or_default();
        let text = format!("{} {when}", file.description);
        Self { name: file.name.clone(), text, span: file.value_of("description") }
    }
}

/// The definitions that a model is shown together. Only those compete.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Group<'a> {
    is_from_agent: bool,
    folder: &'a Path,
}

/// A definition that a model may choose.
struct Candidate<'a> {
    name: &'a str,
    description: &'a str,
    path: &'a Path,
    group: Group<'a>,
    /// Where its file states the description, if that file is being checked.
    span: Option<Range<usize>>,
}

/// A candidate, with the stems of its description.
struct Analyzed<'a> {
    candidate: Candidate<'a>,
    /// Each stem's id and weight, sorted by id.
    terms: Vec<(u64, f32)>,
    /// The stems of the first sentence.
    lead: Vec<u64>,
    /// The stems of the first sentence that are capitalised or are in the name.
    subject: Vec<u64>,
}

/// A finding for each checked file whose description is too like an earlier one.
pub(crate) fn find(inspections: &[Inspection], project: &Project) -> Vec<Finding> {
    let candidates = candidates(inspections, project).into_par_iter();
    let all: Vec<Analyzed> = candidates.map_init(Analyzer::default, Analyzed::new).collect();
    let mut counts: HashMap<u64, usize> = HashMap::new();
    for (id, _) in all.iter().flat_map(|analyzed| &analyzed.terms) {
        *counts.entry(*id).or_default() += 1;
    }
    // A number is quicker to hash than a group's path.
    let mut group_numbers = HashMap::new();
    let mut earlier_by_term = HashMap::<(usize, u64), Vec<&Analyzed>>::new();
    let mut pairs = Vec::new();
    for (position, analyzed) in all.iter().enumerate() {
        let group = *group_numbers.entry(analyzed.candidate.group).or_insert(position);
        let keys: Vec<_> = analyzed.rarest(&counts).into_iter().map(|id| (group, id)).collect();
        if analyzed.candidate.span.is_some() {
            let lists = keys.iter().filter_map(|key| earlier_by_term.get(key));
            let mut earlier = lists.flat_map(|list| list.iter().rev().take(TRIED));
            if let Some(twin) = earlier.find(|other| analyzed.is_confusable_with(other)) {
                pairs.push((&analyzed.candidate, &twin.candidate));
            }
        }
        for key in keys {
            earlier_by_term.entry(key).or_default().push(analyzed);
        }
    }
    let places = project.places();
    pairs.into_par_iter().filter_map(|(checked, twin)| finding(checked, twin, places)).collect()
}

fn finding(checked: &Candidate, twin: &Candidate, places: &Places) -> Option<Finding> {
    let span = checked.span.clone()?;
    let text = text_file::read(checked.path).ok()?;
    // The file may have changed since it was inspected.
    text.get(span.clone())?;
    let message = format!(
        "a model could not tell this description from that of `{}` ({}); say what sets each apart, \
         or merge them",
        twin.name,
        places.show(twin.path)
    );
    Some(Finding::placed(checked.path, &text, &Flag::new("confusable", span, message)))
}

/// The project's other skills and agents come first, so that one changed file is compared with
/// them.
fn candidates<'a>(inspections: &'a [Inspection], project: &'a Project) -> Vec<Candidate<'a>> {
    let catalog = &project.catalog;
    let checked: HashSet<&PathBuf> = project.targets.iter().map(|target| &target.path).collect();
    let mut all = Vec::new();
    let mut add_unchecked = |name, description, origin: &'a Origin, is_from_agent| {
        if origin.scope == Scope::Project && !checked.contains(&origin.path) {
            let group = Group { is_from_agent, folder: &catalog.places.root };
            all.push(Candidate { name, description, path: &origin.path, group, span: None });
        }
    };
    for skill in catalog.skills.iter().filter(|skill| skill.model_invocable) {
        add_unchecked(&skill.name, &skill.description, &skill.origin, false);
    }
    for agent in catalog.agents.iter().filter(|agent| agent.mode != Mode::Primary) {
        add_unchecked(&agent.name, &agent.description, &agent.origin, true);
    }
    for Inspection { target, description, .. } in inspections {
        let Some(Description { name, text, span }) = description else { continue };
        all.push(Candidate {
            name,
            description: text,
            path: &target.path,
            group: group_of(target, &catalog.places),
            span: Some(span.clone()),
        });
    }
    all
}

fn group_of<'a>(target: &'a Target, places: &'a Places) -> Group<'a> {
    let folder = match &target.base {
        // The folders from the project's root down to the working directory are loaded together.
        Some(base) if places.cwd.starts_with(base) && base.starts_with(&places.root) => {
            &places.root
        }
        Some(base) => base,
        None if target.marks_folder() => target.folder().parent().unwrap_or(target.folder()),
        None => target.folder(),
    };
    Group { is_from_agent: target.sort == Sort::Agent, folder }
}

impl<'a> Analyzed<'a> {
    fn new(analyzer: &mut Analyzer, candidate: Candidate<'a>) -> Self {
        let mut terms = Vec::new();
        analyzer.terms(candidate.description, |term, shape| {
            if shape != Shape::Compound {
                let term = canonical(term);
                terms.push((term.id, term.specificity));
            }
        });
        terms.sort_by_key(|(id, _)| *id);
        terms.dedup_by_key(|(id, _)| *id);
        let mut analyzed = Self { candidate, terms, lead: Vec::new(), subject: Vec::new() };
        analyzed.read_first_sentence(analyzer);
        analyzed
    }

    fn read_first_sentence(&mut self, analyzer: &mut Analyzer) {
        let name = self.candidate.name;
        let sentence = self.candidate.description.split(". ").next().unwrap_or_default();
        let mut in_name = Vec::new();
        analyzer.terms(name, |term, _| in_name.push(canonical(term).id));
        for (index, word) in sentence.split_whitespace().enumerate() {
            let is_abridged_in_name =
                name.split('-').any(|part| part.len() >= 4 && word.starts_with(part));
            let is_capitalised = index > 0 && word.contains(char::is_uppercase);
            analyzer.terms(word, |term, _| {
                let id = canonical(term).id;
                self.lead.push(id);
                if is_abridged_in_name || is_capitalised || in_name.contains(&id) {
                    self.subject.push(id);
                }
            });
        }
        // A name such as `a1` or `other` has no stem of its own, and still sets apart the text that
        // cites it.
        if format!(" {sentence} ").contains(&format!(" {} ", name.replace('-', " "))) {
            self.subject.push(BuildHasherDefault::<DefaultHasher>::default().hash_one(name));
        }
    }

    fn weight(&self) -> f32 {
        self.terms.iter().map(|(_, weight)| weight).sum()
    }

    fn has_term(&self, id: u64) -> bool {
        self.terms.binary_search_by_key(&id, |(id, _)| *id).is_ok()
    }

    /// Its rarest terms. A description that is like it shares one of them, since the others weigh
    /// too little.
    fn rarest(&self, counts: &HashMap<u64, usize>) -> Vec<u64> {
        let mut terms = self.terms.clone();
        terms.sort_by_cached_key(|(id, _)| (counts[id], *id));
        let mut weight_to_cover = self.weight() * (1.0 - ALIKE);
        let mut rarest = Vec::new();
        for (id, weight) in terms {
            if weight_to_cover < 0.0 {
                break;
            }
            rarest.push(id);
            weight_to_cover -= weight;
        }
        rarest
    }

    /// Whether its subject has a word that the other's first sentence lacks.
    fn stands_out_from(&self, other: &Self) -> bool {
        self.subject.iter().any(|id| !other.lead.contains(id))
    }

    fn is_confusable_with(&self, other: &Self) -> bool {
        // "Terraform" in one and "Bicep" in the other tell them apart, whatever else they share.
        let have_own_subjects = self.stands_out_from(other) && other.stands_out_from(self);
        if have_own_subjects || self.candidate.name == other.candidate.name {
            return false;
        }
        let shared_terms = self.terms.iter().filter(|(id, _)| other.has_term(*id));
        let shared: f32 = shared_terms.map(|(_, weight)| weight).sum();
        shared >= ALIKE * (self.weight() + other.weight() - shared)
    }
}
