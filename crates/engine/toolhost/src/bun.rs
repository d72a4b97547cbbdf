//! Fetches one pinned release of Bun from the npm registry.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use gremio_catalog::Places;
use sha2::{Digest, Sha512};

use crate::assets;

pub const VERSION: &str = "1.5.0";
/// The SHA-512 of each `@oven/bun-<platform>` archive, as in `tests/tools/package-lock.json`.
const CHECKSUMS: [(&str, &str); 6] = [
    (
        "linux-x64",
        "D42dKQKqEJGGJ7ECSHkF8BV2M/nTP6ZJPr1p1ph3LHo79R4WPicLRDewd9O7yLRnExExNmr033YebWE8INHAPg==",
    ),
    (
        "linux-aarch64",
        "2wuCl4uzDRyEcce91YcO/znzgCJPHNQ4tWp8tA24hreFW0jVlOwochNZ4ikPQ7rLFuh13ZpnWj766m3JcrVYhQ==",
    ),
    (
        "linux-x64-musl",
        "GMoAjsyAqgmE/8oOvyzs836TnfCbdzm3lH1ydY8W3SfttCw8WyfgrN/NSGep9umWH9wNYsjxHNv/IBXpDgTarA==",
    ),
    (
        "linux-aarch64-musl",
        "uHMFw7IYa4SdOzGx2VOspHzhfnokhjDzijTBIXmLDLMlhruztINa8fPrglLXcO+NW72EczF1u/Uh6mFKs+tizQ==",
    ),
    (
        "darwin-x64",
        "89GflEv5byPV6J6z+Zxu0l6HOxoNp69bY1gDezNp9Cxjb1Oy+ZHf8+9XrOfEdPxgAItKGsQBzaJTGtHdFYEJRg==",
    ),
    (
        "darwin-aarch64",
        "4TxAYZCfVYcbjWLSCJQHnSHy6MO+XcVeyntguKYiUZfuYsQAVb3M0urLb4e6GkUosL6r3hfbZUwvjKTiG3uNNQ==",
    ),
];
const MAX_ARCHIVE_BYTES: usize = 256 << 20;
const MAX_REDIRECTS: usize = 5;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why Bun could not be fetched.
#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("Bun has no build for {platform}")]
    NoBuild { platform: String },
    #[error("the download failed: {0}")]
    Download(#[source] Cause),
    #[error("the download does not have the pinned checksum")]
    Checksum,
    #[error("cannot write {}: {source}", .path.display())]
    Unwritable { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Interrupted(#[from] tokio::task::JoinError),
}

/// Where Bun is once it has been fetched.
pub(crate) fn program(cache: &Path) -> PathBuf {
    cache.join(format!("tools/bun/{VERSION}/bun"))
}

fn platform() -> String {
    let system = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    let processor = std::env::consts::ARCH.replace("x86_64", "x64");
    // A static gremio runs with glibc or musl, so how it was built does not tell which is here.
    let is_musl = Path::new("/etc/alpine-release").exists();
    format!("{system}-{processor}{}", if is_musl { "-musl" } else { "" })
}

/// Downloads Bun, and returns its path. Nothing is unpacked unless the archive has the pinned
/// checksum.
pub async fn fetch(places: &Places) -> Result<PathBuf, FetchError> {
    let platform = platform();
    let pinned = CHECKSUMS.iter().find(|(name, _)| *name == platform);
    let (_, checksum) = pinned.ok_or_else(|| FetchError::NoBuild { platform: platform.clone() })?;
    let registry = ["npm_config_registry", "NPM_CONFIG_REGISTRY"]
        .iter()
        .find_map(|name| places.variable(name))
        .unwrap_or("https://registry.npmjs.org")
        .trim_end_matches('/');
    let url = format!("{registry}/@oven/bun-{platform}/-/bun-{platform}-{VERSION}.tgz");
    let archive = download(url).await.map_err(FetchError::Download)?;
    tracing::debug!(platform, version = VERSION, bytes = archive.len(), "downloaded Bun");
    let program = program(&places.cache);
    let unpacking = tokio::task::spawn_blocking(move || {
        if base64::engine::general_purpose::STANDARD.encode(Sha512::digest(&archive)) != *checksum {
            return Err(FetchError::Checksum);
        }
        unpack(&archive, &program)
            .map_err(|source| FetchError::Unwritable { path: program.clone(), source })?;
        Ok(program)
    });
    unpacking.await?
}

async fn download(mut url: String) -> Result<Vec<u8>, Cause> {
    for _ in 0..=MAX_REDIRECTS {
        let client =
            gremio_sys::http::client(&url)?.read_timeout(Duration::from_secs(60)).build()?;
        // A registry's address may hold a password.
        let mut response = client.get(&url).send().await.map_err(|error| error.without_url())?;
        let location = response.headers().get("location");
        if let Some(location) = location.filter(|_| response.status().is_redirection()) {
            url = response.url().join(location.to_str()?)?.into();
            continue;
        }
        if !response.status().is_success() {
            return Err(format!("the registry answered {}", response.status()).into());
        }
        let mut bytes = Vec::new();
        while bytes.len() <= MAX_ARCHIVE_BYTES
            && let Some(chunk) = response.chunk().await?
        {
            bytes.extend_from_slice(&chunk);
        }
        return Ok(bytes);
    }
    Err("the registry redirects without end".into())
}

fn unpack(archive: &[u8], program: &Path) -> io::Result<()> {
    let folder = program.parent().unwrap_or(program);
    let draft = assets::draft_of(folder)?;
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        if entry.path()?.ends_with("bin/bun") {
            let mut file = fs::File::create(draft.path().join("bun"))?;
            io::copy(&mut entry, &mut file)?;
            file.set_permissions(Permissions::from_mode(0o755))?;
            file.sync_all()?;
            return assets::publish(draft.path(), folder);
        }
    }
    Err(io::Error::other("the archive holds no `bin/bun`"))
}

#[test]
fn the_pinned_release_is_the_tested_one() {
    let lock = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../tests/tools/package-lock.json");
    let lock: serde_json::Value =
        serde_json::from_slice(&fs::read(lock).expect("a lock file")).expect("JSON");
    for (platform, checksum) in CHECKSUMS {
        let package = &lock["packages"][format!("node_modules/@oven/bun-{platform}")];
        assert_eq!(package["version"], VERSION);
        assert_eq!(package["integrity"], format!("sha512-{checksum}"));
    }
}
