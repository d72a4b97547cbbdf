//! Times `bash -c 'printf x'` from `spawn` to the end of `wait`, in a repository with a cargo
//! cache.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::process::{Command, Stdio};
use std::time::Instant;

use gremio_sandbox::{Backend, Launch, Policy, Sandbox, Setup};

const RUNS: usize = 200;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let root = tempfile::tempdir()?;
    let [home, project, scratch] =
        ["home", "project", "scratch"].map(|name| root.path().join(name));
    for folder in [&home.join(".cargo/registry"), &home.join("data"), &project, &scratch] {
        fs::create_dir_all(folder)?;
    }
    fs::write(project.join("Cargo.toml"), "")?;
    Command::new("git").args(["init", "-q"]).current_dir(&project).status()?;
    let variables = BTreeMap::from([("PATH".to_owned(), std::env::var("PATH")?)]);
    let policy = Policy {
        project: project.clone(),
        edits: true,
        read_only: vec![project.join("gremio.toml")],
        hidden: vec![home.join("data")],
        ..Policy::default()
    };
    for backend in [Backend::None, Backend::Bubblewrap, Backend::Landlock, Backend::Seatbelt] {
        let home = home.clone();
        let scratch = scratch.clone();
        let only = Some(backend);
        let sandbox = Sandbox::new(Setup { home, scratch, variables: variables.clone(), only });
        let start = Instant::now();
        if sandbox.backend() != backend {
            continue;
        }
        let probe = start.elapsed();
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let launch = Launch {
                program: "/bin/bash".into(),
                arguments: vec!["-c".into(), "printf x".into()],
                directory: project.clone(),
                variables: variables.clone(),
                stdin: Stdio::null(),
                stdout: Stdio::null(),
                stderr: Stdio::inherit(),
                keeps_strays: true,
            };
            let start = Instant::now();
            let mut process =
                sandbox.spawn(launch, (backend != Backend::None).then_some(&policy))?;
            assert!(process.wait().await?.success());
            times.push(start.elapsed());
        }
        times.sort();
        let fastest = times[0];
        let median = times[RUNS / 2];
        println!("{backend:10}  probe {probe:.1?}  median {median:.1?}  fastest {fastest:.1?}");
    }
    Ok(())
}
