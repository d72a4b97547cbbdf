//! Reads the files of each place that the dialects pointed at.

use std::path::Path;

use crate::agent::Draft;
use crate::fields::Fields;
use crate::frontmatter::Document;
use crate::harness::FileFormat;
use crate::loader::{Loader, parse};
use crate::parse_cache::{CachedFile, ParseCache};
use crate::portability::Sort;
use crate::skill::SkillMetadata;
use crate::source::{Holds, Source};
use crate::text_file;
use crate::walk::{Found, Walk, Walked};
use crate::{Kind, Origin, Problem, Severity, Skill, doc, skill, stamp};

/// What a file's name ends in that is no part of its definition's name, from the last part.
const ENDINGS: [&str; 7] =
    [".md", ".mdc", ".toml", ".agent", ".chatmode", ".prompt", ".instructions"];

impl Loader<'_> {
    /// Reads the most specific places first. Docs come last, since a file that is something else as
    /// well is not a doc.
    pub fn read_sources(&mut self) {
        let mut sources = std::mem::take(&mut self.sources);
        sources.sort_by_key(|source| {
            (source.holds == Holds::Docs, source.origin.layer, source.plugin_root.is_some())
        });
        for source in &sources {
            self.read_source(source);
        }
    }

    fn read_source(&mut self, source: &Source) {
        self.watched.push(source.origin.path.clone());
        match source.holds {
            Holds::Tools | Holds::Plugins => {
                let mut files = self.tool_files(&source.origin, source.holds == Holds::Plugins);
                files.retain(|file| !self.is_in_worktree(&file.origin.path));
                self.tools.extend(files);
            }
            Holds::Skills | Holds::FlatSkills | Holds::Docs => self.read_cached(source),
            _ => {
                let Walked { found, open, .. } = walk(source, &mut self.problems);
                self.watched.extend(open);
                for mut found in found {
                    // Directly in `agents/`, an `agent.md` is a file like any other.
                    found.marks_folder &= found.path.parent() != Some(&source.origin.path);
                    let Some(origin) = self.admit(source, &found) else { continue };
                    let result = self.read_file(source, origin, &found);
                    self.problems.extend(result.err());
                    self.watched.push(found.path);
                }
            }
        }
    }

    /// Reads skills or docs, which may be many thousands, through the cache of parsed files.
    fn read_cached(&mut self, source: &Source) {
        let (mut cache, is_kept) =
            ParseCache::open(source, self.places, || walk(source, &mut self.problems));
        let is_docs = source.holds == Holds::Docs;
        if !is_kept {
            for entry in cache.entries.iter_mut().filter(|entry| entry.metadata.is_none()) {
                entry.metadata = self.read_if_cacheable(source, &entry.found);
            }
            cache.keep(source, self.places);
        }
        let files = cache.entries.len();
        tracing::debug!(path = %source.origin.path.display(), files, is_kept, "listed a folder");
        let watched = if is_docs { &mut self.watched_sparingly } else { &mut self.watched };
        watched.append(&mut cache.open);
        let kind = if is_docs { Kind::Doc } else { Kind::Skill };
        self.list_of(kind).reserve(files);
        self.seen.reserve(files);
        for CachedFile { found, stamp, metadata } in cache.entries {
            let Some(origin) = self.admit(source, &found) else { continue };
            let read = match metadata {
                Some(metadata) => Ok(self.place_skill(kind, metadata, origin, source)),
                None => self.read_skill(kind, source, origin, &found),
            };
            match read {
                Ok(mut skill) => {
                    if found.marks_folder {
                        self.adopt_folder(&mut skill, &found);
                    }
                    skill.stamp = stamp;
                    self.list_of(kind).push(skill);
                }
                Err(problem) => {
                    // Docs are there for people, whatever gremio makes of them.
                    let severity = if is_docs { Severity::Warning } else { problem.severity };
                    self.problems.push(Problem { severity, ..problem });
                    self.watched.push(found.path);
                }
            }
        }
    }

    fn list_of(&mut self, kind: Kind) -> &mut Vec<Skill> {
        if kind == Kind::Doc { &mut self.docs } else { &mut self.skills }
    }

    /// What a file says, if nothing is wrong with it and none of it waits for trust.
    fn read_if_cacheable(&self, source: &Source, found: &Found) -> Option<SkillMetadata> {
        if crate::is_env_file(found.real()) {
            return None;
        }
        let text = text_file::read(&found.path).ok().filter(|text| !text.contains('\u{fffd}'))?;
        let name = name_from_path(source, found);
        if source.holds == Holds::Docs {
            return Some(doc::metadata(&doc::parse(&found.path, &text)));
        }
        let document = parse(&found.path, &text).ok()?;
        let mut problems = Vec::new();
        let metadata =
            skill::read_skill_metadata(Kind::Skill, name, &source.origin, &document, &mut problems)
                .ok();
        let has_hooks = document.fields.is_some_and(|fields| fields.get("hooks").is_some());
        let is_plain = problems.is_empty() && document.repaired.is_none() && !has_hooks;
        if is_plain { metadata } else { None }
    }

    fn read_skill(
        &mut self,
        kind: Kind,
        source: &Source,
        origin: Origin,
        found: &Found,
    ) -> Result<Skill, Problem> {
        let text = text_file::read(&found.path)?;
        let name = name_from_path(source, found);
        if kind == Kind::Doc {
            return Ok(self.place_skill(
                kind,
                doc::metadata(&doc::parse(&found.path, &text)),
                origin,
                source,
            ));
        }
        let document = parse(&found.path, &text)?;
        self.problems.extend(document.repaired.clone());
        self.skill(kind, name, origin, &document, source)
    }

    /// The origin of a file to read, or `None` if it was read already or waits for trust.
    fn admit(&mut self, source: &Source, found: &Found) -> Option<Origin> {
        let real = found.real();
        if self.is_in_worktree(&found.path)
            || self.is_copy(real)
            || !self.seen.insert((real.into(), source.holds.is_from_agent()))
        {
            return None;
        }
        let origin = Origin { path: found.path.clone(), ..source.origin };
        let linked_folder = found.marks_folder && real.file_name() == found.path.file_name();
        // The project did not choose a place above it, and a folder of docs was admitted whole.
        let unlinked = (source.is_above || source.holds == Holds::Docs) && real == found.path;
        (linked_folder || unlinked || self.admits(&origin, real)).then_some(origin)
    }

    /// Reads a command, an agent or an instruction file.
    fn read_file(&mut self, source: &Source, origin: Origin, found: &Found) -> Result<(), Problem> {
        let name = name_from_path(source, found);
        let text = text_file::read(&found.path);
        let document = text.as_ref().map_err(Clone::clone).and_then(|text| match source.holds {
            // Instruction files have no frontmatter, whatever their first lines look like.
            Holds::Instructions => Ok(Document { fields: None, body: text, repaired: None }),
            _ => parse(&found.path, text),
        });
        if source.holds.is_from_agent() && document.is_err() {
            self.agents.push(Draft::broken(name.clone(), origin.clone()));
        }
        let document = document?;
        let format = source.holds.sort().and_then(|sort| origin.dialect.format(sort));
        if !format.is_some_and(|format| format.has_loose_yaml) {
            self.problems.extend(document.repaired.clone());
        }
        if source.holds == Holds::Commands {
            let command = self.skill(Kind::Command, name, origin, &document, source)?;
            self.commands.push(command);
        } else if source.holds.is_from_agent() {
            let mut draft = Draft::from_file(name, origin, &document, source)?;
            if found.marks_folder {
                draft.own_skills = self.own_skills(source, &found.path);
                let tools = Origin { path: found.path.with_file_name("tools"), ..source.origin };
                if tools.path.is_dir() {
                    draft.own_tools = self.tool_files(&tools, false);
                }
            }
            self.agents.push(draft);
        } else {
            self.add_instruction(name, origin, &document, source)?;
        }
        Ok(())
    }

    /// Makes a skill, a command or a rule of a parsed file, with its hooks.
    pub fn skill(
        &mut self,
        kind: Kind,
        name: String,
        origin: Origin,
        document: &Document,
        source: &Source,
    ) -> Result<Skill, Problem> {
        let metadata =
            skill::read_skill_metadata(kind, name, &origin, document, &mut self.problems)?;
        let mut skill = self.place_skill(kind, metadata, origin, source);
        skill.stamp = stamp(&skill.origin.path);
        if let Some(hooks) = document.fields.as_ref().and_then(|fields| fields.get("hooks")) {
            skill.hooks =
                self.read_hooks(&skill.origin, &Fields::of(hooks), source.plugin_root.as_deref());
        }
        Ok(skill)
    }

    /// Gives a skill what it takes from the place where it was found.
    fn place_skill(
        &self,
        kind: Kind,
        mut metadata: SkillMetadata,
        origin: Origin,
        source: &Source,
    ) -> Skill {
        if kind == Kind::Doc {
            // The cache is shared by every project that reaches its folder.
            metadata.name = doc::name(&origin.path, &source.origin.path, self.places);
        }
        let mut skill = Skill::new(kind, metadata, origin, &source.base);
        skill.plugin_root = source.plugin_root.clone();
        if let Some(prefix) = &source.prefix {
            let full = format!("{prefix}:{}", skill.name);
            skill.aliases.push(std::mem::replace(&mut skill.name, full));
        }
        skill
    }

    /// The skills that an `AGENT.md` folder carries, which are that agent's alone.
    fn own_skills(&mut self, source: &Source, file: &Path) -> Vec<Skill> {
        let origin = Origin { path: file.with_file_name("skills"), ..source.origin.clone() };
        // They may be links to skills that the cascade holds as well.
        let shared = std::mem::take(&mut self.skills);
        let seen = std::mem::take(&mut self.seen);
        self.read_source(&Source { holds: Holds::Skills, origin, prefix: None, ..source.clone() });
        self.seen = seen;
        std::mem::replace(&mut self.skills, shared)
    }
}

fn walk(source: &Source, problems: &mut Vec<Problem>) -> Walked {
    let path = &source.origin.path;
    if source.holds == Holds::Instructions || path.is_file() {
        return Walked { found: vec![Found::named(path)], ..Walked::default() };
    }
    let sort = source.holds.sort().unwrap_or(Sort::Doc);
    let default_format = FileFormat::new(sort);
    let format = source.origin.dialect.format(sort).unwrap_or(&default_format);
    let takes = |name: &str, depth: usize| match source.holds {
        Holds::FlatSkills => depth == 0 && name.ends_with(".md") && name != "readme.md",
        Holds::Docs => doc::ENDINGS.iter().any(|ending| name.ends_with(ending)),
        Holds::Agents | Holds::Modes | Holds::Commands | Holds::Rules => format.is_loaded(name),
        _ => false,
    };
    let (marker, nested) = match source.holds {
        Holds::Skills | Holds::FlatSkills => (Some("skill.md"), true),
        Holds::Agents | Holds::AgentFolders => (Some("agent.md"), false),
        _ => (None, false),
    };
    Walk { marker, nested, takes: &takes }.run(path, problems)
}

/// The name that a path gives: `soup` for `kitchen/soup/SKILL.md`, and `docs/editor` for
/// `docs/editor.agent.md`.
fn name_from_path(source: &Source, found: &Found) -> String {
    let path =
        if found.marks_folder { found.path.parent().unwrap_or(&found.path) } else { &found.path };
    let is_skill = matches!(source.holds, Holds::Skills | Holds::FlatSkills);
    let name = match path.strip_prefix(&source.origin.path) {
        Ok(inside) if !is_skill && !inside.as_os_str().is_empty() => inside.as_os_str(),
        _ => path.file_name().unwrap_or_default(),
    };
    let mut name = name.to_string_lossy().into_owned();
    if !found.marks_folder {
        for end in ENDINGS {
            if name.to_ascii_lowercase().ends_with(end) {
                name.truncate(name.len() - end.len());
            }
        }
    }
    name
}
