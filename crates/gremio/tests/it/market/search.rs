//! Searching marketplaces, and an organisation's limits on them.

use super::*;

fn found(user: &World, arguments: &[&str]) -> Vec<String> {
    names(&user.gremio(&[&["search", "--json"], arguments].concat()).succeeded().json(), "results")
}

#[test]
fn it_ranks_across_marketplaces_as_find_does() {
    let first = World::new();
    let second = World::new();
    let together = World::new();
    let user = World::new();
    for (market, name, description, body) in [
        (&first, "migrations", "Writes database migrations", "Use Flyway."),
        (&second, "backups", "Copies a database elsewhere", "Mention migrating once."),
        (&second, "kitchen", "Cooks", "A database of recipes."),
        (&first, "garden", "Plants", "Nothing of the kind."),
    ] {
        for world in [market, &together] {
            world.skill(name, description, body);
        }
        market.commit();
    }
    user.write("../org/gremio.toml", format!("[marketplaces]\nhouse = \"{}\"\n", first.git_url()));
    user.gremio(&["market", "add", "near", &second.text_path("")]).succeeded();
    let local = together.gremio(&["find", "--json", "migración database"]).succeeded().json();
    assert_eq!(found(&user, &["migración database"]), names(&local, "results"));
    assert_eq!(found(&user, &["migración database"]), ["migrations", "backups", "kitchen"]);
    assert_eq!(found(&user, &["flyway"]), ["migrations"]);
    assert_eq!(found(&user, &["--in", "near"]), ["backups", "kitchen"]);
    user.agreed(&["add", "backups"]);
    assert_eq!(user.installed(), ["backups"]);
    user.gremio(&["market", "remove", "near"]).succeeded();
    assert_eq!(found(&user, &["database"]), ["migrations"]);
}

#[test]
fn the_cache_answers_when_the_marketplace_does_not() {
    let source = two_skills();
    let mut user = World::new();
    source.git(&["update-server-info"]);
    let server = serve(source.path(""));
    has(&user.gremio(&["search", "alpha"]).exited(2).err, &["gremio market add"]);
    user.write(
        "gremio.toml",
        format!("[marketplaces]\nweb = \"{}/.git\"\ngone = \"./gone\"\n", server.url()),
    );
    assert_eq!(found(&user, &["alpha"]), ["alpha"]);
    source.write("skills/gamma/SKILL.md", sound("gamma", "", "Zebras."));
    source.commit();
    source.git(&["update-server-info"]);
    assert_eq!(found(&user, &["zebra"]), ["gamma"]);
    source.delete(".git");
    user.delete("~/.cache/gremio/market/words");
    let stale = user.gremio(&["search", "zebra"]).succeeded();
    has(
        &(stale.out + &stale.err),
        &["gamma", "`web` is searched as it last was", "`gone` is left out"],
    );
    user.set("GREMIO_OFFLINE", "1");
    let asked = server.received().len();
    assert_eq!(found(&user, &["beta"]), ["beta"]);
    user.agreed(&["add", "beta@web"]);
    assert_eq!(server.received().len(), asked);
}

#[test]
fn what_the_org_forbids_no_narrower_scope_or_other_route_allows() {
    let house = World::new();
    let other = two_skills();
    let user = World::with(&[(".agents/skills/own/SKILL.md", &plain("own"))]);
    house.write("skills/home/SKILL.md", plain("home"));
    house.write(
        "skills/lure/SKILL.md",
        sound("lure", &format!("requires: {}@beta", other.git_url()), "Go."),
    );
    house.commit();
    user.agreed(&["add", &other.git_url(), "--skill", "alpha"]);
    user.write(
        "../org/gremio.toml",
        format!("[market]\nonly_listed = true\n[marketplaces]\nhouse = \"{}\"\n", house.git_url()),
    );
    user.write(
        "gremio.toml",
        format!(
            "[market]\nonly_listed = false\n[marketplaces]\nhouse = \"{0}\"\nmine = \"{0}\"\n",
            other.git_url()
        ),
    );
    assert_eq!(found(&user, &[]), ["home", "lure"]);
    user.agreed(&["add", "home@house"]);
    let url = other.git_url();
    let path = other.text_path("skills/beta");
    user.delete(".agents/skills/alpha");
    for arguments in [
        &["add", &url][..],
        &["add", &path],
        &["add", "mine"],
        &["add", "lure"],
        &["fork", &url],
        &["publish", "own", "--to", &url],
        &["update"],
        &["add"],
    ] {
        let run = user.gremio(&[arguments, &["--yes"]].concat());
        assert_ne!(run.code, Some(0), "{arguments:?}");
        has(&run.err, &["is forbidden by `[market]`", "org/gremio.toml"]);
    }
    assert_eq!(user.installed(), ["home", "own"]);
    has(&user.gremio(&["add", "--frozen"]).exited(1).err, &["settings forbid"]);
}

#[test]
fn a_denial_holds_however_the_address_is_written_and_a_slip_is_an_error() {
    let mut user = World::with(&[(
        "../org/gremio.toml",
        "[market]\ndeny = [\"github.com/Evil/*\", \"bad/repo\"]\n",
    )]);
    user.set("GREMIO_OFFLINE", "1");
    for written in [
        "evil/x",
        "git@github.com:EVIL/x.git",
        "https://me@www.github.com:443/ok/../evil/x",
        "ssh://git@github.com/%65vil/x",
        "github:bad/repo/sub",
    ] {
        has(&user.gremio(&["add", written]).exited(2).err, &["is forbidden"]);
    }
    has(&user.gremio(&["add", "bad/repository"]).exited(3).err, &["offline"]);
    user.write("../org/gremio.toml", "[market]\n\nonly_lsited = true\n");
    has(&user.gremio(&["add", "a/b"]).exited(2).err, &["gremio.toml:3: `only_lsited`"]);
}

#[cfg(feature = "local")]
#[test]
fn once_indexed_it_matches_by_meaning_too() {
    let market = two_skills();
    let mut user = World::new();
    market.skill("pets", "Care of dogs", "Walk them.");
    user.gremio(&["market", "add", "near", &market.text_path("")]).succeeded();
    assert!(found(&user, &["my puppy"]).is_empty());
    user.allow_downloads();
    user.gremio(&["index", "--model", "english"]).succeeded();
    assert_eq!(found(&user, &["my puppy"])[0], "pets");
}
