//! This node's side of the rooms: the project, the models, and a folder for copies of what the
//! store holds.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use gremio_agent::Model;
use gremio_catalog::permission::{Policy, Verdict};
use gremio_catalog::{Catalog, HardLimits, Places, Scope, resolve};
use gremio_host::{Choice, DeviceRegistry, Finder, Keys, Models};
use gremio_session::Embedded;
use gremio_sys::files::create_private_folder;
use gremio_sys::lock;

use crate::{Error, Result};

pub(crate) struct Workspace {
    /// The server's own catalog, from which each person's is derived.
    pub base: Catalog,
    pub models: Models,
    pub finder: Arc<Finder>,
    /// All rooms share one capture of a device.
    pub device_registry: DeviceRegistry,
    embedded: Arc<dyn Embedded>,
    /// The embedded model is fetched at the first turn, so that the server starts at once.
    model: Mutex<Option<Model>>,
    folder: PathBuf,
}

/// The name of a project's rooms among those of this machine.
pub(crate) fn project_key(places: &Places) -> String {
    gremio_sys::text::sha256(places.root.as_os_str().as_encoded_bytes())[..16].into()
}

impl Workspace {
    pub fn new(mut base: Catalog, embedded: Arc<dyn Embedded>) -> Result<Self> {
        // Undo would take back other agents' work too.
        base.settings.undo = false;
        // No member may add to what the operator trusts.
        base.trust = base.trust.borrowed();
        // What the operator set up for another harness, such as their mail, is theirs alone.
        base.apps.retain(|app| {
            app.origin.scope != Scope::User || app.origin.path.starts_with(&base.places.config)
        });
        let places = &base.places;
        let models =
            Models::new(Keys::load(places), &base.settings, None).map_err(Error::invalid)?;
        let model = match &models.main {
            Choice::Embedded(_) => None,
            remote => Some(models.connect_to(remote).map_err(Error::invalid)?),
        };
        let folder = places.data.join("rooms").join(project_key(places));
        // The sandbox can hide only what exists.
        for hidden in [&folder, &places.output(), &places.config] {
            create_private_folder(hidden)?;
        }
        Ok(Self {
            finder: Arc::new(embedded.finder(places)),
            device_registry: DeviceRegistry::new(&base, &models.keys),
            model: Mutex::new(model),
            base,
            models,
            embedded,
            folder,
        })
    }

    /// The server's main model. The first call may download it, so this blocks.
    pub fn model(&self) -> Result<Model> {
        let mut known = lock(&self.model);
        if let Some(model) = &*known {
            return Ok(model.clone());
        }
        let models = &self.models;
        let model = gremio_session::reach_model(models, &models.main, &self.base, &*self.embedded)
            .map_err(Error::unavailable)?;
        *known = Some(model.clone());
        Ok(model)
    }

    /// Whether the settings name any device.
    pub fn has_devices(&self) -> bool {
        !self.base.settings.devices.is_empty()
    }

    /// The folder that holds this node's copy of each person's library.
    pub fn libraries_folder(&self) -> PathBuf {
        self.folder.join("people")
    }

    /// The folder that holds this node's copies of a room's uploads.
    pub fn uploads_folder(&self, room: &str) -> PathBuf {
        self.room_folder(room).join("uploads")
    }

    /// The folder that holds this node's files for a room.
    pub fn room_folder(&self, room: &str) -> PathBuf {
        self.folder.join("rooms").join(room)
    }

    pub fn delete_room_folder(&self, room: &str) -> Result<()> {
        let folder = self.room_folder(room);
        if folder.exists() {
            std::fs::remove_dir_all(folder)?;
        }
        Ok(())
    }

    /// Loads the catalog that has `library` as the user's scope. An agent in `room` can read that
    /// room's uploads and the `borrowed` folders, and nothing else of the server's.
    pub fn catalog(&self, library: &Path, room: Option<&str>, borrowed: Vec<PathBuf>) -> Catalog {
        let server = &self.base.places;
        let mut shown = vec![library.to_path_buf()];
        shown.extend(borrowed);
        let mut output = None;
        if let Some(room) = room {
            let folder = self.room_folder(room).join("output");
            // If this fails, so does the first tool that needs the folder, and it says why.
            let _ = create_private_folder(&folder);
            shown.extend([self.uploads_folder(room), folder.clone()]);
            output = Some(folder);
        }
        let mut hidden = vec![server.data.join("rooms"), server.output(), server.config.clone()];
        let sealed = gremio_host::sealed(server).into_iter();
        hidden.extend(sealed.filter(|path| !path.starts_with(&server.config)));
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
            ..server.clone()
        })
    }

    /// Returns a test of whether everyone in a room may be shown a file. They may if it is one of
    /// the project's, and the default agent could read it without asking.
    pub fn shareable_files(&self) -> impl Fn(&Path) -> bool + '_ {
        let places = &self.base.places;
        let mut private = gremio_host::sealed(places).to_vec();
        private.extend([places.data.clone(), places.config.clone()]);
        let agent = gremio_session::default_agent(&self.base).ok();
        let policy = agent.map(|agent| Policy::new(&self.base, agent));
        move |path| {
            let real = resolve(path);
            let Ok(relative) = real.strip_prefix(&places.root) else { return false };
            let is_in_git = relative.iter().any(|name| name == ".git");
            if is_in_git || private.iter().any(|folder| real.starts_with(folder)) {
                return false;
            }
            let Some(policy) = &policy else { return false };
            policy.judge_real_path("read", &real).verdict == Verdict::Allow
        }
    }
}
