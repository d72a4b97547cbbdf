//! The marketplaces that settings name, and the sources that they forbid.

use std::io::{self, Write};

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gremio_catalog::fields::{Fields, same_key};
use gremio_catalog::permission::wildcard;
use gremio_catalog::text_file;
use gremio_catalog::{Catalog, Origin, Places, Scope};
use gremio_sys::files::{Draft, Mode};

use crate::address::identity;
use crate::error::UsageError;
use crate::transaction::Transaction;
use crate::{Error, Result, Source};

#[derive(Debug)]
pub struct Marketplace {
    pub name: String,
    pub scope: Scope,
    /// An error says why this marketplace cannot be used, and never stops the others.
    pub source: Result<Source, Arc<Error>>,
}

/// The `[market]` table of one file. A source must pass every one, so no other file can lift it.
struct Restriction {
    file: String,
    scope: Scope,
    /// The only patterns that are allowed, or `None` if all that is not denied may be used.
    only: Option<Vec<String>>,
    denied: Vec<String>,
}

pub struct Settings {
    /// The widest scope comes first and wins a clash of names, so a project cannot redirect a
    /// marketplace of the org's.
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
                settings.marketplaces[at].source = Err(refusal.into());
            }
        }
        Ok(settings)
    }

    /// Reads one file. A key that is misspelt is an error, since it may have been a restriction.
    fn add(&mut self, origin: &Origin, fields: &Fields, places: &Places) -> Result<()> {
        let file = places.show(&origin.path);
        let base = origin.path.parent().unwrap_or(&places.root);
        let invalid = |key: &str, fix: &str| {
            let text = text_file::read(&origin.path).unwrap_or_default();
            let line = text
                .lines()
                .position(|line| line.trim_start_matches([' ', '[', '"']).starts_with(key));
            Error::Usage(UsageError::InvalidSetting {
                line: line.unwrap_or(0) + 1,
                file: file.to_string(),
                key: key.to_string(),
                fix: fix.to_string(),
            })
        };
        for key in ["market", "marketplaces"] {
            if fields.get(key).is_some_and(|value| !value.is_object()) {
                return Err(invalid(key, &format!("write a table, `[{key}]`")));
            }
        }
        let rules = fields.table("market");
        let mut listed = Vec::new();
        let is_known = |key: &&String| {
            ["only_listed", "allow", "deny"].iter().any(|known| same_key(known, key))
        };
        if let Some(key) = rules.0.keys().find(|key| !is_known(key)) {
            return Err(invalid(
                key,
                "the keys of `[market]` are `only_listed`, `allow` and `deny`",
            ));
        }
        for (name, value) in fields.table("marketplaces").0 {
            let written =
                value.as_str().ok_or_else(|| invalid(&name, "give its address, in quotes"))?;
            let source = Source::parse(written, base, places).map_err(|error| {
                let invalid =
                    UsageError::InvalidMarketplace { file: file.clone(), source: error.into() };
                Arc::new(Error::Usage(invalid))
            });
            listed.extend(source.as_ref().map(Source::identity));
            if self.marketplace(&name).is_none() {
                self.marketplaces.push(Marketplace { name, scope: origin.scope, source });
            }
        }
        let patterns =
            |key| rules.list(key).into_iter().map(|written| pattern(&written, base, places));
        let is_closed = rules.closes("only_listed", true) || rules.get("allow").is_some();
        let only = is_closed.then(|| listed.into_iter().chain(patterns("allow")).collect());
        let denied = patterns("deny").collect();
        self.restrictions.push(Restriction { file, scope: origin.scope, only, denied });
        Ok(())
    }

    pub fn marketplace(&self, name: &str) -> Option<&Marketplace> {
        self.marketplaces.iter().find(|marketplace| marketplace.name.eq_ignore_ascii_case(name))
    }

    /// Fails if a wider scope would keep this marketplace from having any effect in `scope`.
    pub fn admit(&self, name: &str, source: &Source, scope: Scope) -> Result<()> {
        if let Some(other) = self.marketplace(name).filter(|other| other.scope < scope) {
            return Err(Error::Usage(UsageError::MarketplaceNameTaken {
                scope: other.scope.as_str().to_string(),
                name: name.to_string(),
            }));
        }
        self.check_restrictions(source, |binding| binding < scope)
    }

    pub(crate) fn permit(&self, source: &Source) -> Result<()> {
        self.check_restrictions(source, |_| true)
    }

    fn check_restrictions(&self, source: &Source, binds: impl Fn(Scope) -> bool) -> Result<()> {
        let identity = source.identity();
        let matches = |pattern: &String| {
            wildcard(pattern, &identity, false)
                || wildcard(&format!("{pattern}/*"), &identity, false)
        };
        let forbids = |restriction: &&Restriction| {
            restriction.denied.iter().any(matches)
                || restriction.only.as_ref().is_some_and(|only| !only.iter().any(matches))
        };
        let mut binding = self.restrictions.iter().filter(|restriction| binds(restriction.scope));
        match binding.find(forbids) {
            None => Ok(()),
            Some(Restriction { file, .. }) => Err(Error::Usage(UsageError::ForbiddenSource {
                address: source.address(),
                file: file.to_string(),
            })),
        }
    }
}

/// A pattern of `allow` or `deny`, in the form of [`Source::identity`].
fn pattern(written: &str, base: &Path, places: &Places) -> String {
    let first = written.split('/').next().unwrap_or_default();
    let plain = if written.starts_with(['.', '/', '~']) || written.starts_with("file://") {
        let path = places.absolute(written.trim_start_matches("file://"), base);
        gremio_catalog::resolve(&path).to_string_lossy().into_owned()
    } else if written.contains('/') && !first.contains(['.', ':', '*']) {
        Source::github(written, places).identity()
    } else if first.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok()) {
        identity(&format!("https://{written}"))
    } else {
        identity(written)
    };
    plain.trim_end_matches(".git").into()
}

/// Names a marketplace in a scope's `gremio.toml`, or with no `source` forgets it. Returns the
/// path of that file.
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
    let _lock = Transaction::begin(path.parent().unwrap_or(folder))?;
    let file = || places.show(&path);
    let old = if path.exists() {
        text_file::read(&path).map_err(|problem| UsageError::UnreadableSettings {
            file: file(),
            message: problem.message,
        })?
    } else {
        String::new()
    };
    let mut document: toml_edit::DocumentMut = old
        .parse()
        .map_err(|error| UsageError::InvalidToml { file: file(), source: Box::new(error) })?;
    let table = document.entry("marketplaces").or_insert(toml_edit::table()).as_table_like_mut();
    let table = table.ok_or_else(|| UsageError::MarketplacesNotATable { file: file() })?;
    match source {
        Some(_) if crate::artifact::slug(name).ok().as_deref() != Some(name) => {
            return Err(Error::Usage(UsageError::UnfitMarketplaceName { name: name.to_string() }));
        }
        Some(source) => {
            table.insert(name, toml_edit::value(source.to_string()));
        }
        None => {
            if table.remove(name).is_none() {
                return Err(
                    UsageError::NoSuchMarketplace { file: file(), name: name.into() }.into()
                );
            }
        }
    }
    replace(&path, &document.to_string()).map_err(Error::writing(&path))?;
    Ok(path)
}

/// The file keeps its mode, since settings may hold an app's token.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    // The caller holds the folder's lock, so no one else uses this name.
    let mut draft = Draft::named(path, ".gremio-settings.tmp", Mode::Kept)?;
    draft.write_all(text.as_bytes())?;
    draft.commit().map(drop)
}
