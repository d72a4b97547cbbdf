//! Choosing and downloading, against a hub on loopback.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use gremio_local::{Hub, LocalError, ModelFiles, Progress, SHORT_LIST};
use gremio_testkit::{Response, Server};
use serde_json::json;
use tempfile::{TempDir, tempdir};

use crate::tiny::Tiny;

const PLENTY: u64 = 64_000_000_000;

struct Setup {
    server: Server,
    home: TempDir,
}

impl Setup {
    /// Every file of the repositories whose address holds `open` is the tiny GGUF, passed through
    /// `deliver`. All else is forbidden.
    fn new(
        open: &'static str,
        deliver: impl Fn(Response) -> Response + Send + Sync + 'static,
    ) -> Self {
        let gguf = Tiny::default().gguf();
        let server = Server::with(move |request| {
            let file = |body: &[u8]| {
                Response::new(200, "application/octet-stream", body)
                    .header("etag", "\"0123\"")
                    .header("x-repo-commit", &"c".repeat(40))
                    .header("connection", "close")
            };
            let entry =
                |path| json!({"type": "file", "oid": "1", "size": gguf.len(), "path": path});
            if !request.target.contains(open) {
                Response::new(403, "text/plain", "").header("connection", "close")
            } else if request.target.starts_with("/api/") {
                Response::json(200, &["m-F16.gguf", "m-Q4_K_M.gguf", "README.md"].map(entry).into())
            } else if request.method == "HEAD" {
                file(b"")
            } else {
                deliver(file(&gguf))
            }
        });
        Self { server, home: tempdir().expect("a scratch folder") }
    }

    fn hub(&self, more: &[(&str, &str)]) -> Hub {
        let home = self.home.path().to_string_lossy();
        let url = self.server.url();
        let variables = [more, &[("HOME", &home), ("HF_ENDPOINT", &url)]].concat();
        let find = |name: &str| {
            let (_, value) = variables.iter().find(|(variable, _)| *variable == name)?;
            Some(value.to_string())
        };
        Hub::new(&find).with_memory(PLENTY)
    }
}

fn fetch(hub: &Hub, choice: &str) -> (Result<ModelFiles, LocalError>, Vec<Progress>) {
    let events = Arc::new(Mutex::new(Vec::new()));
    let log = events.clone();
    let files = hub.fetch(choice, Arc::new(move |event| log.lock().expect("no panic").push(event)));
    (files, events.lock().expect("no panic").clone())
}

fn problem(hub: &Hub, choice: &str) -> String {
    fetch(hub, choice).0.expect_err("no model").to_string()
}

#[tokio::test]
async fn the_default_is_the_first_that_fits_and_downloads() {
    let setup = Setup::new("Qwen3", |whole| whole);
    let (files, events) = fetch(&setup.hub(&[]).with_memory(6_000_000_000), "default");
    let files = files.unwrap();
    let reason = "it needs 7.4 GB of memory and 6.0 GB is free".into();
    let expected = [
        Progress::Skipped { name: "Qwen3-4B".into(), reason },
        Progress::Downloading { name: "Qwen3-1.7B".into(), bytes: SHORT_LIST[1].download_bytes },
    ];
    assert_eq!((files.name.as_str(), &events[..2]), ("Qwen3-1.7B", &expected[..]));
    assert_eq!(events.last(), Some(&Progress::Downloaded { bytes: files.bytes }));
    assert!(
        setup.server.received().iter().all(|request| request.header("authorization").is_none())
    );
}

#[test]
fn a_model_that_cannot_change_files_is_used_only_by_name() {
    let setup = Setup::new("Qwen3-0.6B", |whole| whole);
    let hub = setup.hub(&[]);
    assert_eq!(fetch(&hub, "Qwen3-0.6B").0.unwrap().name, "Qwen3-0.6B");
    assert!(matches!(fetch(&hub, "default").0, Err(LocalError::NoneUsable { .. })));
}

#[test]
fn a_cached_model_starts_without_a_request() {
    let setup = Setup::new("Qwen3-1.7B", |whole| whole);
    let hub = setup.hub(&[]);
    assert!(!hub.is_cached(&SHORT_LIST[1]));
    fetch(&hub, "qwen3-1.7b").0.unwrap();
    assert!(hub.is_cached(&SHORT_LIST[1]));

    let requests = setup.server.received().len();
    for choice in ["", "auto", "Qwen3-1.7B", "Qwen/Qwen3-1.7B-GGUF"] {
        let (files, events) = fetch(&hub, choice);
        assert_eq!((files.unwrap().name.as_str(), events), ("Qwen3-1.7B", vec![]));
    }
    assert_eq!(setup.server.received().len(), requests);
}

#[test]
fn any_repository_gives_its_best_file_and_gets_the_token() {
    let setup = Setup::new("acme/m", |whole| whole);
    let (files, events) = fetch(&setup.hub(&[("HF_TOKEN", "made-up")]), "acme/m");
    let bytes = files.unwrap().bytes;
    assert_eq!(events[0], Progress::Downloading { name: "acme/m".into(), bytes });
    let last = setup.server.received().pop().unwrap();
    assert_eq!(last.target, "/acme/m/resolve/main/m-Q4_K_M.gguf");
    assert_eq!(last.header("authorization"), Some("Bearer made-up"));
    assert!(fetch(&setup.hub(&[("HF_HUB_OFFLINE", "1")]), "acme/m").0.is_ok());
}

#[test]
fn the_token_does_not_follow_a_redirect_to_another_origin() {
    let storage = Setup::new("/", |whole| whole);
    let location = format!("{}/blob", storage.server.url());
    let server = Server::with(move |_| {
        Response::new(302, "text/plain", "")
            .header("location", &location)
            .header("etag", "\"of-the-redirect\"")
            .header("x-linked-etag", "\"4567\"")
            .header("x-repo-commit", "abc")
    });
    let setup = Setup { server, home: tempdir().unwrap() };
    fetch(&setup.hub(&[("HF_TOKEN", "made-up")]), "Qwen3-4B").0.unwrap();

    let tokens = |server: &Server| -> Vec<Option<String>> {
        let received = server.received();
        received.iter().map(|request| request.header("authorization").map(String::from)).collect()
    };
    assert_eq!(tokens(&setup.server), vec![Some("Bearer made-up".to_string()); 2]);
    assert_eq!(tokens(&storage.server), [None]);

    // This is the layout that Hugging Face's own clients read.
    let folder = setup.home.path().join(".cache/huggingface/hub/models--Qwen--Qwen3-4B-GGUF");
    assert_eq!(fs::read_to_string(folder.join("refs/main")).unwrap(), "abc");
    let link = fs::read_link(folder.join("snapshots/abc/Qwen3-4B-Q4_K_M.gguf")).unwrap();
    assert_eq!(link, Path::new("../../blobs/4567"));
}

#[test]
fn a_hub_that_never_sends_a_byte_is_given_up() {
    // The system accepts connections to a listener, which then never answers them.
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", mute.local_addr().unwrap());
    let setup = Setup::new("/", |whole| whole);
    let hub = setup.hub(&[("HF_ENDPOINT", &endpoint), ("HF_HUB_DOWNLOAD_TIMEOUT", "1")]);
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(problem(&hub, "Qwen3-4B")));
    let problem = receiver.recv_timeout(Duration::from_secs(60)).expect("it gives up");
    let expected = format!("cannot reach {endpoint}: nothing arrived for 1 s");
    assert!(problem.starts_with(&expected), "{problem}");
}

#[test]
fn offline_downloads_nothing() {
    let setup = Setup::new("/", |whole| whole);
    for variable in ["GREMIO_OFFLINE", "HF_HUB_OFFLINE"] {
        for choice in ["default", "Qwen3-4B", "acme/m"] {
            let problem = problem(&setup.hub(&[(variable, "1")]), choice);
            assert!(problem.contains(&format!("{variable} forbids downloads")), "{problem}");
        }
    }
    assert!(setup.server.received().is_empty());
}

#[test]
fn having_no_model_is_explained() {
    let setup = Setup::new("nothing", |whole| whole);
    let refused = problem(&setup.hub(&[]), "default");
    assert!(
        SHORT_LIST[..3]
            .iter()
            .all(|listed| refused.contains(&format!("{}: the hub answered 403", listed.name)))
    );
    assert!(problem(&setup.hub(&[]).with_memory(1), "default").contains("free some memory"));
    assert!(problem(&setup.hub(&[]), "acme/m").contains("set HF_TOKEN"));
    assert!(problem(&setup.hub(&[]), "qwen").contains("name one of Qwen3-4B, "));
    assert!(
        problem(&setup.hub(&[("HF_ENDPOINT", "nonsense")]), "")
            .starts_with("cannot reach nonsense")
    );
}

#[test]
fn an_interrupted_download_is_not_cached_and_can_be_repeated() {
    for fault in [Response::then_drop, Response::then_stall] {
        let is_first = AtomicBool::new(true);
        let setup = Setup::new("/", move |whole| {
            if is_first.swap(false, Ordering::Relaxed) { fault(whole) } else { whole }
        });
        let problem = problem(&setup.hub(&[("HF_HUB_DOWNLOAD_TIMEOUT", "3")]), "default");
        assert!(
            problem.starts_with("the download of Qwen/Qwen3-4B-GGUF was interrupted"),
            "{problem}"
        );
        assert!(!setup.hub(&[]).is_cached(&SHORT_LIST[0]));
        assert_eq!(fetch(&setup.hub(&[]), "default").0.unwrap().name, "Qwen3-4B");
    }
}

#[test]
fn a_damaged_cache_names_the_folder_to_delete() {
    let setup = Setup::new("/", |whole| whole);
    fetch(&setup.hub(&[]), "default").0.unwrap();
    let folder = setup.home.path().join(".cache/huggingface/hub/models--Qwen--Qwen3-4B-GGUF");
    fs::write(folder.join("blobs/0123"), "damaged").unwrap();
    let fix = format!("delete {} and download the model again", folder.display());
    assert!(problem(&setup.hub(&[]), "default").ends_with(&fix));
}

#[test]
fn the_cache_is_where_other_clients_keep_it() {
    let variables = [
        ("HF_HUB_CACHE", "/a", "/a"),
        ("HF_HOME", "~/b", "/d/b/hub"),
        ("XDG_CACHE_HOME", "/c", "/c/huggingface/hub"),
        ("HOME", "/d", "/d/.cache/huggingface/hub"),
    ];
    for first in 0..variables.len() {
        let set = &variables[first..];
        let hub = Hub::new(&|name| {
            let (_, value, _) = set.iter().find(|(variable, ..)| *variable == name)?;
            Some(value.to_string())
        });
        let (_, _, expected) = set[0];
        assert_eq!(hub.cache_folder(), Some(expected.as_ref()));
    }
}
