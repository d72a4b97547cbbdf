//! `webfetch`, against servers on loopback.

use crate::world::*;

fn fetch(url: String) -> Response {
    call("webfetch", json!({"url": url}))
}

#[test]
fn it_asks_first_and_turns_pages_into_markdown() {
    let site = Server::with(|request| match request.target.as_str() {
        "/old" => Response::new(302, "text/plain", "").header("location", "/page"),
        "/page" => Response::new(
            200,
            "text/html; charset=iso-8859-1",
            &b"<script>no()</script><h1>A\xf1o</h1><p>Text</p>"[..],
        ),
        "/deep" => Response::new(200, "text/html", "<div>".repeat(200_000)),
        "/big" => Response::new(200, "text/plain", "x".repeat(20_000_000)),
        _ => Response::new(404, "text/plain", "gone"),
    });
    let world = World::new();
    has(&world.result(&[], fetch(site.url())), &["Permission refused", "--yes"]);
    assert!(site.received().is_empty());
    let results = world.results(
        &["--yes"],
        ["/old", "/deep", "/big", "/none"].map(|path| fetch(site.url() + path)),
    );
    assert_eq!([&results[0], &results[3]], ["# Año\n\nText", "HTTP 404 Not Found: gone"]);
    has(&results[1], &["output truncated"]);
    has(&results[2], &["limit of 5 MiB"]);
    has(&world.result(&["--yes"], fetch("file:///etc/hostname".into())), &["only http and https"]);
}

#[test]
fn a_redirect_to_another_site_is_judged_again() {
    let other = Server::script([]);
    let site =
        Server::script([Response::new(302, "text/plain", "").header("location", &other.url())]);
    let rules = json!({"permission": {"webfetch": {format!("{}/*", site.url()): "allow"}}});
    let world = World::with(&[("~/.config/opencode/opencode.json", &rules.to_string())]);
    has(&world.result(&[], fetch(site.url())), &["Permission refused", &other.url()]);
    assert_eq!(site.received().len(), 1);
    assert_eq!(other.received().len(), 0);
}
