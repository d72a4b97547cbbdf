//! Descriptions between which a model could not choose.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gremio_catalog::portability::Sort;
use gremio_catalog::text_file;
use gremio_search::{Analyzer, Shape, Term};
use rayon::prelude::*;

use super::Inspection;
use crate::Finding;
use crate::definition::Definition;
use crate::finding::Flag;
use crate::project::Project;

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

pub(crate) struct Offer {
    name: String,
    description: String,
    span: std::ops::Range<usize>,
}

impl Offer {
    pub fn of(file: &Definition) -> Self {
        let when = file.fields.text("when_to_use").unwrap_or_default();
        let description = format!("{} {when}", file.description);
        Self { name: file.name.clone(), description, span: file.value_of("description") }
    }
}

struct Entry<'a> {
    name: &'a str,
    path: &'a Path,
    /// Only those that a model is shown together compete.
    group: (bool, &'a Path),
    /// Stems and their weights, sorted.
    terms: Vec<(u64, f32)>,
    /// The stems of its first sentence, and those of them that are capitalised or in its name.
    lead: Vec<u64>,
    subject: Vec<u64>,
    /// `None` for one that is not being checked.
    offer: Option<&'a Offer>,
}

pub(crate) fn find(inspections: &[Inspection], project: &Project) -> Vec<Finding> {
    let entries = entries(inspections, project);
    let mut counts: HashMap<u64, usize> = HashMap::new();
    entries
        .iter()
        .flat_map(|entry| &entry.terms)
        .for_each(|(id, _)| *counts.entry(*id).or_default() += 1);
    let mut index = HashMap::<_, Vec<usize>>::new();
    let mut pairs = Vec::new();
    let groups: HashMap<_, _> = entries.iter().enumerate().map(|(at, it)| (it.group, at)).collect();
    for (at, entry) in entries.iter().enumerate() {
        let keys: Vec<_> = rarest(entry, &counts).map(|id| (groups[&entry.group], id)).collect();
        let earlier = keys.iter().filter_map(|key| index.get(key));
        let earlier = earlier.flat_map(|list| list.iter().rev().take(TRIED));
        if let Some(offer) = entry.offer {
            let twin = earlier.map(|at| &entries[*at]).find(|other| are_confusable(entry, other));
            pairs.extend(twin.map(|twin| (entry, offer, twin)));
        }
        keys.into_iter().for_each(|key| index.entry(key).or_default().push(at));
    }
    let finding = |(entry, offer, twin): (&Entry, &Offer, &Entry)| {
        let name = twin.name;
        let path = project.places().show(twin.path);
        let message = format!(
            "a model could not tell this description from that of `{name}` ({path}); say what sets \
             each apart, or merge them"
        );
        let text =
            text_file::read(entry.path).ok().filter(|it| it.get(offer.span.clone()).is_some())?;
        Some(Finding::placed(
            entry.path,
            &text,
            &Flag::new("confusable", offer.span.clone(), message),
        ))
    };
    pairs.into_par_iter().filter_map(finding).collect()
}

/// The project's other skills and agents come first, so that one changed file is compared with them.
fn entries<'a>(inspections: &'a [Inspection], project: &'a Project) -> Vec<Entry<'a>> {
    let catalog = &project.catalog;
    let root = project.places().root.as_path();
    let checked: HashSet<&PathBuf> = project.targets.iter().map(|target| &target.path).collect();
    let skills = catalog.skills.iter().filter(|skill| skill.model_invocable);
    let skills = skills.map(|it| (&it.name, &it.description, &it.origin, false));
    let agents = catalog.agents.iter().filter(|agent| agent.mode != gremio_catalog::Mode::Primary);
    let others = skills.chain(agents.map(|it| (&it.name, &it.description, &it.origin, true)));
    let others = others.filter(|(_, _, it, _)| {
        it.scope == gremio_catalog::Scope::Project && !checked.contains(&it.path)
    });
    let mut all: Vec<_> = others
        .map(|(name, text, it, is_agent)| (name, text, &it.path, (is_agent, root), None))
        .collect();
    all.extend(inspections.iter().filter_map(|Inspection { target, offer, .. }| {
        let offer = offer.as_ref()?;
        let folder = target.folder();
        let shelf = folder.parent().filter(|_| target.marks_folder()).unwrap_or(folder);
        let base = target.base.as_deref().map(|base| {
            if catalog.places.cwd.starts_with(base) && base.starts_with(root) { root } else { base }
        });
        let group = (target.sort == Sort::Agent, base.unwrap_or(shelf));
        Some((&offer.name, &offer.description, &target.path, group, Some(offer)))
    }));
    let entries = all.into_par_iter().map_init(
        Analyzer::default,
        |analyzer, (name, text, path, group, offer)| {
            let mut terms = Vec::new();
            let (lead, subject) = lead(analyzer, name, text);
            analyzer.terms(text, |term, shape| {
                let term = canonical(term);
                terms.extend((shape != Shape::Compound).then_some((term.id, term.specificity)))
            });

            terms.sort_by_key(|(id, _)| *id);
            terms.dedup_by_key(|(id, _)| *id);
            Entry { name, path, group, terms, lead, subject, offer }
        },
    );
    entries.collect()
}

fn lead(analyzer: &mut Analyzer, name: &str, text: &str) -> (Vec<u64>, Vec<u64>) {
    let mut named = Vec::new();
    let mut lead = Vec::new();
    let mut subject = Vec::new();
    analyzer.terms(name, |term, _| named.push(canonical(term).id));
    let words = text.split(". ").next().unwrap_or_default().split_whitespace();
    for (index, word) in words.enumerate() {
        let is_abridged = name.split('-').any(|part| part.len() >= 4 && word.starts_with(part));
        let is_marked = is_abridged || (index > 0 && word.contains(char::is_uppercase));
        analyzer.terms(word, |term, _| {
            let id = canonical(term).id;
            lead.push(id);
            subject.extend((is_marked || named.contains(&id)).then_some(id));
        });
    }
    // A name such as `a1` or `other` has no stem of its own, and still sets apart the text that cites it.
    let first = text.split(". ").next().unwrap_or_default();
    if format!(" {first} ").contains(&format!(" {} ", name.replace('-', " "))) {
        subject.push(BuildHasherDefault::<DefaultHasher>::default().hash_one(name));
    }
    (lead, subject)
}

fn weight(entry: &Entry) -> f32 {
    entry.terms.iter().map(|(_, weight)| weight).sum()
}

/// Two descriptions that are alike share one of these, since the rest weigh too little.
fn rarest(entry: &Entry, counts: &HashMap<u64, usize>) -> impl Iterator<Item = u64> {
    let mut terms = entry.terms.clone();
    let mut left = weight(entry) * (1.0 - ALIKE);
    terms.sort_by_cached_key(|(id, _)| (counts[id], *id));
    terms.into_iter().map_while(move |(id, weight)| {
        let is_needed = left >= 0.0;
        left -= weight;
        is_needed.then_some(id)
    })
}

fn are_confusable(one: &Entry, other: &Entry) -> bool {
    let has = |entry: &Entry, id: &u64| entry.terms.binary_search_by_key(id, |(id, _)| *id).is_ok();
    // "Terraform" in one and "Bicep" in the other tell them apart, however much else they share.
    let stands_out = |a: &Entry, b: &Entry| a.subject.iter().any(|id| !b.lead.contains(id));
    if one.name == other.name || stands_out(one, other) && stands_out(other, one) {
        return false;
    }
    let shared: f32 = one.terms.iter().filter(|(id, _)| has(other, id)).map(|(_, it)| it).sum();
    shared >= ALIKE * (weight(one) + weight(other) - shared)
}
