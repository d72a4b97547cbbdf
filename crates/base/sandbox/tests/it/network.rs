use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use gremio_sandbox::Backend;

use crate::fixture::{BOTH, Fixture};

fn python(code: &str) -> String {
    format!("python3 -uc 'from socket import *; {code}'")
}

#[test]
fn the_hosts_loopback_needs_the_network() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(": < /dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    for mut fixture in BOTH.map(Fixture::new) {
        fixture.refuses(&connect);
        fixture.policy.network = true;
        fixture.allows(&connect);
    }
}

#[test]
fn the_hosts_unix_sockets_need_the_network() {
    for mut fixture in BOTH.map(Fixture::new) {
        let path = fixture.root.join("home/agent.sock").display().to_string();
        let _named = UnixListener::bind(&path).unwrap();
        let _unnamed = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&path).unwrap());
        for prefix in ["", r"\0"] {
            let connect = python(&format!("socket(AF_UNIX).connect(\"{prefix}{path}\")"));
            fixture.policy.network = false;
            fixture.refuses(&connect);
            fixture.policy.network = true;
            fixture.allows(&connect);
        }
    }
}

#[test]
fn one_commands_server_is_reachable_from_the_next() {
    for fixture in BOTH.map(Fixture::new) {
        let serve = "s = create_server((\"127.0.0.1\", 0)); print(s.getsockname()[1]); \
                     s.accept()[0].send(b\"hello\")";
        let (_server, _output, port) = fixture.start(&python(serve));
        assert_eq!(fixture.allows(&format!("cat < /dev/tcp/127.0.0.1/{port}")), "hello");
    }
}

#[test]
fn a_command_can_use_its_own_unix_socket() {
    let code = "s = socket(AF_UNIX); s.bind(\"s\"); s.listen(); socket(AF_UNIX).connect(\"s\")";
    Fixture::new(Backend::Bubblewrap).allows(&python(code));
}
