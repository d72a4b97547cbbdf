use gremio_sandbox::{Backend, Sandbox, SandboxError, Setup};

use crate::fixture::Fixture;

fn choose(fixture: &mut Fixture, only: Option<Backend>) {
    let home = fixture.root.join("home");
    let scratch = fixture.root.join("scratch");
    fixture.sandbox =
        Sandbox::new(Setup { home, scratch, variables: fixture.variables.clone(), only });
}

#[test]
fn bubblewrap_comes_first_and_landlock_says_what_it_lacks() {
    let mut fixture = Fixture::new(Backend::Bubblewrap);
    choose(&mut fixture, None);
    assert_eq!((fixture.sandbox.backend(), fixture.sandbox.caveat()), (Backend::Bubblewrap, None));

    fixture.install("bwrap", "echo 'bwrap: no namespaces' >&2; exit 1");
    choose(&mut fixture, None);
    assert_eq!(fixture.sandbox.backend(), Backend::Landlock);
    assert!(fixture.sandbox.caveat().unwrap().contains("build caches"));

    choose(&mut fixture, Some(Backend::Bubblewrap));
    assert!(fixture.sandbox.caveat().unwrap().contains("bubblewrap failed (no namespaces)"));
}

#[test]
fn a_policy_without_a_sandbox_is_an_error() {
    let mut fixture = Fixture::new(Backend::Bubblewrap);
    for only in [Backend::None, Backend::Seatbelt] {
        choose(&mut fixture, Some(only));
        assert_eq!(fixture.sandbox.backend(), Backend::None);
        assert!(matches!(fixture.spawn(fixture.launch("").0), Err(SandboxError::Unavailable(_))));
    }
}
