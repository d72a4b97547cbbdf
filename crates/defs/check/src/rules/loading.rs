//! What the loader says of a file, wherever the file lies and whether or not it wins its name.

use gremio_catalog::frontmatter::Document;
use gremio_catalog::permission::RuleSet;
use gremio_catalog::portability::Sort;
use gremio_catalog::{Dialect, Kind, Problem, exported, read_skill_metadata};
use gremio_sys::encoding::Charset;

use crate::definition::Definition;
use crate::finding::Flag;
use crate::pattern::lists;
use crate::target::Target;

/// Whether a file's inspection finds this code by itself, so that the catalog's word adds nothing.
pub(crate) fn repeats(code: &str) -> bool {
    lists("repaired-yaml missing-description not-an-agent", code)
}

/// For a Markdown file in a place that says nothing of it. Many pages have a `description`.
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

/// Whether models choose it by its description, or `None` if it is not what its folder holds.
pub(super) fn check(file: &Definition, flags: &mut Vec<Flag>) -> Option<bool> {
    let target = file.target;
    let origin = file.origin();
    let mut problems = Vec::new();
    let bytes = std::fs::read(&target.path).unwrap_or_default();
    if str::from_utf8(&bytes).is_err()
        && let charset = Charset::of(&bytes)
        && let Some((at, letter)) = file.text.char_indices().find(|(_, letter)| !letter.is_ascii())
    {
        let message = format!(
            "is not valid UTF-8: gremio reads it as {}, but other harnesses lose some letters; \
             save it as UTF-8",
            charset.name()
        );
        flags.push(Flag::new("not-utf8", at..at + letter.len_utf8(), &message));
    }
    let is_offered = match target.sort {
        Sort::Skill | Sort::Command => {
            let kind = if target.sort == Sort::Skill { Kind::Skill } else { Kind::Command };
            let stated =
                read_skill_metadata(kind, target.name(), &origin, file.document, &mut problems);
            let stated = stated.map_err(|problem| problems.push(problem)).ok();
            stated
                .map(|it| kind == Kind::Skill && it.model_invocable && !is_manual_for_codex(target))
        }
        Sort::Agent => is_agent(file, flags).then(|| {
            RuleSet::from_map(&origin, file.fields, file.project.places(), &mut problems);
            file.is_delegate() && !file.fields.closes("disable-model-invocation", true)
        }),
        Sort::Rule | Sort::Doc => {
            // Cursor writes `globs: *.ts` itself.
            problems.extend(
                file.document.repaired.clone().filter(|_| target.dialect != Dialect::Cursor),
            );
            Some(false)
        }
    };
    flags.extend(problems.into_iter().map(|problem| Flag::of(problem, file.text)));
    is_offered
}

fn is_manual_for_codex(target: &Target) -> bool {
    let path = target.folder().join("agents/openai.yaml");
    let sidecar =
        gremio_catalog::text_file::read(&path).ok().filter(|_| !exported::is_marked(&path));
    let fields = sidecar.and_then(|yaml| gremio_catalog::frontmatter::strict(&yaml).ok());
    fields.is_some_and(|fields| fields.table("policy").closes("allow_implicit_invocation", false))
}

fn is_agent(file: &Definition, flags: &mut Vec<Flag>) -> bool {
    let target = file.target;
    let has_frontmatter = file.document.fields.is_some();
    let has_keys =
        ["description", "mode", "model", "tools", "permission", "permissions", "disable"]
            .iter()
            .any(|key| file.fields.get(key).is_some());
    let is_side_file = !target.marks_folder() && target.folder().join("AGENT.md").is_file();
    if target.dialect == Dialect::OpenCode && (is_side_file || !has_keys && !file.patches_builtin())
    {
        let message = format!(
            "OpenCode turns every .md in this folder into an agent, here `{}`; move it out, or give \
             it a `description` and a `mode`",
            target.name()
        );
        flags.push(Flag::new("stray-agent", file.line_of(""), message));
        return false;
    }
    if !has_frontmatter {
        let message = "has no frontmatter, so it is not an agent; add a `description:` between \
                       two `---` lines, or move it out of this folder";
        flags.push(Flag::new("not-an-agent", file.line_of(""), message));
    } else if file.description.is_empty() && !file.patches_builtin() {
        let message = "has no description, by which callers choose it; add `description:`, saying \
                       what it does and when to use it";
        flags.push(Flag::new("missing-description", file.head(), message));
    }
    has_frontmatter
}
