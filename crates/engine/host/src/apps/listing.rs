//! What an app offers, and the copy on disk that lets a local one stay stopped until it is called.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use gremio_catalog::Places;
use gremio_mcp::{Client, Error, Tool};
use serde::{Deserialize, Serialize};

use super::launch::{Local, digest};

/// A command such as `npx server@latest` changes with no sign on this machine.
const MAX_AGE: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Listing {
    /// The tools, sorted by name.
    pub tools: Vec<Tool>,
    pub has_resources: bool,
    pub instructions: Option<String>,
}

impl Listing {
    pub async fn fetch(client: &Client) -> Result<Self, Error> {
        let mut tools = client.tools().await?;
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        let has_resources = client.has_resources();
        let instructions = client.instructions();
        Ok(Self { tools, has_resources, instructions })
    }
}

pub(super) struct Cache {
    path: PathBuf,
    /// A digest of the size and time of each file that the command or its variables name.
    stamp: String,
}

impl Cache {
    pub fn new(places: &Places, local: &Local) -> Self {
        let Local { program, arguments, directory, variables } = local;
        let name = digest(&format!("{:?}", (program, arguments, directory, variables)));
        let named = arguments.iter().chain(variables.values()).map(|word| directory.join(word));
        let files = named.chain([program.clone()]).filter_map(|path| fs::metadata(path).ok());
        let stamps: Vec<_> = files
            .filter(|file| file.is_file())
            .map(|file| (file.len(), file.modified().ok()))
            .collect();
        let path = places.cache.join("apps").join(name + ".json");
        Self { path, stamp: digest(&format!("{stamps:?}")) }
    }

    pub fn load(&self) -> Option<Listing> {
        let age = fs::metadata(&self.path).ok()?.modified().ok()?.elapsed().ok()?;
        let (stamp, listing): (String, Listing) =
            serde_json::from_slice(&fs::read(&self.path).ok()?).ok()?;
        (stamp == self.stamp && age < MAX_AGE).then_some(listing)
    }

    /// A failure only means that the app starts sooner next time.
    pub fn save(&self, listing: &Listing) {
        if let Ok(json) = serde_json::to_string(&(&self.stamp, listing)) {
            let _ = gremio_sys::files::replace_cached(&self.path, &json);
        }
    }

    pub fn forget(&self) {
        let _ = fs::remove_file(&self.path);
    }
}
