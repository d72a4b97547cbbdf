//! Models on disk, whole and damaged.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use gremio_local::Hub;
use tempfile::tempdir;

use crate::asking::{ask, matching, open, question};
use crate::tiny::Tiny;

fn problem(path: &Path) -> String {
    let error = open(path).expect_err("an unusable model");
    error.to_string().replace(&*path.to_string_lossy(), "PATH")
}

#[test]
fn a_gguf_opens_by_its_folder_or_its_path() {
    let home = tempdir().unwrap();
    let by_folder = Tiny::default().files(home.path());
    let hub = Hub::new(&|name| (name == "HOME").then(|| home.path().display().to_string()));
    let by_path = hub.fetch("~/tiny.gguf", Arc::new(drop)).unwrap();
    assert_eq!((by_path.name.as_str(), by_path.window), ("~/tiny.gguf", 2048));
    assert_eq!(by_path.parameters, by_folder.parameters);
    assert_eq!(by_path.bytes, fs::metadata(home.path().join("tiny.gguf")).unwrap().len());
}

#[test]
fn a_damaged_gguf_is_explained() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("tiny.gguf");
    let whole = Tiny::default().gguf();
    assert_eq!(problem(&path), "PATH is missing; check the path, or copy the model there again");

    fs::write(&path, &whole[..whole.len() / 2]).unwrap();
    assert!(problem(&path).starts_with("cannot read PATH: it is cut short, at "));

    fs::write(&path, "<html>Sign in</html>").unwrap();
    assert!(problem(&path).starts_with("cannot read PATH: its GGUF header is damaged"));

    fs::write(&path, Tiny { architecture: "gemma3", ..Tiny::default() }.gguf()).unwrap();
    assert!(
        problem(&path).starts_with("PATH cannot be used: its architecture is `gemma3`; choose")
    );
}

#[test]
fn a_damaged_folder_is_explained() {
    let folder = tempdir().unwrap();
    Tiny::default().save_safetensors(folder.path());
    let shard = folder.path().join("model-00002-of-00002.safetensors");

    fs::write(&shard, &fs::read(&shard).unwrap()[..9000]).unwrap();
    let expected = "cannot read PATH/model-00002-of-00002.safetensors: it is damaged or cut short";
    assert!(problem(folder.path()).starts_with(expected));

    fs::remove_file(&shard).unwrap();
    assert!(problem(folder.path()).starts_with("PATH/model-00002-of-00002.safetensors is missing"));
}

#[tokio::test]
async fn weights_are_quantised_once_and_again_if_they_or_their_copy_change() {
    let home = tempdir().unwrap();
    let hub = Hub::new(&|name| (name == "HOME").then(|| home.path().display().to_string()));
    let answer = async || {
        let model = hub.fetch("~/", Arc::new(drop)).unwrap().into_provider();
        ask(&*model, &matching("[a-z]{8}", question("hi"))).await.text()
    };
    let only_entry = |folder: &Path| {
        let mut entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        entries.next().filter(|_| entries.next().is_none()).unwrap()
    };
    let kept = || {
        let model = only_entry(&home.path().join(".cache/huggingface/assets/gremio/q8_0"));
        only_entry(&model).join("blk.1.ffn_up.gguf")
    };
    let modified = || fs::metadata(kept()).unwrap().modified().unwrap();

    Tiny::default().save_safetensors(home.path());
    let first = answer().await;
    let written = modified();
    assert_eq!((answer().await, modified()), (first.clone(), written));

    let whole = fs::read(kept()).unwrap();
    fs::write(kept(), &whole[..whole.len() / 2]).unwrap();
    assert_eq!((answer().await, fs::read(kept()).unwrap()), (first, whole));

    let stale = kept();
    Tiny::liking(&[], b"z").save_safetensors(home.path());
    assert_eq!(answer().await, "zzzzzzzz");
    assert_ne!(kept(), stale);
}

#[tokio::test]
async fn a_failed_load_is_tried_again() {
    let folder = tempdir().unwrap();
    let tiny = Tiny::liking(&[], b"a");
    let model = tiny.files(folder.path()).into_provider();
    fs::remove_file(folder.path().join("tiny.gguf")).unwrap();
    let error = model.complete(&question("hi"), &drop).await.unwrap_err();
    assert!(error.to_string().contains("tiny.gguf is missing"), "{error}");

    tiny.files(folder.path());
    assert!(model.complete(&question("hi"), &drop).await.is_ok());
}
