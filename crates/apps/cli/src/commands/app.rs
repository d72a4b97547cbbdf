//! `gremio app`

use std::process::{Command as Program, Stdio};
use std::time::Duration;

use gremio_catalog::{App, Catalog, Places, Transport};
use gremio_host::apps::{Contents, Handle, prompt_usage};
use serde_json::json;

use crate::failure::{Exit, Failure, Result};
use crate::{screen, setup};

const LOGIN_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// Trust this project's apps for this command alone
    #[arg(long, global = true)]
    trust: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the apps that apply here, starting none
    List,
    /// Start an app and show its tools, prompts and resources
    Show { name: String },
    /// Sign in to an app with OAuth
    Login {
        name: String,
        /// Only print the address to open
        #[arg(long)]
        no_browser: bool,
    },
    /// Forget an app's OAuth tokens
    Logout { name: String },
}

pub fn run(arguments: &Arguments) -> Result {
    let catalog = setup::catalog(setup::places()?, arguments.trust);
    let open = |name| Handle::new(&catalog, name).map_err(Failure::usage);
    let report = |app: &Handle, text: &str| {
        if arguments.json {
            screen::json(&json!({"name": app.name(), "signed_in": app.is_signed_in()}))
        } else {
            screen::line(&format!("{text} {}.", app.name()))
        }
    };
    match &arguments.command {
        None | Some(Command::List) => list(&catalog, arguments.json),
        Some(Command::Show { name }) => {
            let app = open(name)?;
            let contents =
                setup::block_on(async { app.contents().await.map_err(Failure::unfinished) })?;
            show(app.name(), &contents, arguments.json);
        }
        Some(Command::Login { name, no_browser }) => {
            let app = open(name)?;
            app.check_oauth().map_err(Failure::usage)?;
            setup::block_on(login(&app, &catalog.places, !no_browser))?;
            report(&app, "Signed in to");
        }
        Some(Command::Logout { name }) => {
            let app = open(name)?;
            app.check_oauth().map_err(Failure::usage)?;
            let was_in = app.logout().map_err(Failure::unfinished)?;
            report(&app, if was_in { "Signed out of" } else { "You were not signed in to" });
        }
    }
    Ok(Exit::Done)
}

fn list(catalog: &Catalog, as_json: bool) {
    let problems: Vec<_> =
        catalog.problems.iter().filter(|problem| problem.code == "invalid-app").collect();
    // This gives an app's status, and what is wrong with it if anything is.
    let status = |app: &App| match Handle::new(catalog, &app.name) {
        Ok(handle) if handle.is_signed_in() => ("signed-in", None),
        Ok(_) => ("ready", None),
        Err(error) => (if app.trusted { "broken" } else { "untrusted" }, Some(error.to_string())),
    };
    let apps: Vec<_> = catalog.apps.iter().map(|app| (app, status(app))).collect();
    if as_json {
        let describe = |(app, (status, error)): &(&App, (&str, Option<String>))| {
            let mut fields = json!(app);
            fields["transport"] = json!(match app.transport {
                Transport::Stdio { .. } => "stdio",
                Transport::Http { .. } => "http",
            });
            fields["target"] = json!(app.summary());
            fields["status"] = json!(status);
            fields["error"] = json!(error);
            fields
        };
        let apps: Vec<_> = apps.iter().map(describe).collect();
        return screen::json(
            &json!({"apps": apps, "disabled": catalog.disabled_apps, "problems": problems}),
        );
    }
    let row = |(app, (status, _)): &(&App, (&str, _))| {
        let file = catalog.places.show(&app.origin.path);
        vec![app.name.clone(), status.to_string(), file, app.summary()]
    };
    let disabled = catalog.disabled_apps.iter().map(|disabled| (&disabled.app, ("disabled", None)));
    let disabled: Vec<_> = disabled.collect();
    let rows = apps.iter().chain(&disabled).map(row);
    screen::table(&["APP", "STATUS", "FROM", "RUNS"], rows.collect());
    for disabled in &catalog.disabled_apps {
        screen::note(&disabled.message());
    }
    if apps.is_empty() && disabled.is_empty() {
        screen::note(
            "There are no apps here. Add one to .mcp.json, or as [apps.NAME] in gremio.toml.",
        );
    }
    for error in apps.iter().filter_map(|(_, (_, error))| error.as_ref()) {
        screen::note(&format!("warning: {error}"));
    }
    for problem in problems {
        screen::note(&screen::problem(problem, &catalog.places));
    }
}

fn show(app: &str, Contents { instructions, tools, prompts, resources }: &Contents, as_json: bool) {
    if as_json {
        return screen::json(&json!({
            "name": app,
            "instructions": instructions,
            "tools": tools,
            "prompts": prompts,
            "resources": resources,
        }));
    }
    screen::line(&format!(
        "{app} has {}, {} and {}.",
        screen::count(tools.len(), "tool"),
        screen::count(prompts.len(), "prompt"),
        screen::count(resources.len(), "resource")
    ));
    let tools = tools.iter().map(|tool| vec![tool.name.clone(), tool.description.clone()]);
    let prompts =
        prompts.iter().map(|prompt| vec![prompt_usage(app, prompt), prompt.description.clone()]);
    let resources = resources
        .iter()
        .map(|resource| vec![format!("@{app}:{}", resource.uri), resource.description.clone()]);
    let sections: [(_, Vec<_>); 3] = [
        ("TOOL", tools.collect()),
        ("PROMPT", prompts.collect()),
        ("RESOURCE", resources.collect()),
    ];
    for (title, rows) in sections.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        screen::line("");
        screen::table(&[title, "DESCRIPTION"], rows);
    }
}

async fn login(app: &Handle, places: &Places, use_browser: bool) -> Result<()> {
    let visit = |url: &str| {
        screen::note(&format!("To sign in to {}, open:\n{url}", app.name()));
        if use_browser {
            open_browser(places, url);
        }
    };
    let result = tokio::time::timeout(LOGIN_TIMEOUT, app.login(visit)).await;
    let late = |_| Failure::unfinished("the sign-in was not finished in ten minutes; try again");
    result.map_err(late)?.map_err(Failure::unfinished)
}

/// A failure is not reported: the address is on the screen.
fn open_browser(places: &Places, url: &str) {
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut browser = Program::new(places.variable("BROWSER").unwrap_or(usual));
    let _ =
        browser.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
}
