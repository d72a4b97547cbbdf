//! The export of one project to one harness, and what its translations ask about both.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gremio_catalog::fields::Fields;
use gremio_catalog::harness::{FileFormat, Harness, Writer};
use gremio_catalog::portability::{Assessment, Sort, Subject, assess};
use gremio_catalog::trust::{Trust, TrustItem};
use gremio_catalog::writing::{Context, Item, ItemKind, State, portable_name};
use gremio_catalog::{Origin, Scope, exported, parse, resolve, text_file};

use crate::{Options, Target, agent, app, command, rule, skill};

/// Why an item that loses a limit is left out.
pub(crate) const WIDER: &str = "it would have wider access; pass --allow-wider to export it anyway";

pub(crate) struct Job<'a> {
    pub context: Context<'a>,
    /// What the user trusts. It changes only what is said, and never what is written.
    pub trust: &'a Trust,
    pub options: Options,
}

impl Job<'_> {
    /// Translates the project. Skills, commands, agents and docs may be many, so of those only the
    /// files that are wanted are translated.
    pub fn translate(&self, is_wanted: &dyn Fn(&Path) -> bool) -> Target {
        let catalog = self.context.catalog;
        let mut items = Vec::new();
        for skill in catalog.skills.iter().filter(|skill| is_wanted(&skill.origin.path)) {
            items.push(skill::export(self, skill));
        }
        for command in catalog.commands.iter().filter(|command| is_wanted(&command.origin.path)) {
            items.push(command::export(self, command));
        }
        for agent in &catalog.agents {
            if agent.origin.scope == Scope::Project && is_wanted(&agent.origin.path) {
                items.push(agent::export(self, agent));
            }
        }
        items.extend(rule::export(self));
        items.extend(catalog.apps.iter().map(|app| app::export(self, app)));
        let mut docs_tokens = 0;
        if self.options.docs {
            for doc in catalog.docs.iter().filter(|doc| is_wanted(&doc.origin.path)) {
                let (item, tokens) = skill::export_doc(self, doc);
                docs_tokens += tokens;
                items.push(item);
            }
        }
        items.extend(self.untranslated());
        self.leave_out_unwritable(&mut items);
        tracing::debug!(to = ?self.context.to, items = items.len(), "translated");
        Target { harness: self.context.to, items, docs_tokens }
    }

    /// An item for each thing that export never writes, so that its absence is no surprise.
    fn untranslated(&self) -> Vec<Item> {
        let catalog = self.context.catalog;
        let mut files: Vec<(ItemKind, &Origin)> = Vec::new();
        files.extend(catalog.rules.iter().map(|rules| (ItemKind::Permissions, &rules.origin)));
        files.extend(catalog.hooks.iter().map(|hook| (ItemKind::Hooks, &hook.origin)));
        files.extend(catalog.tools.iter().map(|tool| (ItemKind::Tool, &tool.origin)));
        files.retain(|(_, origin)| !self.is_own(origin));
        files.dedup();
        let mut items = Vec::new();
        for (kind, origin) in files {
            let name = origin.path.file_name().unwrap_or_default().to_string_lossy();
            let mut item = self.context.item(kind, &name, origin);
            item.leave_out(match kind {
                ItemKind::Tool => "custom tools are not translated; `gremio mcp` can offer them",
                _ => "these bind no agent there; set them in that harness's own settings",
            });
            items.push(item);
        }
        items
    }

    /// Leaves out what comes from outside the project, and the second of two that want one place.
    fn leave_out_unwritable(&self, items: &mut [Item]) {
        let root = self.context.root();
        let mut taken_by = HashMap::new();
        for item in items.iter_mut().filter(|item| !item.outputs.is_empty()) {
            let outputs = item.outputs.iter();
            let places: Vec<_> =
                outputs.map(|output| (output.path.clone(), output.key.clone())).collect();
            if !resolve(&root.join(&item.source)).starts_with(root) {
                item.leave_out("it lies outside the project; move it in to export it");
            } else if let Some(other) = places.iter().find_map(|place| taken_by.get(place)) {
                item.leave_out(format!("it would have the same name as {other}; rename one"));
            } else {
                let name = format!("the {} `{}`", item.kind, item.name);
                taken_by.extend(places.into_iter().map(|place| (place, name.clone())));
            }
        }
    }

    /// The harness that is exported to.
    pub fn harness(&self) -> &'static Harness {
        self.context.harness()
    }

    pub fn writer(&self) -> &'static dyn Writer {
        self.harness().writer
    }

    /// Whether a file is in one of that harness's own folders.
    pub fn is_own(&self, origin: &Origin) -> bool {
        origin.dialect == self.context.to
    }

    /// How the harness reads a sort of file, or `None` if it reads none in a project.
    pub fn format(&self, sort: Sort) -> Option<&'static FileFormat> {
        self.context.to.format(sort).filter(|format| !format.project_folders.is_empty())
    }

    /// The folder that copies of this sort go in.
    pub fn folder(&self, sort: Sort) -> PathBuf {
        self.format(sort).map(FileFormat::folder_for_copies).unwrap_or_default().into()
    }

    /// Where the copy of a definition goes. `name` has no ending.
    pub fn file(&self, sort: Sort, name: &str) -> PathBuf {
        let own = self.harness().own_endings.iter().find(|(_, marked)| *marked == sort);
        let required = self.format(sort).and_then(|format| format.endings.first());
        let ending = own.map(|(ending, _)| ending).or(required).unwrap_or(&"");
        self.folder(sort).join(format!("{name}{ending}"))
    }

    /// What the harness makes of a source, if it comes upon it: where it is, or as `copy`.
    pub fn assess_if_found(&self, sort: Sort, origin: &Origin, copy: &Path) -> Option<Assessment> {
        let text = text_file::read(&origin.path).ok()?;
        let copy = self.context.root().join(copy);
        let document = parse(&origin.path, &text).ok()?;
        // People link one harness's folder to another's, or copy it.
        let is_copied_by_hand = text_file::read(&copy).is_ok_and(|copied| copied == text)
            && !exported::is_marked(&copy);
        let path = if is_copied_by_hand { &copy } else { &origin.path };
        let subject = Subject { sort, path, dialect: origin.dialect, document: &document };
        let assessment = assess(self.context.to, &subject, &self.context.catalog.places);
        (assessment.finds || is_copied_by_hand).then_some(assessment)
    }

    /// Marks the item as read where it is, with what the harness misses in it.
    pub fn leave_in_place(&self, assessment: &Assessment, item: &mut Item) {
        item.state = State::InPlace;
        for remark in &assessment.remarks {
            item.lose(format!("{} {}", self.harness().title, remark.message));
        }
    }

    /// Leaves out an item that loses a limit, unless the person allows that.
    pub fn refuse_if_wider(&self, item: &mut Item) {
        if !item.wider.is_empty() && !self.options.allow_wider {
            item.leave_out(WIDER);
        }
    }

    /// Notes that the copy gives the harness something that the user has not trusted in gremio.
    pub fn note_if_untrusted(&self, needed: Option<TrustItem>, item: &mut Item) {
        let Some(needed) = needed else { return };
        if needed.is_idle() || self.trust.covers(&needed) {
            return;
        }
        // An app's command line may hold a secret.
        let what = if item.kind == ItemKind::App { "is a server" } else { &needed.what };
        let harness = self.harness().title;
        item.note(format!(
            "it {what}, which you have not trusted in gremio; {harness} may not ask"
        ));
    }
}

/// The frontmatter of a definition that has a file to itself.
pub(crate) fn frontmatter(origin: &Origin) -> Fields {
    if is_in_settings(origin) {
        return Fields::default();
    }
    let text = text_file::read(&origin.path).ok();
    text.and_then(|text| parse(&origin.path, &text).ok()?.fields).unwrap_or_default()
}

/// The name of the item's copy. If that is not its own name, the change is recorded as a loss.
pub(crate) fn name_copy(item: &mut Item) -> String {
    let name = portable_name(&item.name);
    if name != item.name {
        item.lose(format!("it is called `{name}` there"));
    }
    name
}

/// Whether a definition is an entry of a settings file, and not a file of its own.
pub(crate) fn is_in_settings(origin: &Origin) -> bool {
    let mut names = Harness::all().flat_map(|harness| harness.settings_with_definitions);
    names.any(|name| origin.path.ends_with(name))
}
