//! From what a person typed to the offers that they mean.

use std::collections::HashSet;
use std::sync::Arc;

use super::{BrokenOffer, Offer, OpenedSource, is_within};
use crate::artifact::About;
use crate::error::UsageError;
use crate::error::hint;
use crate::files::join;
use crate::{Error, Kind, Market, Refusal, Result, Source};

/// A name that the source itself lacks is looked for in the plugins that it lists, if they are no
/// more than this many.
const MOST_SEARCHED: usize = 12;

/// The names that are wanted from a source. `*` is every one of its kind.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub skills: Vec<String>,
    pub agents: Vec<String>,
    pub plugins: Vec<String>,
    /// A published version of the one artifact that is named.
    pub version: Option<String>,
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        self.skills.is_empty() && self.agents.is_empty() && self.plugins.is_empty()
    }
}

/// One offer, together with the source that it is read from.
#[derive(Clone)]
pub(crate) struct OfferRef {
    pub opened: Arc<OpenedSource>,
    at: usize,
}

impl OfferRef {
    pub fn all(opened: &Arc<OpenedSource>) -> impl Iterator<Item = Self> + '_ {
        (0..opened.offers.len()).map(|at| Self { opened: opened.clone(), at })
    }

    pub fn find(opened: &Arc<OpenedSource>, offer: Option<&Offer>) -> Option<Self> {
        let offer = offer?;
        let at = opened.offers.iter().position(|candidate| std::ptr::eq(candidate, offer))?;
        Some(Self { opened: opened.clone(), at })
    }

    pub fn offer(&self) -> &Offer {
        &self.opened.offers[self.at]
    }
}

/// What a source has to choose from. Plans take what is left in it.
#[derive(Default)]
pub struct Choice {
    pub(crate) taken: Vec<OfferRef>,
    /// Plugins in other repositories, which are fetched only if they are kept.
    elsewhere: Vec<super::plugins::ExternalPlugin>,
    /// What was wanted and cannot be had.
    pub refused: Vec<Refusal>,
    pub warnings: Vec<String>,
    /// Whether the request named these, so that there is nothing to ask.
    pub is_settled: bool,
}

impl Choice {
    /// The kind, name and description of each thing to choose from.
    pub fn rows(&self) -> Vec<(&'static str, &str, &About)> {
        let here = self
            .taken
            .iter()
            .map(OfferRef::offer)
            .map(|offer| (offer.kind.word(), &*offer.name, &offer.about));
        here.chain(self.elsewhere.iter().map(|plugin| ("plugin", &*plugin.name, &plugin.about)))
            .collect()
    }

    /// Keeps these [rows](Self::rows) alone.
    pub fn keep(&mut self, rows: &[usize]) {
        let mut numbers = 0..;
        let mut is_kept = || numbers.next().is_some_and(|number| rows.contains(&number));
        self.taken.retain(|_| is_kept());
        self.elsewhere.retain(|_| is_kept());
        self.refused.clear();
    }

    fn of(opened: &Arc<OpenedSource>, folder: &str) -> Self {
        let taken =
            OfferRef::all(opened).filter(|taken| is_within(taken.offer(), folder)).collect();
        let is_whole = folder.is_empty() || folder.contains("marketplace.json");
        let is_in_folder = |broken: &&BrokenOffer| {
            is_whole || broken.error.invalid_file().is_some_and(|path| path.starts_with(folder))
        };
        let refused = opened
            .broken
            .iter()
            .filter(is_in_folder)
            .map(|broken| Refusal::new(&broken.name, &broken.error.to_string()))
            .collect();
        let elsewhere = if is_whole { opened.elsewhere.clone() } else { Vec::new() };
        Self { taken, elsewhere, refused, ..Self::default() }
    }
}

/// Keeps one offer of each name, and no part of another unless there is nothing else.
fn distinct(mut all: Vec<OfferRef>) -> Vec<OfferRef> {
    if all.iter().any(|taken| !taken.offer().is_only_by_name) {
        all.retain(|taken| !taken.offer().is_only_by_name);
    }
    let mut seen = HashSet::new();
    all.retain(|taken| seen.insert((taken.offer().kind, taken.offer().name.clone())));
    all
}

/// A warning, if another plugin of the source has an artifact of the same name.
fn namesake_warning(taken: &OfferRef) -> Option<String> {
    let offer = taken.offer();
    let plugin = offer.plugins.first()?;
    let namesakes = taken.opened.offers.iter().filter(|other| {
        other.kind == offer.kind && other.name == offer.name && !other.is_only_by_name
    });
    let other = namesakes
        .flat_map(|namesake| &namesake.plugins)
        .find(|other| !offer.plugins.contains(other))?;
    Some(format!(
        "this `{}` is from the plugin `{plugin}`; `--plugin {other}` has another",
        offer.name
    ))
}

impl Market<'_> {
    /// Fetches the source. With an empty selection, the choice is all that it has.
    pub fn choose(&self, source: &Source, selection: &Selection) -> Result<Choice> {
        let mut wanted: Vec<(Option<Kind>, &str)> =
            source.pick.iter().map(|name| (None, name.as_str())).collect();
        wanted.extend(selection.agents.iter().map(|agent| (Some(Kind::Agent), &**agent)));
        wanted.extend(selection.skills.iter().map(|skill| (Some(Kind::Skill), &**skill)));
        let source = &match (&selection.version, &wanted[..]) {
            (None, _) => source.clone(),
            (Some(version), [(_, name)]) => self.at_version(source, name, version)?,
            _ => {
                return Err(Error::Usage(UsageError::VersionForSeveral));
            }
        };
        let mut all = self.offered(source)?;
        if !selection.plugins.is_empty() {
            all = self.in_plugins(&all, &selection.plugins, source)?;
        }
        if all.rows().is_empty() && all.refused.is_empty() {
            return Err(Error::Usage(UsageError::NothingOffered { address: source.to_string() }));
        }
        if wanted.is_empty() {
            return Ok(Choice {
                taken: distinct(all.taken),
                is_settled: !selection.plugins.is_empty(),
                ..all
            });
        }
        let mut choice = Choice { is_settled: true, ..Choice::default() };
        for (kind, name) in wanted {
            self.pick(&mut all, kind, name, source, &mut choice)?;
        }
        Ok(choice)
    }

    /// All that a source offers in its folder.
    fn offered(&self, source: &Source) -> Result<Choice> {
        let opened = match self.open(source) {
            Ok(opened) => opened,
            Err(error @ Error::Usage(_)) => return self.offered_at_longer_ref(source).ok_or(error),
            Err(error) => return Err(error),
        };
        if !source.folder.is_empty() && !opened.tree.has(&source.folder) {
            return Err(Error::Usage(UsageError::NoSuchFolder {
                address: source.address(),
                folder: source.folder.to_string(),
            }));
        }
        Ok(Choice::of(&opened, &source.folder))
    }

    /// In a forge's address nothing marks where a branch such as `feature/x` ends, so this moves
    /// parts of the folder to the ref until the source opens.
    fn offered_at_longer_ref(&self, source: &Source) -> Option<Choice> {
        let mut source = source.clone();
        while !source.folder.is_empty() {
            let (more, folder) = source.folder.split_once('/').unwrap_or((&source.folder, ""));
            let reference = join(source.reference.as_ref()?, more);
            let whole = Source { folder: String::new(), ..source.clone() };
            source = whole.narrowed(Some(&reference), folder).ok()?;
            if let Ok(opened) = self.open(&source) {
                return Some(Choice::of(&opened, &source.folder));
            }
        }
        None
    }

    /// What the named plugins hold, wherever they are.
    fn in_plugins(&self, all: &Choice, names: &[String], source: &Source) -> Result<Choice> {
        let mut choice = Choice::default();
        for name in names {
            let holds = |taken: &&OfferRef| {
                taken.offer().plugins.iter().any(|plugin| plugin.eq_ignore_ascii_case(name))
            };
            let known = choice.taken.len();
            choice.taken.extend(all.taken.iter().filter(holds).cloned());
            for plugin in
                all.elsewhere.iter().filter(|plugin| plugin.name.eq_ignore_ascii_case(name))
            {
                choice.taken.extend(self.offered(&plugin.source)?.taken);
            }
            choice
                .refused
                .extend(all.refused.iter().filter(|refusal| refusal.name == *name).cloned());
            if choice.taken.len() == known && choice.refused.is_empty() {
                let here = all.taken.iter().flat_map(|taken| &taken.offer().plugins);
                let names =
                    here.chain(all.elsewhere.iter().map(|plugin| &plugin.name)).map(String::as_str);
                let hint =
                    hint(names.filter(|other| other != name), name, "`--list` shows what it has");
                return Err(Error::Usage(UsageError::NoSuchPlugin {
                    address: source.to_string(),
                    name: name.to_string(),
                    hint: hint.to_string(),
                }));
            }
        }
        Ok(choice)
    }

    /// Adds what `name` means among `all` to `choice`: an artifact, a plugin, or with `*`
    /// everything.
    fn pick(
        &self,
        all: &mut Choice,
        kind: Option<Kind>,
        name: &str,
        source: &Source,
        choice: &mut Choice,
    ) -> Result<()> {
        let is_kind = |taken: &&OfferRef| kind.is_none_or(|kind| taken.offer().kind == kind);
        if name == "*" {
            choice.taken.extend(distinct(all.taken.iter().filter(is_kind).cloned().collect()));
            choice.refused.append(&mut all.refused);
            return Ok(());
        }
        let find = |all: &Choice| {
            let named =
                all.taken.iter().filter(is_kind).filter(|taken| taken.offer().answers_to(name));
            named.min_by_key(|taken| taken.offer().name != name).cloned()
        };
        let is_plugin = all.elsewhere.iter().any(|plugin| plugin.name == name)
            || all
                .taken
                .iter()
                .any(|taken| taken.offer().plugins.iter().any(|plugin| plugin == name));
        if find(all).is_none() && kind.is_none() && is_plugin {
            choice.taken.extend(distinct(self.in_plugins(all, &[name.into()], source)?.taken));
            return Ok(());
        }
        if find(all).is_none() {
            let is_few = all.elsewhere.len() <= MOST_SEARCHED;
            let likely =
                all.elsewhere.extract_if(.., |plugin| is_few || plugin.name == name).collect();
            let fetched =
                self.fetch_external_plugins(Choice { elsewhere: likely, ..Choice::default() });
            all.taken.extend(fetched.taken);
            all.refused.extend(fetched.refused);
        }
        if let Some(taken) = find(all) {
            choice.taken.push(taken);
        } else if let Some(refusal) =
            all.refused.iter().find(|refusal| refusal.name.eq_ignore_ascii_case(name))
        {
            choice.refused.push(refusal.clone());
        } else {
            let offers = || all.taken.iter().map(OfferRef::offer);
            let fix = match offers().find(|offer| offer.answers_to(name)) {
                Some(other) => format!("it has the {} of that name", other.kind),
                None if kind == Some(Kind::Agent) && self.catalog.agent(name).is_some() => {
                    format!("to put a skill on your own agent, use `--equip {name}`")
                }
                None => {
                    hint(offers().map(|offer| &*offer.name), name, "`--list` shows what it has")
                }
            };
            let what = kind.map_or("skill or agent", Kind::word);
            return Err(Error::Usage(UsageError::NoSuchOffer {
                address: source.to_string(),
                what,
                name: name.to_string(),
                fix: fix.to_string(),
            }));
        }
        Ok(())
    }

    /// Fetches the plugins of other repositories that are left in a choice.
    pub(crate) fn fetch_external_plugins(&self, mut choice: Choice) -> Choice {
        for plugin in std::mem::take(&mut choice.elsewhere) {
            match self.offered(&plugin.source) {
                Ok(found) => choice.taken.extend(distinct(found.taken)),
                Err(error) => choice.refused.push(Refusal::of(&plugin.name, &error)),
            }
        }
        choice.warnings = choice.taken.iter().filter_map(namesake_warning).collect();
        choice
    }
}
