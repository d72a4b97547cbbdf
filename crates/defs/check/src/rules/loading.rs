//! What the loader says of a file, wherever the file lies and whether or not it wins its name.

use gremio_catalog::frontmatter::Document;
use gremio_catalog::harness::manual_switch_in;
use gremio_catalog::permission::RuleSet;
use gremio_catalog::portability::Sort;
use gremio_catalog::{Kind, Problem, read_skill_metadata};
use gremio_sys::encoding::Charset;

use crate::definition::Definition;
use crate::finding::Flag;
use crate::pattern::lists;
use crate::target::Target;

/// How a file comes to be loaded.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Loading {
    /// It is not what its folder holds.
    Never,
    /// A model chooses it by its description.
    ByDescription,
    /// A person, a path or a setting brings it in.
    Otherwise,
}

/// Whether a file's inspection finds this code by itself, so that the catalog's word adds nothing.
pub(crate) fn repeats(code: &str) -> bool {
    lists("repaired-yaml missing-description not-an-agent", code)
}

/// Whether a Markdown file is a definition, when its place says nothing of it. A `description` is
/// not enough, since many pages have one.
pub(super) fn is_definition(
    target: &Target,
    text: &str,
    document: &Result<Document, Problem>,
) -> bool {
    let is_placed = target.sort == Sort::Command || target.is_in_folder_of_agents();
    let Ok(document) = document else { return is_placed && text.contains("\ndescription:") };
    let has = |key| document.fields.as_ref().is_some_and(|fields| fields.get(key).is_some());
    let has_settings = ["tools", "mode", "permission", "model"].into_iter().any(has);
    has("description") && !has("title") && (is_placed || has_settings)
}

pub(super) fn check(file: &Definition, flags: &mut Vec<Flag>) -> Loading {
    check_encoding(file, flags);
    let target = file.target;
    let mut problems = Vec::new();
    let loading = match target.sort {
        Sort::Skill => load_skill(file, Kind::Skill, &mut problems),
        Sort::Command => load_skill(file, Kind::Command, &mut problems),
        Sort::Agent if check_is_agent(file, flags) => load_agent(file, &mut problems),
        Sort::Agent => Loading::Never,
        Sort::Rule | Sort::Doc => {
            if !target.dialect.format(target.sort).is_some_and(|format| format.has_loose_yaml) {
                problems.extend(file.document.repaired.clone());
            }
            Loading::Otherwise
        }
    };
    flags.extend(problems.into_iter().map(|problem| Flag::of(problem, file.text)));
    loading
}

fn check_encoding(file: &Definition, flags: &mut Vec<Flag>) {
    let bytes = std::fs::read(&file.target.path).unwrap_or_default();
    if str::from_utf8(&bytes).is_err()
        && let Some((at, letter)) = file.text.char_indices().find(|(_, letter)| !letter.is_ascii())
    {
        let message = format!(
            "is not valid UTF-8: gremio reads it as {}, but other harnesses lose some letters; \
             save it as UTF-8",
            Charset::of(&bytes).name()
        );
        flags.push(Flag::new("not-utf8", at..at + letter.len_utf8(), message));
    }
}

fn load_skill(file: &Definition, kind: Kind, problems: &mut Vec<Problem>) -> Loading {
    let target = file.target;
    match read_skill_metadata(kind, target.name(), &file.origin(), file.document, problems) {
        Ok(metadata) => {
            let is_chosen_by_model = kind == Kind::Skill
                && metadata.model_invocable
                && manual_switch_in(target.folder()).is_none();
            if is_chosen_by_model { Loading::ByDescription } else { Loading::Otherwise }
        }
        Err(problem) => {
            problems.push(problem);
            Loading::Never
        }
    }
}

fn load_agent(file: &Definition, problems: &mut Vec<Problem>) -> Loading {
    // The rules are read only for what is wrong with them.
    RuleSet::from_map(&file.origin(), file.fields, file.project.places(), problems);
    if file.is_delegate() && !file.fields.closes("disable-model-invocation", true) {
        Loading::ByDescription
    } else {
        Loading::Otherwise
    }
}

/// Flags a file in a folder of agents that is no agent, and returns whether it is one.
fn check_is_agent(file: &Definition, flags: &mut Vec<Flag>) -> bool {
    let target = file.target;
    let harness = target.dialect.harness();
    let agent_keys =
        ["description", "mode", "model", "tools", "permission", "permissions", "disable"];
    let looks_like_agent = file.fields.any(&agent_keys).is_some() || file.patches_builtin();
    let is_side_file = !target.marks_folder() && target.folder().join("AGENT.md").is_file();
    if harness.conventions.every_file_is_an_agent && (is_side_file || !looks_like_agent) {
        let message = format!(
            "{} turns every .md in this folder into an agent, here `{}`; move it out, or give it a \
             `description` and a `mode`",
            harness.title,
            target.name()
        );
        flags.push(Flag::new("stray-agent", file.line_of(""), message));
        return false;
    }
    if file.document.fields.is_none() {
        let message = "has no frontmatter, so it is not an agent; add a `description:` between \
                       two `---` lines, or move it out of this folder";
        flags.push(Flag::new("not-an-agent", file.line_of(""), message));
        return false;
    }
    if file.description.is_empty() && !file.patches_builtin() {
        let message = "has no description, by which callers choose it; add `description:`, saying \
                       what it does and when to use it";
        flags.push(Flag::new("missing-description", file.head(), message));
    }
    true
}
