//! What comes before the composer: what was found, trust, and a model. With a model set and nothing
//! that would run, it asks nothing.

use std::collections::BTreeSet;

use gremio_catalog::trust::{Trust, TrustItem};
use gremio_catalog::{Catalog, Dialect, Places, Scope, Severity, preferences};
use gremio_host::Keys;
use gremio_llm::SERVICES;
use gremio_session::{Embedded, Error, Loaded, LocalModel, Result, local_models, models_at};
use gremio_sys::text::{count, size};
use gremio_widgets::{Line, Theme};

use crate::look::Look;
use crate::picker::{Picked, Picker, PickerKind};
use crate::terminal::Terminal;

const PROBLEMS_SHOWN: usize = 3;
const LOCAL_MODELS_SHOWN: usize = 5;

/// Asks what must be settled before the first message. Returns `None` if the person leaves.
pub async fn prepare(
    terminal: &mut Terminal,
    theme: Theme,
    mut loaded: Loaded,
    embedded: &dyn Embedded,
) -> Result<Option<Loaded>> {
    let look = Look { theme, width: terminal.width };
    let places = loaded.catalog().places.clone();
    let items = loaded.waiting_for_trust();
    terminal.draw(&welcome(loaded.catalog(), look), Vec::new(), None);
    if !items.is_empty() {
        terminal.draw(
            &[vec![Line::default()], trust_lines(&items, &places, look)].concat(),
            Vec::new(),
            None,
        );
        match ask(terminal, theme, trust_question()).await {
            Picked::Option(1) => {
                Trust::grant(&places, &items).map_err(Error::writing(&Trust::file(&places)))?;
                loaded = loaded.reload()?;
            }
            _ if terminal.is_stopped() => return Ok(None),
            _ => {}
        }
    }
    let models = loaded.models();
    let settings = &loaded.catalog().settings;
    let address =
        settings.base_url.as_deref().filter(|_| models.is_err() && settings.model.is_none());
    if address.is_some() || models.as_ref().is_ok_and(|models| !models.is_chosen()) {
        let chose = choose_model(terminal, theme, &places, address, embedded).await?;
        return chose.then(|| loaded.reload()).transpose();
    }
    let models = models?;
    if let gremio_host::Choice::Remote { service, .. } = &models.main
        && loaded.catalog().settings.model.is_none()
        && loaded.continued_thread().is_none()
    {
        let source = models.keys.variable(service).unwrap_or("the stored key");
        terminal.draw(
            &look.plain(
                &format!("Using {} with {source}; /model changes it.", service.title),
                theme.dim,
            ),
            Vec::new(),
            None,
        );
    }
    Ok(Some(loaded))
}

async fn ask(terminal: &mut Terminal, theme: Theme, mut picker: Picker) -> Picked {
    loop {
        terminal.follow_size();
        let look = Look { theme, width: terminal.width };
        let (lines, cursor) = picker.view(look);
        terminal.draw(
            &[],
            [vec![Line::default()], lines].concat(),
            cursor.map(|(row, column)| (row + 1, column)),
        );
        if let Some(picked) = picker.take(&terminal.next().await, look) {
            return picked;
        }
    }
}

fn welcome(catalog: &Catalog, look: Look) -> Vec<Line> {
    let theme = look.theme;
    let places = &catalog.places;
    let agents = || catalog.agents.iter().filter(|agent| agent.origin.scope != Scope::Builtin);
    // What waits for trust is listed where that is asked.
    let (problems, more) = catalog.problems_at_start(PROBLEMS_SHOWN, &["shadowed", "untrusted"]);
    let counts = [
        (catalog.skills.len(), "skill"),
        (agents().count(), "agent"),
        (catalog.commands.len(), "command"),
        (catalog.docs.len(), "doc"),
        (catalog.apps.len(), "app"),
        (problems.len() + more, "problem"),
    ];
    let counts: Vec<String> = counts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(*number, noun))
        .collect();
    let origins = catalog
        .skills
        .iter()
        .chain(&catalog.commands)
        .map(|skill| &skill.origin)
        .chain(agents().map(|agent| &agent.origin));
    let origins = origins.chain(catalog.instructions.iter().map(|instruction| &instruction.origin));
    let harnesses: BTreeSet<&str> = origins
        .filter(|origin| origin.dialect != Dialect::Standard)
        .map(|origin| origin.dialect.title())
        .collect();
    let from = if harnesses.is_empty() {
        String::new()
    } else {
        format!(" (with files from {})", Vec::from_iter(harnesses).join(", "))
    };
    let folder = Places { cwd: "/nowhere".into(), ..places.clone() }.show(&places.cwd);
    let mut lines = vec![look.folded(
        &[("gremio ", theme.accent.bold()), (concat!(env!("CARGO_PKG_VERSION"), " · "), theme.dim)],
        &folder,
        &[],
    )];
    if !counts.is_empty() {
        lines.extend(look.plain(&format!("{}{from}", counts.join(", ")), theme.dim));
    }
    for problem in problems {
        let mark = if problem.severity == Severity::Error {
            ("error: ", theme.bad)
        } else {
            ("warning: ", theme.warning)
        };
        lines.extend(look.beside(
            mark,
            &format!("{}:{}: {}", places.show(&problem.path), problem.line, problem.message),
            theme.dim,
        ));
    }
    if more > 0 {
        lines.push(look.line(&[("`gremio list` shows the rest.", theme.dim)]));
    }
    lines
}

/// Lists everything that waits for trust, with nothing cut.
pub fn trust_lines(items: &[TrustItem], places: &Places, look: Look) -> Vec<Line> {
    let item = |item: &TrustItem| {
        look.beside(
            ("  • ", look.theme.warning),
            &format!("{} {}", places.show(&item.path), item.what),
            look.theme.text,
        )
    };
    look.plain("This project would run code or widen access:", look.theme.bold)
        .into_iter()
        .chain(items.iter().flat_map(item))
        .collect()
}

/// The answer that changes nothing comes first, so that a stray Enter trusts nothing.
pub fn trust_question() -> Picker {
    let answers = [
        ("Not now", "its text loads, and none of these run"),
        ("Trust them", "any that is added or changed will ask again"),
    ];
    Picker::numbered("Do you trust these?", &answers)
}

/// Saves the choice as the user's. Returns whether one was made. `address` is a server that a
/// setting names with no model.
async fn choose_model(
    terminal: &mut Terminal,
    theme: Theme,
    places: &Places,
    address: Option<&str>,
    embedded: &dyn Embedded,
) -> Result<bool> {
    let mut local = match address {
        Some(address) => models_at(address, places).await.unwrap_or_default(),
        None => local_models(places).await,
    };
    local.truncate(LOCAL_MODELS_SHOWN);
    let mut options: Vec<_> =
        local.iter().map(|model| (model.id.clone(), "already running".to_string())).collect();
    let with_keys = SERVICES.iter().filter(|service| service.needs_key);
    let titles: Vec<&str> = with_keys.map(|service| service.short_title).collect();
    options.push(("A provider's key".into(), gremio_sys::text::one_of(&titles)));
    options.push(("A server's address".into(), "Ollama, or any that speaks OpenAI's API".into()));
    let mut listed = embedded.listed(places);
    listed.retain(|model| model.may_be_default);
    listed.sort_by_key(|model| std::cmp::Reverse(model.download_bytes));
    if let (Some(most), Some(least)) = (listed.first(), listed.last()) {
        let download = if listed.iter().any(|model| model.downloaded) {
            "already downloaded".into()
        } else {
            format!("downloads {} to {}", size(least.download_bytes), size(most.download_bytes))
        };
        options.push((
            "The embedded model".into(),
            format!("no key, but only for small jobs; {download}"),
        ));
    }
    loop {
        let mut picker = Picker::new(PickerKind::Numbered, "Which model?", options.clone());
        picker.note = format!(
            "No model is set. The choice is kept in {}. Esc leaves.",
            places.show(&places.config)
        );
        let Picked::Option(at) = ask(terminal, theme, picker).await else { return Ok(false) };
        let model = match at.checked_sub(local.len()) {
            None => Some(local[at].clone()),
            Some(0) if ask_for_key(terminal, theme, places).await? => return Ok(true),
            Some(0) => None,
            Some(1) => ask_for_server(terminal, theme, places).await,
            Some(_) => Some(LocalModel { id: "local/default".into(), base_url: None }),
        };
        if let Some(LocalModel { id, base_url }) = model {
            let saved = preferences::set_model(places, &id, base_url.as_deref());
            return saved.map(|()| true).map_err(Error::writing(&preferences::file(places)));
        }
    }
}

async fn ask_for_server(
    terminal: &mut Terminal,
    theme: Theme,
    places: &Places,
) -> Option<LocalModel> {
    let mut note =
        "Such as http://127.0.0.1:8080/v1. If it needs a key, set GREMIO_API_KEY.".to_string();
    loop {
        let mut picker = Picker::new(PickerKind::Text, "Its address", Vec::new());
        picker.note = note;
        let Picked::Text(address) = ask(terminal, theme, picker).await else { return None };
        note = match models_at(&address, places).await {
            Ok(models) if models.is_empty() => "It has no models.".into(),
            Ok(models) => {
                let options =
                    models.iter().map(|model| (model.id.clone(), String::new())).collect();
                let Picked::Option(at) = ask(
                    terminal,
                    theme,
                    Picker::new(PickerKind::Filtered, "Which model?", options),
                )
                .await
                else {
                    return None;
                };
                return models.into_iter().nth(at);
            }
            Err(error) => error.to_string(),
        };
    }
}

async fn ask_for_key(terminal: &mut Terminal, theme: Theme, places: &Places) -> Result<bool> {
    let services: Vec<_> = SERVICES.iter().filter(|service| service.needs_key).collect();
    let titles: Vec<_> = services.iter().map(|service| (service.title, "")).collect();
    let Picked::Option(at) = ask(terminal, theme, Picker::numbered("Whose key?", &titles)).await
    else {
        return Ok(false);
    };
    let mut note =
        format!("It is kept in {}, which only you can read.", places.show(&Keys::file(places)));
    loop {
        let mut picker = Picker::new(
            PickerKind::Secret,
            &format!("Paste your {} key", services[at].title),
            Vec::new(),
        );
        picker.note = note;
        let Picked::Text(text) = ask(terminal, theme, picker).await else { return Ok(false) };
        match Keys::tidied(&text) {
            Ok(key) => {
                return Keys::store(places, services[at], Some(key))
                    .map(|()| true)
                    .map_err(Error::writing(&Keys::file(places)));
            }
            Err(cause) => note = cause.to_string(),
        }
    }
}
