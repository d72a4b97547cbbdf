//! Tells a command's programs where its proxy is.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use gremio_sys::{files, programs};

const LOOPBACK_NAMES: &str = "localhost,127.0.0.1,::1,0.0.0.0";
/// Node 22 can follow the proxy too, but then warns at each start, which fails tests of what a
/// program prints.
const FIRST_QUIET_NODE: u32 = 24;

/// Replaces the user's own proxy variables, which the proxy follows itself.
pub(crate) fn add(variables: &mut BTreeMap<String, String>, port: u16, scratch: &Path) {
    let url = format!("http://127.0.0.1:{port}");
    // Some libraries fail at start on a `socks5://` address, so every variable has the HTTP one.
    for (name, value) in [
        ("http_proxy", &*url),
        ("https_proxy", &url),
        ("all_proxy", &url),
        ("no_proxy", LOOPBACK_NAMES),
    ] {
        variables.insert(name.into(), value.into());
        variables.insert(name.to_uppercase(), value.into());
    }
    for name in ["YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"] {
        variables.insert(name.into(), url.clone());
    }
    let search = variables.get("PATH").cloned().unwrap_or_default();
    if node_version(&search).is_some_and(|version| version >= FIRST_QUIET_NODE) {
        variables.insert("NODE_USE_ENV_PROXY".into(), "1".into());
    }

    // `JAVA_TOOL_OPTIONS` would reach every Java program, but each would print it.
    let mut java = "-Daether.connector.http.useSystemProperties=true".to_owned();
    for scheme in ["http", "https"] {
        java += &format!(" -D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}");
    }
    for name in ["MAVEN_OPTS", "GRADLE_OPTS", "SBT_OPTS"] {
        let options = variables.entry(name.into()).or_default();
        *options = format!("{options} {java}").trim_start().into();
    }

    let folder = scratch.join("bin");
    if let Some(ssh) = programs::find("ssh", Some(&search))
        && write_ssh_script(&folder).is_ok()
    {
        variables.insert("PATH".into(), format!("{}:{search}", folder.display()));
        variables.insert("GREMIO_SSH".into(), ssh.display().to_string());
        variables.insert("GREMIO_PROXY_PORT".into(), port.to_string());
    }
}

/// The major version, from Node's headers. The program is not run, since the project may own it.
fn node_version(search: &str) -> Option<u32> {
    let node = programs::find("node", Some(search))?.canonicalize().ok()?;
    let header = node.ancestors().nth(2)?.join("include/node/node_version.h");
    let header = fs::read_to_string(Some(header).filter(|header| header.is_file())?).ok()?;
    header.split_once("#define NODE_MAJOR_VERSION")?.1.split_whitespace().next()?.parse().ok()
}

fn write_ssh_script(folder: &Path) -> io::Result<()> {
    let script = folder.join("ssh");
    if script.exists() {
        return Ok(());
    }
    files::create_private_folder(folder)?;
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o700).open(script)?;
    file.write_all(include_bytes!("ssh.bash"))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn only_a_node_that_would_not_warn_is_told_to_follow_the_proxy() {
        for (version, is_told) in [(22, false), (24, true)] {
            let top = tempfile::tempdir().unwrap();
            let [bin, include] = ["bin", "include/node"].map(|name| top.path().join(name));
            fs::create_dir_all(&include).unwrap();
            fs::create_dir(&bin).unwrap();
            fs::write(bin.join("node"), "").unwrap();
            fs::set_permissions(bin.join("node"), fs::Permissions::from_mode(0o755)).unwrap();
            let header = format!("#define NODE_MAJOR_VERSION {version}\n");
            fs::write(include.join("node_version.h"), header).unwrap();
            let mut variables = BTreeMap::from([("PATH".into(), bin.display().to_string())]);
            add(&mut variables, 1, top.path());
            assert_eq!(variables.contains_key("NODE_USE_ENV_PROXY"), is_told);
        }
    }
}
