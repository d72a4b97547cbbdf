//! Ordinary work under the system's usual backend, which on macOS is Seatbelt.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::sync::Arc;

use async_trait::async_trait;
use gremio_sandbox::{Destination, Gatekeeper, GitChanges, Refusal};

use crate::fixture::{Fixture, USUAL};

/// Admits one port of the user's loopback.
#[derive(Debug)]
struct Only(u16);

#[async_trait]
impl Gatekeeper for Only {
    async fn admit(&self, destination: &Destination, _name: Option<&str>) -> Result<(), Refusal> {
        if self.has_admitted(destination) { Ok(()) } else { Err(Refusal("Not that one.".into())) }
    }

    fn has_admitted(&self, destination: &Destination) -> bool {
        *destination == Destination::local(self.0)
    }
}

/// Returns the port of a web server outside the sandbox.
fn serve_hello() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head = BufReader::new(&client).lines().map_while(Result::ok);
            head.take_while(|line| !line.is_empty()).for_each(drop);
            let _ = client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello");
        }
    });
    port
}

/// The proxy serves only while the command is waited for, so the output is read afterwards.
fn run_with_proxy(fixture: &Fixture, script: &str) -> String {
    let (launch, mut reader) = fixture.launch(script);
    fixture.wait(&mut fixture.spawn(launch).unwrap());
    let mut output = String::new();
    reader.read_to_string(&mut output).unwrap();
    output
}

#[test]
fn temporary_files_can_be_made_in_each_usual_way() {
    let script = "echo a > $(mktemp); echo b > $(mktemp -d)/f; echo c > $(mktemp -t name.XXXXXX)\n\
                  cat <<END\nhere\nEND";
    assert_eq!(Fixture::new(USUAL).allows(script), "here\n");
}

#[test]
fn the_stand_in_for_mktemp_follows_tmpdir_unless_given_a_template() {
    let fixture = Fixture::new(USUAL);
    fixture.install("mktemp", include_str!("../../src/seatbelt/mktemp.sh"));
    let made = fixture.host(
        "mkdir 'a b'; export TMPDIR='a b/'; test -f \"$(mktemp)\"; test -d \"$(mktemp -dt one)\"; \
         test -f \"$(mktemp two.XXXXXX)\"; find . -name '*.?*' | cut -d. -f2 | sort",
    );
    assert_eq!(made, "/a b/one\n/a b/tmp\n/two\n");
}

#[test]
fn the_systems_compiler_and_python_work_without_complaint() {
    let fixture = Fixture::new(USUAL);
    fixture.write("main.c", "#include <stdio.h>\nint main(void) { puts(\"c\"); }\n");
    let python = "import multiprocessing as m; print(m.Manager().list([1])[0])";
    let script = format!("/usr/bin/cc main.c; ./a.out; /usr/bin/python3 -c '{python}'");
    assert_eq!(fixture.allows(&script), "c\n1\n");
}

#[test]
fn a_command_can_make_a_terminal() {
    let code = r#"import os, pty
child, terminal = pty.fork()
if child == 0:
    os.execlp("sh", "sh", "-c", "test -t 0 && printf yes > /dev/tty; read line")
print(os.read(terminal, 100).decode())"#;
    let script = format!("python3 -c '{code}'");
    assert_eq!(Fixture::new(USUAL).allows(&script), "yes\n");
}

#[test]
fn java_reaches_its_own_server() {
    let fixture = Fixture::new(USUAL);
    let source = r#"import java.net.*;
        class Main {
            public static void main(String[] arguments) throws Exception {
                java.io.File.createTempFile("name", null);
                var server = new ServerSocket(0, 1, InetAddress.getByName("localhost"));
                new Socket("127.0.0.1", server.getLocalPort()).getOutputStream().write(42);
                System.out.println(server.accept().getInputStream().read());
            }
        }"#;
    fixture.write("Main.java", source);
    assert_eq!(fixture.allows("java Main.java").lines().last(), Some("42"));
}

#[test]
fn a_watcher_hears_of_a_change() {
    let code = "fs.watch('.', () => process.exit(0)); setTimeout(() => process.exit(1), 20000); \
                setInterval(() => fs.writeFileSync('changed', ''), 100)";
    Fixture::new(USUAL).allows(&format!("node -e \"{code}\""));
}

#[test]
fn the_users_servers_are_reached_only_once_admitted() {
    let mut fixture = Fixture::new(USUAL);
    let admitted = serve_hello();
    let other = serve_hello();
    fixture.policy.network = true;
    fixture.policy.gatekeeper = Some(Arc::new(Only(admitted)));
    for route in ["--noproxy '*'", "--noproxy '' --proxy $http_proxy"] {
        let get = |port| format!("curl -fs {route} http://127.0.0.1:{port} || printf refused");
        assert_eq!(run_with_proxy(&fixture, &get(admitted)), "hello", "{route}");
        assert_eq!(run_with_proxy(&fixture, &get(other)), "refused", "{route}");
    }
}

#[test]
fn a_jobs_server_is_reached_by_the_next_command() {
    let fixture = Fixture::new(USUAL);
    let code = "import socket; s = socket.create_server((\"127.0.0.1\", 0)); \
                print(s.getsockname()[1]); s.accept()[0].send(b\"hello\")";
    let (server, _output, port) = fixture.start(&format!("python3 -uc '{code}'"));
    assert!(server.programs().unwrap().iter().any(|line| line.contains("create_server")));
    assert_eq!(fixture.allows(&format!("cat < /dev/tcp/127.0.0.1/{port}")), "hello");
}

#[test]
fn an_agents_socket_is_reached_only_once_opened() {
    let mut fixture = Fixture::new(USUAL);
    let socket = fixture.root.join("home/agent.sock");
    let _agent = UnixListener::bind(&socket).unwrap();
    let connect = "python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(\
                   sys.argv[1])' ~/agent.sock";
    fixture.refuses(connect);
    fixture.policy.sockets = vec![socket.clone()];
    fixture.allows(connect);
    fixture.policy.network = true;
    fixture.policy.hidden = vec![socket];
    fixture.refuses(connect);
}

#[test]
fn hidden_files_stay_hidden_and_writes_stay_inside() {
    let mut fixture = Fixture::new(USUAL);
    fixture.host("mkdir sub ../more; echo s | tee ~/key sub/.env ~/open");
    fixture.policy.hidden = vec![fixture.root.join("home/key"), fixture.path("sub/.env")];
    fixture.policy.writable = vec![fixture.root.join("more")];
    fixture.allows("cat ~/open; ln -s ~/key link; echo x > sub/new; ln sub/new sub/second");
    for script in [
        "cat ~/key",
        "cat link",
        "cp sub/.env copy",
        "mv sub moved",
        "ln ~/open hard",
        "touch ~/new",
        "rmdir ../more",
    ] {
        fixture.refuses(script);
    }
}

#[test]
fn git_commits_and_pushes_and_offers_its_new_settings() {
    let mut fixture = Fixture::new(USUAL);
    fixture.host("git init -q -b main; git init -q --bare ../remote; git remote add to ../remote");
    fixture.policy.writable = vec![fixture.root.join("remote")];
    assert_eq!(fixture.allows("echo a > a; git add a; git commit -qm first"), "");
    fixture.refuses("touch .git/hooks/pre-commit");

    fixture.policy.git_changes = GitChanges::ProposedByGit;
    fixture.allows("git push -u to main");
    assert_eq!(fixture.host("git -C ../remote log --format=%s main"), "first\n");
    assert!(!fixture.host("cat .git/config").contains("[branch"));
    let proposed = fixture.sandbox.take_proposals().into_iter().map(|change| change.path);
    let set_aside = fixture.sandbox.take_set_aside().into_iter().map(|file| file.path);
    let config = fixture.path(".git/config").canonicalize().unwrap();
    assert_eq!(proposed.chain(set_aside).collect::<Vec<_>>(), [config]);
}
