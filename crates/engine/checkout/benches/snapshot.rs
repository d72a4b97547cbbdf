//! Times each step of a turn's record, and `git status`, in a repository of 100,000 files.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs;
use std::process::Command;
use std::time::{Duration, Instant};

use gremio_checkout::Snapshots;

const FILES: usize = 100_000;
const TURNS: u64 = 9;

fn main() -> Result<(), Box<dyn Error>> {
    let root = tempfile::tempdir()?;
    let project = root.path().join("project");
    let file = |n: usize| project.join(format!("module{}/part{}/file{n}.rs", n / 1000, n / 25));
    for n in 0..FILES {
        fs::create_dir_all(file(n).with_file_name(""))?;
        fs::write(file(n), format!("// {n}\n").repeat(20))?;
    }
    let variables = BTreeMap::from([("PATH".to_owned(), std::env::var("PATH")?)]);
    let git = |words: &str| -> Result<Duration, Box<dyn Error>> {
        let start = Instant::now();
        let mut command = Command::new("git");
        command.args(words.split(' ')).current_dir(&project).env_clear().envs(&variables);
        let output = command.output()?;
        assert!(output.status.success(), "{output:?}");
        Ok(start.elapsed())
    };
    git("init")?;
    // Git then writes one pack, as a clone has, rather than a file for each blob.
    git("-c core.bigFileThreshold=1 add .")?;
    git("-c user.name=B -c user.email=b@example.com -c gc.auto=0 commit -qm files")?;
    std::thread::sleep(Duration::from_secs(2));
    git("status")?;

    let snapshots = Snapshots::new(&project, &root.path().join("store"), &variables);
    let mut times = [const { Vec::new() }; 4];
    for turn in 0..TURNS {
        times[0].push(git("status")?);
        let start = Instant::now();
        snapshots.begin(turn)?;
        times[1].push(start.elapsed());
        for n in 0..10 {
            fs::write(file(n * 9000 + turn as usize), "edited\n")?;
        }
        fs::write(project.join(format!("new{turn}")), "created\n")?;
        let start = Instant::now();
        snapshots.pause(turn)?;
        times[2].push(start.elapsed());
        let start = Instant::now();
        assert_eq!(snapshots.finish(turn)?.changed.len(), 11);
        times[3].push(start.elapsed());
    }
    for (name, mut times) in ["git status", "snapshot", "look", "finish"].into_iter().zip(times) {
        let first = times[0];
        times.sort();
        println!("{name:10}  first {first:.0?}  median {:.0?}", times[times.len() / 2]);
    }
    Ok(())
}
