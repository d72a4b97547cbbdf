//! This node's side of the rooms: the project, the models, and a folder for copies of what the store holds.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use gremio_agent::{Model, lock};
use gremio_catalog::permission::{Policy, Verdict};
use gremio_catalog::{Catalog, HardLimits, Places, Scope, resolve};
use gremio_host::{Choice, DeviceRegistry, Finder, Keys, Models, create_private};
use gremio_session::Embedded;
use gremio_session::voice::Transcriber;

use crate::{Error, Result, Rooms, blocking};

/// A catalog of thousands of skills takes megabytes.
const MOST_CATALOGS: usize = 16;

pub(crate) struct Workspace {
    pub base: Catalog,
    pub models: Models,
    pub finder: Arc<Finder>,
    /// All rooms share one capture of a device.
    pub device_registry: DeviceRegistry,
    pub transcriber: Transcriber,
    pub menus: crate::menu::Menus,
    embedded: Arc<dyn Embedded>,
    /// The embedded model is fetched at the first turn, so that the server starts at once.
    model: Mutex<Option<Model>>,
    folder: PathBuf,
    /// By library, with its version.
    catalogs: Mutex<HashMap<PathBuf, (String, Arc<Catalog>)>>,
}

/// Names a project's rooms among those of this machine.
pub(crate) fn key(places: &Places) -> String {
    gremio_sys::text::sha256(places.root.as_os_str().as_encoded_bytes())[..16].into()
}

impl Workspace {
    pub fn new(mut base: Catalog, embedded: Arc<dyn Embedded>) -> Result<Self> {
        // Undo would take back other agents' work too, and no member may add to the operator's trust.
        (base.settings.no_undo, base.trust) = (true, base.trust.borrowed());
        // What the operator set up for another harness, such as their mail, is theirs alone.
        base.apps.retain(|app| {
            app.origin.scope != Scope::User || app.origin.path.starts_with(&base.places.config)
        });
        let places = &base.places;
        let models =
            Models::new(Keys::load(places), &base.settings, None).map_err(Error::invalid)?;
        let model = match &models.main {
            Choice::Remote { service, name } => {
                Some(models.connect(service, name).map_err(Error::invalid)?)
            }
            Choice::Embedded(_) => None,
        };
        let folder = places.data.join("rooms").join(key(places));
        // The sandbox can hide only what exists.
        [&folder, &places.output(), &places.config]
            .into_iter()
            .try_for_each(|it| create_private(it))?;
        let finder = Arc::new(embedded.finder(places));
        let (menus, catalogs) = Default::default();
        let device_registry = DeviceRegistry::new(&base, &models.keys);
        let transcriber = Transcriber::new(&base, embedded.clone());
        Ok(Self {
            base,
            device_registry,
            transcriber,
            models,
            finder,
            menus,
            embedded,
            model: model.into(),
            folder,
            catalogs,
        })
    }

    /// It may download.
    pub fn model(&self) -> Result<Model> {
        let mut model = lock(&self.model);
        let reach =
            || gremio_session::reach(&self.models, &self.models.main, &self.base, &*self.embedded);
        let reached = model
            .take()
            .map_or_else(reach, Ok)
            .map_err(|error| Error::Unavailable(error.to_string()))?;
        Ok(model.insert(reached).clone())
    }

    pub fn libraries(&self) -> PathBuf {
        self.folder.join("people")
    }

    fn room(&self, room: &str) -> PathBuf {
        self.folder.join("rooms").join(room)
    }

    pub fn uploads(&self, room: &str) -> PathBuf {
        self.room(room).join("uploads")
    }

    pub fn forget(&self, room: &str) -> Result<()> {
        let folder = self.room(room);
        Ok(if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }?)
    }

    /// What applies with `library` as the user's scope. An agent in `room` can read that room's
    /// uploads and the `lent` folders, and nothing else of the server's.
    pub fn catalog(&self, library: &Path, room: Option<&str>, lent: Vec<PathBuf>) -> Catalog {
        let own = &self.base.places;
        let output = room.map(|it| self.room(it).join("output"));
        let mut shown = [vec![library.to_path_buf()], lent].concat();
        shown.extend(room.map(|it| self.uploads(it)).into_iter().chain(output.clone()));
        output.iter().for_each(|it| drop(create_private(it)));
        let mut hidden = vec![own.data.join("rooms"), own.output(), own.config.clone()];
        hidden
            .extend(gremio_host::sealed(own).into_iter().filter(|it| !it.starts_with(&own.config)));
        let hard_limits = HardLimits {
            hidden,
            shown,
            library: Some(library.into()),
            output,
            ..HardLimits::default()
        };
        let config_home = library.join(".config");
        self.base.moved_to(Places {
            config: config_home.join("gremio"),
            config_home,
            hard_limits: Some(hard_limits.into()),
            ..own.clone()
        })
    }

    /// Whether everyone may be shown a file: one of the project's, that an agent could read unasked.
    pub fn sharing(&self) -> impl Fn(&Path) -> bool + '_ {
        let base = &self.base;
        let sealed = gremio_host::sealed(&self.base.places);
        let policy = gremio_session::choose_agent(&Default::default(), base, None)
            .ok()
            .map(|agent| Policy::new(base, agent));
        move |path| {
            let real = resolve(path);
            let is_own = sealed
                .iter()
                .chain([&base.places.data, &base.places.config])
                .any(|it| real.starts_with(it));
            let is_inside = real
                .strip_prefix(&base.places.root)
                .is_ok_and(|it| it.iter().all(|name| name != ".git"));
            is_inside
                && !is_own
                && policy.as_ref().is_some_and(|policy| {
                    policy.judge_real_path("read", &real).verdict == Verdict::Allow
                })
        }
    }
}

impl Rooms {
    /// What a person can name: the org's definitions, their library's and the project's.
    pub(crate) async fn catalog_of(&self, person: &str) -> Result<Arc<Catalog>> {
        let (library, version) = self.library_of(person).await?;
        let workspace = self.workspace.clone();
        let known = lock(&workspace.catalogs)
            .get(&library)
            .filter(|it| it.0 == version)
            .map(|it| it.1.clone());
        blocking(move || {
            if let Some(catalog) = known.filter(|it| !it.is_stale(&[])) {
                return Ok(catalog);
            }
            let catalog = Arc::new(workspace.catalog(&library, None, Vec::new()));
            let mut catalogs = lock(&workspace.catalogs);
            if catalogs.len() >= MOST_CATALOGS {
                catalogs.clear();
            }
            catalogs.insert(library, (version, catalog.clone()));
            Ok(catalog)
        })
        .await
    }
}
