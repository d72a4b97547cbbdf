//! The marketplaces that settings name, and the sources that they forbid.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use gremio_catalog::fields::{Fields, same_key};
use gremio_catalog::permission::wildcard;
use gremio_catalog::text_file;
use gremio_catalog::{Catalog, Origin, Places, Scope};

use crate::address::identity;
use crate::transaction::Transaction;
use crate::{Error, Result, Source};

#[derive(Debug)]
pub struct Marketplace {
    pub name: String,
    pub scope: Scope,
    /// The error is why it cannot be used. One such never stops the others.
    pub source: std::result::Result<Source, String>,
}

/// One file's word. Each binds on its own, so no other file can lift it.
struct Restriction {
    file: String,
    scope: Scope,
    /// `None` if all that is not denied may be used.
    only: Option<Vec<String>>,
    denied: Vec<String>,
}

pub struct Settings {
    /// The widest scope first. It keeps its names: a project cannot redirect the org's.
    pub marketplaces: Vec<Marketplace>,
    restrictions: Vec<Restriction>,
}

impl Settings {
    pub(crate) fn read(catalog: &Catalog) -> Result<Self> {
        let places = &catalog.places;
        let mut settings = Self { marketplaces: Vec::new(), restrictions: Vec::new() };
        for (origin, fields) in &catalog.settings.market {
            settings.add(origin, fields, places)?;
        }
        for at in 0..settings.marketplaces.len() {
            if let Ok(source) = &settings.marketplaces[at].source
                && let Err(refusal) = settings.permit(source)
            {
                settings.marketplaces[at].source = Err(refusal.to_string());
            }
        }
        Ok(settings)
    }

    /// A slip is an error, since what it was meant to say may be a restriction.
    fn add(&mut self, origin: &Origin, fields: &Fields, places: &Places) -> Result<()> {
        let file = places.show(&origin.path);
        let base = origin.path.parent().unwrap_or(&places.root);
        let invalid = |key: &str, fix: &str| {
            let text = text_file::read(&origin.path).unwrap_or_default();
            let line = text
                .lines()
                .position(|line| line.trim_start_matches([' ', '[', '"']).starts_with(key));
            Error::Usage(format!("{file}:{}: `{key}` cannot be used; {fix}", line.unwrap_or(0) + 1))
        };
        for key in ["market", "marketplaces"] {
            if fields.get(key).is_some_and(|it| !it.is_object()) {
                return Err(invalid(key, &format!("write a table, `[{key}]`")));
            }
        }
        let rules = fields.table("market");
        let mut listed = Vec::new();
        let is_known =
            |key: &&String| ["only_listed", "allow", "deny"].iter().any(|it| same_key(it, key));
        if let Some(key) = rules.0.keys().find(|key| !is_known(key)) {
            return Err(invalid(
                key,
                "the keys of `[market]` are `only_listed`, `allow` and `deny`",
            ));
        }
        for (name, value) in fields.table("marketplaces").0 {
            let written =
                value.as_str().ok_or_else(|| invalid(&name, "give its address, in quotes"))?;
            let source =
                Source::parse(written, base, places).map_err(|error| format!("{file}: {error}"));
            listed.extend(source.as_ref().map(Source::identity));
            if self.marketplace(&name).is_none() {
                self.marketplaces.push(Marketplace { name, scope: origin.scope, source });
            }
        }
        let patterns = |key| rules.list(key).into_iter().map(|it| pattern(&it, base, places));
        let is_closed = rules.closes("only_listed", true) || rules.get("allow").is_some();
        let only = is_closed.then(|| listed.into_iter().chain(patterns("allow")).collect());
        let denied = patterns("deny").collect();
        self.restrictions.push(Restriction { file, scope: origin.scope, only, denied });
        Ok(())
    }

    pub fn marketplace(&self, name: &str) -> Option<&Marketplace> {
        self.marketplaces.iter().find(|marketplace| marketplace.name.eq_ignore_ascii_case(name))
    }

    /// Whether naming a marketplace in a scope would have any effect.
    pub fn admit(&self, name: &str, source: &Source, scope: Scope) -> Result<()> {
        if let Some(other) = self.marketplace(name).filter(|it| it.scope < scope) {
            return Err(Error::Usage(format!(
                "the {}'s settings already name `{name}`; choose another name",
                other.scope.as_str()
            )));
        }
        self.judge(source, |it| it < scope)
    }

    pub(crate) fn permit(&self, source: &Source) -> Result<()> {
        self.judge(source, |_| true)
    }

    fn judge(&self, source: &Source, binds: impl Fn(Scope) -> bool) -> Result<()> {
        let identity = source.identity();
        let names = |pattern: &String| {
            wildcard(pattern, &identity, false)
                || wildcard(&format!("{pattern}/*"), &identity, false)
        };
        let forbids = |it: &&Restriction| {
            it.denied.iter().any(names)
                || it.only.as_ref().is_some_and(|only| !only.iter().any(names))
        };
        match self.restrictions.iter().filter(|restriction| binds(restriction.scope)).find(forbids)
        {
            None => Ok(()),
            Some(Restriction { file, .. }) => Err(Error::Usage(format!(
                "{} is forbidden by `[market]` in {file}; `gremio market list` shows the marketplaces that you may use",
                source.address()
            ))),
        }
    }
}

/// In the form of [`Source::identity`].
fn pattern(written: &str, base: &Path, places: &Places) -> String {
    let first = written.split('/').next().unwrap_or_default();
    let plain = if written.starts_with(['.', '/', '~']) || written.starts_with("file://") {
        let path = places.absolute(written.trim_start_matches("file://"), base);
        gremio_catalog::resolve(&path).to_string_lossy().into_owned()
    } else if written.contains('/') && !first.contains(['.', ':', '*']) {
        Source::github(written, places).identity()
    } else if first.rsplit_once(':').is_some_and(|it| it.1.parse::<u16>().is_ok()) {
        identity(&format!("https://{written}"))
    } else {
        identity(written)
    };
    plain.trim_end_matches(".git").into()
}

/// Names a marketplace in a scope's `gremio.toml`, or with no `source` forgets it. Returns that file.
pub fn set_marketplace(
    places: &Places,
    scope: Scope,
    name: &str,
    source: Option<&Source>,
) -> Result<PathBuf> {
    let folder = match scope {
        Scope::Project => &places.root,
        Scope::User => &places.config,
        Scope::Org | Scope::Builtin => &places.org,
    };
    let path = gremio_catalog::resolve(&folder.join("gremio.toml"));
    let _turn = Transaction::begin(path.parent().unwrap_or(folder))?;
    let broken = |cause: String| Error::Usage(format!("{} {cause}", places.show(&path)));
    let old = if path.exists() {
        text_file::read(&path).map_err(|error| broken(error.message))?
    } else {
        String::new()
    };
    let mut document: toml_edit::DocumentMut =
        old.parse().map_err(|error| broken(format!("is not valid TOML: {error}")))?;
    let table = document.entry("marketplaces").or_insert(toml_edit::table()).as_table_like_mut();
    let table = table.ok_or_else(|| broken("has a `marketplaces` that is not a table".into()))?;
    match source {
        Some(_) if crate::artifact::slug(name).ok().as_deref() != Some(name) => {
            return Err(Error::Usage(format!(
                "`{name}` cannot be a marketplace's name; use lower-case letters, digits and hyphens"
            )));
        }
        Some(source) => _ = table.insert(name, toml_edit::value(source.to_string())),
        None => {
            _ = table
                .remove(name)
                .ok_or_else(|| broken(format!("names no marketplace `{name}`")))?
        }
    }
    replace(&path, &document.to_string()).map_err(Error::writing(&path))?;
    Ok(path)
}

/// In one step, and with the same mode, since settings may hold an app's token.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let mode = path.metadata().map_or(Permissions::from_mode(0o666), |it| it.permissions());
    // The caller holds the folder's lock, so a draft that is there was left by a crash.
    let folder = path.parent().unwrap_or(path);
    let draft = ".gremio-settings.tmp";
    let _ = std::fs::remove_file(folder.join(draft));
    let mut file = tempfile::Builder::new()
        .prefix(draft)
        .rand_bytes(0)
        .permissions(mode)
        .tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
