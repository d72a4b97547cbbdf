//! Which credentials common programs need. A wrong guess costs one more step, since a command that
//! lacks one is told how to ask for it.

use std::path::{Path, PathBuf};

use gremio_catalog::Places;
use gremio_catalog::text_file;

use super::Analysis;
use super::programs::among;

/// A store, the programs that use it online, and the subcommands that do; none listed means all.
const USERS: &[(&str, &str, &str)] = &[
    ("ssh", "ssh scp sftp ssh-add ssh-copy-id rsync", ""),
    ("github", "gh hub", ""),
    ("gitlab", "glab", ""),
    ("aws", "aws sam cdk", ""),
    ("gcloud", "gcloud gsutil bq", ""),
    ("azure", "az", ""),
    ("kubernetes", "kubectl helm", ""),
    ("terraform", "terraform tofu pulumi", ""),
    ("hosting", "doctl hcloud oci fly flyctl netlify vercel wrangler cloudflared rclone", ""),
    ("databases", "psql pg_dump mysql mysqldump", ""),
    ("docker", "docker podman", "push pull login"),
    ("npm", "npm pnpm yarn bun", "publish unpublish deprecate dist-tag owner whoami"),
    ("python", "pip pip3 pipx uv uvx poetry conda mamba micromamba", ""),
    ("pypi", "twine", ""),
    ("cargo", "cargo", "publish yank owner"),
    ("maven", "mvn mvnw", ""),
    ("gradle", "gradle gradlew", ""),
    ("ruby", "bundle", ""),
    ("ruby", "gem", "push yank owner"),
    ("composer", "composer", ""),
    ("nuget", "dotnet nuget", ""),
    ("huggingface", "hf huggingface-cli", ""),
    ("passwords", "op bw vault", ""),
];
const INSTALLERS: &str = "npm npx pnpm yarn bun";

impl Analysis {
    /// The stores that its programs would use, online.
    pub fn stores_needed(&self, has_private_npm: bool, places: &Places) -> Vec<&'static str> {
        let mut stores = Vec::new();
        for words in &self.programs {
            let Some((program, arguments)) = words.split_first() else { continue };
            let verb =
                arguments.iter().find(|word| !word.starts_with('-')).map_or("", String::as_str);
            for (store, programs, verbs) in USERS {
                if among(programs, program) && (verbs.is_empty() || among(verbs, verb)) {
                    stores.push(*store);
                }
            }
            if among(INSTALLERS, program) && has_private_npm {
                stores.push("npm");
            }
            if program == "git" {
                stores.extend(for_git(verb, arguments, &self.new_remotes(), places));
            }
        }
        stores.sort_unstable();
        stores.dedup();
        stores
    }

    /// The addresses that the line gives to remotes, which git's settings do not have yet.
    fn new_remotes(&self) -> Vec<String> {
        let sets_one = |words: &&Vec<String>| match &words[..] {
            [git, remote, verb, ..] => {
                git == "git" && remote == "remote" && among("add set-url", verb)
            }
            _ => false,
        };
        let words = self.programs.iter().filter(sets_one).flatten();
        words.filter(|word| is_url(word)).cloned().collect()
    }

    /// The desktop's message bus, if the line's git or `gh` would ask a keyring for its password.
    pub fn keyring_needed(&self, places: &Places) -> Option<PathBuf> {
        let bus = Path::new(places.variable("XDG_RUNTIME_DIR")?).join("bus");
        let stores = self.stores_needed(false, places);
        let read = |name: &str| text_file::read(&places.home.join(name)).ok();
        let for_git = || {
            let configs = [".gitconfig", ".config/git/config"].into_iter().filter_map(read);
            configs
                .collect::<String>()
                .lines()
                .any(|line| line.contains("libsecret") || line.contains("credential-manager"))
        };
        let for_gh =
            || read(".config/gh/hosts.yml").is_some_and(|hosts| !hosts.contains("oauth_token"));
        let is_needed =
            (stores.contains(&"git") && for_git()) || (stores.contains(&"github") && for_gh());
        Some(bus).filter(|bus| is_needed && bus.exists())
    }

    /// The repositories on this machine that the line's `git push` would write to.
    pub fn local_remotes_pushed_to(&self, places: &Places) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for words in
            self.programs.iter().filter(|words| words.starts_with(&["git".into(), "push".into()]))
        {
            let urls =
                remote_urls(places.project(), words).into_iter().chain(words[2..].iter().cloned());
            let paths =
                urls.map(|url| places.absolute(url.trim_start_matches("file://"), &places.root));
            let is_repository =
                |path: &PathBuf| path.join("HEAD").is_file() || path.join(".git").is_dir();
            folders.extend(paths.filter(is_repository).map(|path| gremio_catalog::resolve(&path)));
        }
        folders
    }
}

fn for_git(
    verb: &str,
    arguments: &[String],
    new_remotes: &[String],
    places: &Places,
) -> Vec<&'static str> {
    if !among("push pull fetch clone ls-remote submodule lfs", verb) {
        return Vec::new();
    }
    let mut urls: Vec<String> = arguments.iter().filter(|word| is_url(word)).cloned().collect();
    // What is fetched by its full address over HTTPS is usually public.
    let needs_password = urls.is_empty() || verb == "push";
    if urls.is_empty() && verb != "clone" {
        urls = remote_urls(places.project(), arguments);
        urls.extend_from_slice(new_remotes);
    }
    let mut stores = Vec::new();
    for url in urls.iter().filter(|url| is_url(url)) {
        if url.starts_with("ssh://") || !url.contains("://") {
            stores.push("ssh");
        } else if url.starts_with("http") && needs_password {
            stores.extend(["git", "netrc"]);
            // The forges' own programs act as git's credential helpers.
            stores.extend(["github", "gitlab"].into_iter().filter(|forge| url.contains(forge)));
        }
    }
    stores
}

/// With a scheme, or in the form `user@host:path`. A refspec such as `main:main` is none.
fn is_url(word: &str) -> bool {
    let host = word.split_once(':').map_or("", |(host, _)| host);
    word.contains("://") || (host.contains(['@', '.']) && !host.contains('/'))
}

/// The addresses of the remote that `arguments` name, or else of all.
fn remote_urls(project: &Path, arguments: &[String]) -> Vec<String> {
    let config = text_file::read(&project.join(".git/config")).unwrap_or_default();
    let mut remotes: Vec<(&str, &str)> = Vec::new();
    let mut name = "";
    for line in config.lines().map(str::trim) {
        if line.starts_with('[') {
            name = line.split('"').nth(1).unwrap_or_default();
        } else if let Some((key, url)) = line.split_once('=')
            && among("url pushurl", key.trim())
        {
            remotes.push((name, url.trim()));
        }
    }
    let is_named = |name: &str| arguments.iter().any(|word| word == name);
    if remotes.iter().any(|(name, _)| is_named(name)) {
        remotes.retain(|(name, _)| is_named(name));
    }
    remotes.into_iter().map(|(_, url)| url.to_owned()).collect()
}
