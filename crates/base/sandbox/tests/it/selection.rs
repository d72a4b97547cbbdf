use gremio_sandbox::{Backend, Sandbox, SandboxError, Setup};

use crate::fixture::Fixture;

fn choose(it: &mut Fixture, only: Option<Backend>) {
    let home = it.root.join("home");
    let scratch = it.root.join("scratch");
    it.sandbox = Sandbox::new(Setup { home, scratch, variables: it.variables.clone(), only });
}

#[test]
fn bubblewrap_comes_first_and_landlock_says_what_it_lacks() {
    let mut it = Fixture::new(Backend::Bubblewrap);
    choose(&mut it, None);
    assert_eq!((it.sandbox.backend(), it.sandbox.caveat()), (Backend::Bubblewrap, None));

    it.install("bwrap", "echo 'bwrap: no namespaces' >&2; exit 1");
    choose(&mut it, None);
    assert_eq!(it.sandbox.backend(), Backend::Landlock);
    assert!(it.sandbox.caveat().unwrap().contains("build caches"));

    choose(&mut it, Some(Backend::Bubblewrap));
    assert!(it.sandbox.caveat().unwrap().contains("bubblewrap failed (no namespaces)"));
}

#[test]
fn a_policy_without_a_sandbox_is_an_error() {
    let mut it = Fixture::new(Backend::Bubblewrap);
    for only in [Backend::None, Backend::Seatbelt] {
        choose(&mut it, Some(only));
        assert_eq!(it.sandbox.backend(), Backend::None);
        assert!(matches!(it.spawn(it.launch("").0), Err(SandboxError::Unavailable(_))));
    }
}
