//! The export of one project to one harness, and what its translations ask about both.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use gremio_catalog::fields::Fields;
use gremio_catalog::portability::{Assessment, Reading, Sort, Subject, assess};
use gremio_catalog::text_file;
use gremio_catalog::trust::{Trust, TrustItem};
use gremio_catalog::{Catalog, Dialect, Origin, Scope, exported, parse, resolve, search};

use crate::harness::{self, Writer};
use crate::item::{Item, State};
use crate::{Options, Target, agent, app, command, rule, skill};

pub(crate) const WIDER: &str = "it would have wider access; pass --allow-wider to export it anyway";

pub(crate) struct Job<'a> {
    pub catalog: &'a Catalog,
    /// The user's, which changes only what is said.
    pub trust: &'a Trust,
    pub to: Dialect,
    pub options: Options,
}

impl Job<'_> {
    /// Skills, commands, agents and docs may be many, so only those that are wanted are translated.
    pub fn translate(&self, is_wanted: &dyn Fn(&Path) -> bool) -> Target {
        let Catalog { skills, commands, agents, apps, docs, .. } = self.catalog;
        let [skills, commands, docs] =
            [skills, commands, docs].map(|all| all.iter().filter(|it| is_wanted(&it.origin.path)));
        let agents = agents
            .iter()
            .filter(|agent| agent.origin.scope == Scope::Project && is_wanted(&agent.origin.path));
        let mut items: Vec<Item> = skills.map(|it| skill::export(self, it)).collect();
        items.extend(commands.map(|it| command::export(self, it)));
        items.extend(agents.map(|it| agent::export(self, it)));
        items.extend(rule::export(self));
        items.extend(apps.iter().map(|app| app::export(self, app)));
        let mut docs_tokens = 0;
        for doc in docs.filter(|_| self.options.docs) {
            let (item, tokens) = skill::pointer(self, doc);
            docs_tokens += tokens;
            items.push(item);
        }
        items.extend(self.untranslated());
        self.screen(&mut items);
        Target { harness: self.to, items, docs_tokens }
    }

    /// What export never writes, so that its absence is no surprise.
    fn untranslated(&self) -> Vec<Item> {
        let Catalog { rules, hooks, tools, .. } = self.catalog;
        let all = (rules.iter().map(|rule| ("permissions", &rule.origin)))
            .chain(hooks.iter().map(|hook| ("hooks", &hook.origin)))
            .chain(tools.iter().map(|tool| ("tool", &tool.origin)));
        let mut all: Vec<_> = all.filter(|(_, origin)| origin.dialect != self.to).collect();
        all.dedup();
        let item = |(kind, origin): (&'static str, &Origin)| {
            let name = origin.path.file_name().unwrap_or_default().to_string_lossy();
            let mut item = self.item(kind, &name, origin);
            item.leave_out(match kind {
                "tool" => "custom tools are not translated; `gremio mcp` can offer them",
                _ => "these bind no agent there; set them in that harness's own settings",
            });
            item
        };
        all.into_iter().map(item).collect()
    }

    /// Leaves out what comes from outside the project, and the second of two that want one place.
    fn screen(&self, items: &mut [Item]) {
        let mut taken = HashMap::new();
        for item in items.iter_mut().filter(|item| !item.outputs.is_empty()) {
            let places =
                item.outputs.iter().map(|output| (output.path.clone(), output.key.clone()));
            let places: Vec<_> = places.collect();
            if !resolve(&self.root().join(&item.source)).starts_with(self.root()) {
                item.leave_out("it lies outside the project; move it in to export it");
            } else if let Some(other) = places.iter().find_map(|place| taken.get(place)) {
                item.leave_out(format!("it would have the same name as {other}; rename one"));
            } else {
                let name = format!("the {} `{}`", item.kind, item.name);
                taken.extend(places.into_iter().map(|place| (place, name.clone())));
            }
        }
    }

    pub fn writer(&self) -> &'static dyn Writer {
        harness::writer(self.to)
    }

    pub fn root(&self) -> &Path {
        &self.catalog.places.root
    }

    pub fn inside<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.root()).unwrap_or(path)
    }

    pub fn item(&self, kind: &'static str, name: &str, origin: &Origin) -> Item {
        Item {
            kind,
            name: name.into(),
            source: self.inside(&origin.path).into(),
            state: State::Exported,
            losses: Vec::new(),
            wider: Vec::new(),
            notes: Vec::new(),
            joined: Vec::new(),
            outputs: Vec::new(),
        }
    }

    /// `None` if the harness reads no such files in a project.
    pub fn reading(&self, sort: Sort) -> Option<&'static Reading> {
        self.to.reading(sort).filter(|reading| !reading.project.is_empty())
    }

    pub fn folder(&self, sort: Sort) -> PathBuf {
        self.reading(sort).map(Reading::folder_for_copies).unwrap_or_default().into()
    }

    /// Where a definition goes. `name` has no ending.
    pub fn file(&self, sort: Sort, name: &str) -> PathBuf {
        let ending = self.reading(sort).and_then(|it| it.endings.split(' ').next());
        self.folder(sort)
            .join(format!("{name}{}", self.writer().ending(sort).or(ending).unwrap_or("")))
    }

    /// The frontmatter of a definition that has a file to itself.
    pub fn fields(&self, origin: &Origin) -> Fields {
        let text = text_file::read(&origin.path).ok().filter(|_| !is_in_settings(origin));
        text.and_then(|text| parse(&origin.path, &text).ok()?.fields).unwrap_or_default()
    }

    /// What the harness makes of the source, if it comes upon it: there, or as `copy`.
    pub fn found(&self, sort: Sort, origin: &Origin, copy: &Path) -> Option<Assessment> {
        let text = text_file::read(&origin.path).ok()?;
        let copy = self.root().join(copy);
        let document = parse(&origin.path, &text).ok()?;
        // People link one harness's folder to another's, or copy it.
        let is_there =
            text_file::read(&copy).is_ok_and(|it| it == text) && !exported::is_marked(&copy);
        let path = if is_there { &copy } else { &origin.path };
        let subject = Subject { sort, path, dialect: origin.dialect, document: &document };
        Some(assess(self.to, &subject, &self.catalog.places)).filter(|it| it.finds || is_there)
    }

    /// Marks the item as read where it is, with what the harness misses in it.
    pub fn leave_in_place(&self, found: &Assessment, item: &mut Item) {
        item.state = State::InPlace;
        for remark in &found.remarks {
            item.lose(format!("{} {}", self.to.title(), remark.message));
        }
    }

    /// The gate for whatever loses a limit.
    pub fn refuse_if_wider(&self, item: &mut Item) {
        if !item.wider.is_empty() && !self.options.allow_wider {
            item.leave_out(WIDER);
        }
    }

    pub fn note_untrusted(&self, power: Option<TrustItem>, item: &mut Item) {
        if let Some(power) = power.filter(|it| !it.is_idle() && !self.trust.covers(it)) {
            // An app's command line may hold a secret.
            let what = if item.kind == "app" { "is a server" } else { &power.what };
            item.note(format!(
                "it {what}, which you have not trusted in gremio; {} may not ask",
                self.to.title()
            ));
        }
    }
}

/// A name that every harness takes, and that cannot lead out of a folder.
pub(crate) fn slug(name: &str) -> String {
    let folded = search::fold(name);
    let words: Vec<&str> =
        folded.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug: String = words.join("-").chars().take(64).collect();
    if slug.is_empty() { "unnamed".into() } else { slug.trim_end_matches('-').into() }
}

/// The [`slug`] of the item's name, which is a loss if it is another.
pub(crate) fn rename(item: &mut Item) -> String {
    let name = slug(&item.name);
    if name != item.name {
        item.lose(format!("it is called `{name}` there"));
    }
    name
}

/// Whether a definition is an entry of a settings file, and not a file of its own.
pub(crate) fn is_in_settings(origin: &Origin) -> bool {
    ["opencode.json", "opencode.jsonc", "config.toml"].iter().any(|it| origin.path.ends_with(it))
}
