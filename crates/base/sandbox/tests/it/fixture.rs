use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader, PipeReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use gremio_sandbox::{Backend, Launch, Policy, Process, Sandbox, Setup};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

pub const USUAL: Backend =
    if cfg!(target_os = "macos") { Backend::Seatbelt } else { Backend::Bubblewrap };
#[cfg(target_os = "linux")]
pub const BOTH: [Backend; 2] = [Backend::Bubblewrap, Backend::Landlock];

/// A home, a project and a scratch folder side by side under `/tmp`.
pub struct Fixture {
    pub root: PathBuf,
    pub sandbox: Sandbox,
    pub policy: Policy,
    pub variables: BTreeMap<String, String>,
    pub confined: bool,
    runtime: Runtime,
    _folder: TempDir,
}

pub struct Ran {
    pub status: ExitStatus,
    pub output: String,
    #[cfg(target_os = "linux")]
    pub discarded: Vec<PathBuf>,
}

impl Fixture {
    pub fn new(backend: Backend) -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let root = folder.path().to_owned();
        for name in ["home", "project", "scratch", "bin"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        let real_home = std::env::var("HOME").unwrap_or_default();
        let rustup = std::env::var("RUSTUP_HOME").unwrap_or(format!("{real_home}/.rustup"));
        let search = format!("{}/bin:/usr/bin:{}", root.display(), std::env::var("PATH").unwrap());
        let mut variables = BTreeMap::from([
            ("HOME".to_owned(), format!("{}/home", root.display())),
            ("PATH".to_owned(), search),
            ("RUSTUP_HOME".to_owned(), rustup),
        ]);
        for name in ["RUSTUP_TOOLCHAIN", "JAVA_HOME"] {
            variables.extend(std::env::var(name).ok().map(|value| (name.to_owned(), value)));
        }
        let config =
            "[user]\nname = T\nemail = t@example.com\n[protocol \"file\"]\nallow = always\n";
        fs::write(root.join("home/.gitconfig"), config).unwrap();
        Self {
            sandbox: Sandbox::new(Setup {
                home: root.join("home"),
                variables: variables.clone(),
                scratch: root.join("scratch"),
                only: Some(backend),
            }),
            policy: Policy { project: root.join("project"), edits: true, ..Policy::default() },
            root,
            variables,
            confined: backend != Backend::None,
            runtime: Builder::new_current_thread().enable_all().build().unwrap(),
            _folder: folder,
        }
    }

    /// Stands in for a bubblewrap older than 0.11.
    #[cfg(target_os = "linux")]
    pub fn without_overlay() -> Self {
        let fixture = Self::new(Backend::Bubblewrap);
        let real = fixture.host("command -v bwrap");
        let refuse = "case \"$*\" in *--overlay-src*) exit 1;; esac";
        fixture.install("bwrap", &format!("{refuse}\nexec {} \"$@\"", real.trim()));
        fixture
    }

    pub fn install(&self, name: &str, script: &str) {
        // Written by another process, or a fork in a parallel test could hold it open for writing.
        let path = self.root.join("bin").join(name);
        fs::write(path.with_extension("txt"), format!("#!/bin/sh\n{script}\n")).unwrap();
        self.host(&format!("cp {0}.txt {0}", path.display()));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.policy.project.join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    /// Runs a script outside the sandbox.
    #[track_caller]
    pub fn host(&self, script: &str) -> String {
        let mut command = Command::new("/bin/bash");
        command.args(["-ec", script]).current_dir(&self.policy.project);
        let output = command.env_clear().envs(&self.variables).output().unwrap();
        assert!(output.status.success(), "{script}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Every name, mode and content in the project.
    #[cfg(target_os = "linux")]
    pub fn digest(&self) -> String {
        self.host("find . -printf '%p %m\\n' | sort; find . -type f -exec md5sum {} + | sort")
    }

    pub fn launch(&self, script: &str) -> (Launch, BufReader<PipeReader>) {
        let (reader, writer) = io::pipe().unwrap();
        let launch = Launch {
            program: "/bin/bash".into(),
            arguments: vec!["-ec".into(), script.into()],
            directory: self.policy.project.clone(),
            variables: self.variables.clone(),
            stdin: Stdio::null(),
            stdout: writer.try_clone().unwrap().into(),
            stderr: writer.into(),
            keeps_strays: false,
        };
        (launch, BufReader::new(reader))
    }

    pub fn spawn(&self, launch: Launch) -> Result<Process, gremio_sandbox::SandboxError> {
        let _context = self.runtime.enter();
        self.sandbox.spawn(launch, self.confined.then_some(&self.policy))
    }

    /// Starts a script and returns with its first line of output.
    pub fn start(&self, script: &str) -> (Process, BufReader<PipeReader>, String) {
        let (launch, mut output) = self.launch(script);
        let process = self.spawn(launch).unwrap();
        let mut line = String::new();
        output.read_line(&mut line).unwrap();
        (process, output, line.trim().to_owned())
    }

    pub fn wait(&self, process: &mut Process) -> ExitStatus {
        self.runtime.block_on(process.wait()).unwrap()
    }

    pub fn run(&self, script: &str) -> Ran {
        let (launch, mut reader) = self.launch(script);
        let mut process = self.spawn(launch).unwrap();
        let mut output = String::new();
        reader.read_to_string(&mut output).unwrap();
        let status = self.wait(&mut process);
        Ran {
            status,
            output,
            #[cfg(target_os = "linux")]
            discarded: process.discarded().to_vec(),
        }
    }

    #[track_caller]
    pub fn allows(&self, script: &str) -> String {
        let ran = self.run(script);
        assert!(ran.status.success(), "{}: {script}: {}", self.sandbox.backend(), ran.output);
        ran.output
    }

    /// The script must start and then fail, so that a sandbox that cannot start does not pass.
    #[track_caller]
    pub fn refuses(&self, script: &str) {
        let ran = self.run(&format!("echo started; {script}"));
        let refused = ran.output.starts_with("started") && !ran.status.success();
        assert!(refused, "{}: {script}: {}", self.sandbox.backend(), ran.output);
    }
}
