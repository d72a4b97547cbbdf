//! `gremio convert`: makes an agent of a skill, or a skill of an agent.

mod answer;
mod text;

use std::fs;
use std::path::{Path, PathBuf};

use gremio_catalog::exported::{ExportedCopies, Manifest, Record, digest};
use gremio_catalog::permission::Policy;
use gremio_catalog::{Catalog, Dialect, Kind, Origin, Scope, find, near_misses};
use serde_json::json;

use super::new::{self, scaffold};
use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

#[derive(clap::Args)]
pub struct Arguments {
    /// A skill or an agent, or the path of its file
    name: String,
    /// Needed only when both have that name
    #[arg(long)]
    to: Option<Target>,
    /// Print the new file, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    Skill,
    Agent,
}

pub fn run(arguments: &Arguments) -> Result {
    let catalog = setup::catalog(setup::places()?, false);
    let places = &catalog.places;
    let wanted = &arguments.name;
    let path = places.absolute(wanted, &places.cwd);
    let is_at = |origin: &Origin| {
        origin.path == path || wanted.contains('/') && origin.path.parent() == Some(&path)
    };
    let skill =
        catalog.skills.iter().find(|skill| is_at(&skill.origin)).or(find(&catalog.skills, wanted));
    let agent =
        catalog.agents.iter().find(|agent| is_at(&agent.origin)).or(find(&catalog.agents, wanted));
    let skill =
        skill.filter(|found| found.kind == Kind::Skill && arguments.to != Some(Target::Skill));
    let agent = agent.filter(|found| {
        found.origin.scope != Scope::Builtin && arguments.to != Some(Target::Agent)
    });
    let (origin, name) = match (skill, agent) {
        (Some(_), Some(_)) => {
            return Err(Failure::usage(format!(
                "`{wanted}` is a skill and an agent; add --to skill or --to agent"
            )));
        }
        (Some(skill), None) => (&skill.origin, scaffold::slug(&skill.name)),
        (None, Some(agent)) => (&agent.origin, scaffold::slug(&agent.name)),
        (None, None) => return Err(unknown(&catalog, arguments)),
    };
    let (kind, marker) =
        if skill.is_some() { ("agent", "AGENT.md") } else { ("skill", "SKILL.md") };
    let base = if origin.scope == Scope::Project { &places.root } else { &places.home };
    let from = &origin.path;
    let to = base.join(format!(".agents/{kind}s")).join(&name).join(marker);
    let taken = if skill.is_some() {
        catalog.agent(&name).map(|agent| &agent.origin)
    } else {
        find(&catalog.skills, &name).map(|skill| &skill.origin)
    };
    let folder = own_folder(from);
    check_movable(
        origin,
        &to,
        taken,
        skill.is_some_and(|skill| skill.plugin_root.is_some()) || name.is_empty(),
        &catalog,
    )?;

    let source = gremio_catalog::text_file::read(from)
        .map_err(|problem| Failure::usage(screen::problem(&problem, places)))?;
    let document = gremio_catalog::parse(from, &source)
        .map_err(|problem| Failure::usage(screen::problem(&problem, places)))?;
    let mut converted = match (skill, agent) {
        (Some(skill), _) => {
            let beside = to
                .parent()
                .filter(|_| !skill.side_files().is_empty())
                .map(|parent| parent.strip_prefix(&places.root).unwrap_or(parent));
            // A skill that asked for a read-only agent must not become one that edits.
            let runner = skill.agent.as_ref().and_then(|_| catalog.fork_agent(skill));
            let is_read_only =
                runner.is_some_and(|agent| Policy::new(&catalog, agent).hides("edit"));
            text::to_agent(
                skill,
                &name,
                &document,
                beside.map(Path::to_string_lossy).as_deref(),
                is_read_only,
            )
        }
        (None, Some(agent)) => text::to_skill(agent, &name, &document),
        (None, None) => return Err(unknown(&catalog, arguments)),
    };
    if let Some(skill) = skill {
        if !skill.tools.is_empty() {
            converted.lost.push("its `tools/` no longer load; move them to .agents/tools".into());
        }
        let users = catalog.agents.iter().filter(|agent| agent.skills.contains(&skill.name));
        converted.lost.extend(
            users.map(|agent| format!("`{}` can no longer be equipped with it", agent.name)),
        );
    }
    let records = Manifest::read(&places.root).unwrap_or_default().outputs;
    let mut exported =
        ExportedCopies::all(&places.root, &records, |source| places.root.join(source) == *from)
            .pop();
    // What export put beside the source would move with it, and so out of the manifest's sight.
    let is_inside = |copy: &mut Record| {
        folder.is_some_and(|folder| copy.path.starts_with(folder))
            && fs::read(&copy.path).is_ok_and(|bytes| digest(&bytes) == copy.sha256)
    };
    let inside: Vec<_> =
        exported.iter_mut().flat_map(|group| group.copies.extract_if(.., is_inside)).collect();
    let stale: Vec<_> =
        exported.iter().flat_map(|group| &group.copies).map(|copy| &copy.path).collect();
    if !arguments.dry_run {
        replace(from, folder, &to, &converted.text)?;
        for copy in inside.iter().filter_map(|copy| copy.path.strip_prefix(folder?).ok()) {
            let moved = to.with_file_name(copy);
            fs::remove_file(&moved).map_err(Failure::writing(&moved))?;
            let _ = fs::remove_dir(moved.with_file_name(""));
        }
    }
    match (arguments.json, arguments.dry_run) {
        (true, _) => screen::json(&json!({
            "kind": kind,
            "name": name,
            "from": from,
            "path": to,
            "text": converted.text,
            "lost": converted.lost,
            "stale": stale,
        })),
        (false, true) => screen::print(&converted.text),
        (false, false) => {
            screen::line(&format!("{} is now the {kind} {}", places.show(from), places.show(&to)))
        }
    }
    for lost in &converted.lost {
        screen::note(&format!("warning: {lost}"));
    }
    if let Some(exported) = exported.as_ref().filter(|_| !stale.is_empty()) {
        let paths: Vec<String> = stale.iter().map(|path| places.show(path)).collect();
        screen::note(&format!(
            "warning: what was exported of it {} stale, in {}; {} replaces that",
            if arguments.dry_run { "would be" } else { "is now" },
            paths.join(", "),
            exported.command()
        ));
    }
    if !arguments.dry_run {
        new::review(&to, places);
    }
    if origin.dialect != Dialect::Standard && origin.scope == Scope::Project && !arguments.dry_run {
        screen::note(&format!(
            "`gremio export --to {}` gives it to {} again.",
            origin.dialect.id(),
            origin.dialect.title()
        ));
    }
    Ok(Exit::Done)
}

fn unknown(catalog: &Catalog, Arguments { name, to, .. }: &Arguments) -> Failure {
    let names = catalog
        .skills
        .iter()
        .map(|skill| &*skill.name)
        .chain(catalog.agents.iter().map(|agent| &*agent.name));
    let near = near_misses(names, name).into_iter().find(|near| near != name);
    let hint = near
        .map_or(format!("`gremio why {name}` says more"), |near| format!("did you mean `{near}`?"));
    let what = match to {
        Some(Target::Agent) => "skill",
        Some(Target::Skill) => "agent",
        None => "skill or agent",
    };
    Failure::usage(format!("there is no {what} `{name}` with a file of its own; {hint}"))
}

/// The folder that a `SKILL.md` or an `AGENT.md` has to itself.
fn own_folder(file: &Path) -> Option<&Path> {
    let is_marker = ["skill.md", "agent.md"]
        .iter()
        .any(|marker| file.file_name().is_some_and(|name| name.eq_ignore_ascii_case(marker)));
    file.parent().filter(|parent| {
        is_marker
            && !["skills", "skill", "agents", "agent"].iter().any(|shared| parent.ends_with(shared))
    })
}

fn check_movable(
    origin: &Origin,
    to: &Path,
    taken: Option<&Origin>,
    is_foreign: bool,
    catalog: &Catalog,
) -> Result<()> {
    let from = &origin.path;
    let places = &catalog.places;
    let is_settings = from.to_string_lossy().contains(".json") || from.ends_with("config.toml");
    let is_linked = from.is_symlink() || own_folder(from).is_some_and(Path::is_symlink);
    let in_the_way: Option<PathBuf> = taken
        .map(|origin| origin.path.clone())
        .or(to.parent().filter(|parent| parent.exists()).map(Into::into));
    let is_in_plugin = from.iter().any(|part| part == "plugins");
    let cause = if origin.scope == Scope::Org || is_foreign || is_settings || is_in_plugin {
        "belongs to a plugin, the org or a settings file; copy it into .agents first".into()
    } else if is_linked {
        "is a link, and others may use what it points to; put a copy in its place first".into()
    } else if own_folder(from).is_some_and(|folder| to.starts_with(folder)) {
        "holds the whole project; move it into a folder of its own first".into()
    } else if let Some(path) = in_the_way {
        format!("cannot be converted, as that name is taken by {}; rename one", places.show(&path))
    } else {
        return Ok(());
    };
    Err(Failure::usage(format!("{} {cause}", places.show(from))))
}

/// The new text is on disk before the old goes, so a crash leaves both and never neither.
fn replace(from: &Path, folder: Option<&Path>, to: &Path, text: &str) -> Result<()> {
    let (Some(folder), Some(new_folder), Some(old), Some(new)) =
        (folder, to.parent(), from.file_name(), to.file_name())
    else {
        new::create(to, text, 0o666)?;
        return fs::remove_file(from).map_err(Failure::writing(from));
    };
    new::create(&folder.join(new), text, 0o666)?;
    let moved = fs::create_dir_all(new_folder.parent().unwrap_or(new_folder))
        .and_then(|()| fs::rename(folder, new_folder));
    if moved.is_err() {
        let _ = fs::remove_file(folder.join(new));
    }
    moved.and_then(|()| fs::remove_file(new_folder.join(old))).map_err(Failure::writing(to))
}
