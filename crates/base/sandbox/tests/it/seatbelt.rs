//! What only macOS has. Each guard is tried on something that the test has made itself.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use gremio_sandbox::Backend;

use crate::fixture::Fixture;

#[test]
fn the_users_temporary_folder_stays_closed() {
    let fixture = Fixture::new(Backend::Seatbelt);
    let users = fixture.host("/usr/bin/mktemp");
    fixture.refuses(&format!("echo x > {users}"));
    fixture.host(&format!("rm {users}"));
}

#[test]
fn a_terminal_made_outside_can_be_neither_read_nor_written() {
    let code = "import os, sys; print(os.ttyname(os.openpty()[1])); sys.stdin.read()";
    let mut command = Command::new("python3");
    command.args(["-uc", code]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut holder = command.spawn().unwrap();
    let terminal = BufReader::new(holder.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let fixture = Fixture::new(Backend::Seatbelt);
    fixture.refuses(&format!("true < {terminal}"));
    fixture.refuses(&format!("true > {terminal}"));
    holder.wait().unwrap();
}

#[test]
fn a_keychain_needs_its_own_permission() {
    let mut fixture = Fixture::new(Backend::Seatbelt);
    let keychain = fixture.path("test.keychain-db").display().to_string();
    fixture.host(&format!(
        "security create-keychain -p fake {keychain}; security unlock-keychain -p fake {keychain}; \
         security add-generic-password -A -a me -s test -w planted {keychain}"
    ));
    let find = format!("security find-generic-password -w -s test {keychain}");
    fixture.policy.network = true;
    fixture.refuses(&find);
    fixture.policy.keychain = true;
    assert_eq!(fixture.allows(&find), "planted\n");
    fixture.host(&format!("security delete-keychain {keychain}"));
}
