//! From what a person typed to the offers that they mean.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Offer, Opened, is_within};
use crate::artifact::About;
use crate::error::hint;
use crate::files::join;
use crate::{Error, Kind, Market, Refusal, Result, Source};

/// A name that the source itself lacks is looked for in at most this many of the plugins that it lists.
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

#[derive(Clone)]
pub(crate) struct Taken {
    pub opened: Arc<Opened>,
    at: usize,
}

impl Taken {
    pub fn all(opened: &Arc<Opened>) -> impl Iterator<Item = Self> + '_ {
        (0..opened.offers.len()).map(|at| Self { opened: opened.clone(), at })
    }

    pub fn find(opened: &Arc<Opened>, offer: Option<&Offer>) -> Option<Self> {
        let at = opened
            .offers
            .iter()
            .position(|it| offer.is_some_and(|offer| std::ptr::eq(it, offer)))?;
        Some(Self { opened: opened.clone(), at })
    }

    pub fn offer(&self) -> &Offer {
        &self.opened.offers[self.at]
    }
}

/// What a source has to choose from. Plans take what is left in it.
#[derive(Default)]
pub struct Choice {
    pub(crate) taken: Vec<Taken>,
    /// Plugins in other repositories, which are fetched only if they are kept.
    elsewhere: Vec<super::plugins::Elsewhere>,
    /// What was wanted and cannot be had.
    pub refused: Vec<Refusal>,
    pub warnings: Vec<String>,
    /// Whether the request named these, so that there is nothing to ask.
    pub is_settled: bool,
}

impl Choice {
    /// Each kind, name and description.
    pub fn rows(&self) -> Vec<(&'static str, &str, &About)> {
        let here =
            self.taken.iter().map(Taken::offer).map(|it| (it.kind.word(), &*it.name, &it.about));
        here.chain(self.elsewhere.iter().map(|it| ("plugin", &*it.name, &it.about))).collect()
    }

    /// Keeps these [rows](Self::rows) alone.
    pub fn keep(&mut self, rows: &[usize]) {
        let mut row = 0..;
        let mut is_kept = || row.next().is_some_and(|it| rows.contains(&it));
        self.taken.retain(|_| is_kept());
        self.elsewhere.retain(|_| is_kept());
        self.refused.clear();
    }

    fn of(opened: &Arc<Opened>, folder: &str) -> Self {
        let taken = Taken::all(opened).filter(|it| is_within(it.offer(), folder)).collect();
        let is_whole = folder.is_empty() || folder.contains("marketplace.json");
        let refusal = |(name, reason): &(String, String)| Refusal::new(name, reason);
        let is_near = |it: &&(String, String)| is_whole || it.1.starts_with(folder);
        let refused = opened.broken.iter().filter(is_near).map(refusal).collect();
        let elsewhere = if is_whole { opened.elsewhere.clone() } else { Vec::new() };
        Self { taken, elsewhere, refused, ..Self::default() }
    }
}

/// One of each name, with no part of another unless there is nothing else.
fn distinct(mut all: Vec<Taken>) -> Vec<Taken> {
    if all.iter().any(|it| !it.offer().is_aside) {
        all.retain(|it| !it.offer().is_aside);
    }
    let mut seen = HashSet::new();
    all.retain(|it| seen.insert((it.offer().kind, it.offer().name.clone())));
    all
}

impl Market<'_> {
    /// Fetches the source. With an empty selection, the choice is all that it has.
    pub fn choose(&self, source: &Source, selection: &Selection) -> Result<Choice> {
        let mut wanted: Vec<(Option<Kind>, &str)> =
            source.pick.iter().map(|it| (None, &**it)).collect();
        wanted.extend(selection.agents.iter().map(|agent| (Some(Kind::Agent), &**agent)));
        wanted.extend(selection.skills.iter().map(|skill| (Some(Kind::Skill), &**skill)));
        let source = &match (&selection.version, &wanted[..]) {
            (None, _) => source.clone(),
            (Some(version), [(_, name)]) => self.at_version(source, name, version)?,
            _ => {
                return Err(Error::Usage(
                    "a version belongs to one skill or agent; name it".into(),
                ));
            }
        };
        let mut all = self.offered(source)?;
        if !selection.plugins.is_empty() {
            all = self.in_plugins(all, &selection.plugins, source)?;
        }
        if all.rows().is_empty() && all.refused.is_empty() {
            return Err(Error::Usage(format!(
                "{source} has no skill or agent: no SKILL.md, AGENT.md or plugin was found in it"
            )));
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

    fn offered(&self, source: &Source) -> Result<Choice> {
        let mut source = source.clone();
        let first = self.open(&source);
        // In a forge's address nothing marks where a branch such as `feature/x` ends.
        while let (Err(Error::Usage(_)), Some(reference), false) =
            (&first, &source.reference, source.folder.is_empty())
        {
            let (more, folder) = source.folder.split_once('/').unwrap_or((&source.folder, ""));
            let whole = Source { folder: String::new(), ..source.clone() };
            let Ok(longer) = whole.narrowed(Some(&join(reference, more)), folder) else { break };
            source = longer;
            if let Ok(opened) = self.open(&source) {
                return Ok(Choice::of(&opened, &source.folder));
            }
        }
        let opened = first?;
        if !source.folder.is_empty() && !opened.tree.has(&source.folder) {
            return Err(Error::Usage(format!(
                "{} has no folder `{}`; check its spelling",
                source.address(),
                source.folder
            )));
        }
        Ok(Choice::of(&opened, &source.folder))
    }

    fn in_plugins(&self, all: Choice, names: &[String], source: &Source) -> Result<Choice> {
        let mut choice = Choice::default();
        for name in names {
            let holds = |it: &&Taken| {
                it.offer().plugins.iter().any(|plugin| plugin.eq_ignore_ascii_case(name))
            };
            let known = choice.taken.len();
            choice.taken.extend(all.taken.iter().filter(holds).cloned());
            for plugin in all.elsewhere.iter().filter(|it| it.name.eq_ignore_ascii_case(name)) {
                choice.taken.extend(self.offered(&plugin.source)?.taken);
            }
            choice.refused.extend(all.refused.iter().filter(|it| it.name == *name).cloned());
            if choice.taken.len() == known && choice.refused.is_empty() {
                let here = all.taken.iter().flat_map(|it| &it.offer().plugins);
                let names = here.chain(all.elsewhere.iter().map(|it| &it.name)).map(String::as_str);
                let hint = hint(names.filter(|it| it != name), name, "`--list` shows what it has");
                return Err(Error::Usage(format!(
                    "{source} has no plugin `{name}` with skills, agents or commands; {hint}"
                )));
            }
        }
        Ok(choice)
    }

    fn pick(
        &self,
        all: &mut Choice,
        kind: Option<Kind>,
        name: &str,
        source: &Source,
        choice: &mut Choice,
    ) -> Result<()> {
        let is_kind = |it: &&Taken| kind.is_none_or(|kind| it.offer().kind == kind);
        if name == "*" {
            choice.taken.extend(distinct(all.taken.iter().filter(is_kind).cloned().collect()));
            choice.refused.append(&mut all.refused);
            return Ok(());
        }
        let find = |all: &Choice| {
            let named = all.taken.iter().filter(is_kind).filter(|it| it.offer().answers_to(name));
            named.min_by_key(|it| it.offer().name != name).cloned()
        };
        let is_plugin = all.elsewhere.iter().any(|it| it.name == name)
            || all.taken.iter().any(|it| it.offer().plugins.iter().any(|plugin| plugin == name));
        if find(all).is_none() && kind.is_none() && is_plugin {
            let copy = Choice {
                taken: all.taken.clone(),
                elsewhere: all.elsewhere.clone(),
                ..Choice::default()
            };
            choice.taken.extend(distinct(self.in_plugins(copy, &[name.into()], source)?.taken));
            return Ok(());
        }
        if find(all).is_none() {
            let is_few = all.elsewhere.len() <= MOST_SEARCHED;
            let likely = all.elsewhere.extract_if(.., |it| is_few || it.name == name).collect();
            let fetched = self.settled(Choice { elsewhere: likely, ..Choice::default() });
            all.taken.extend(fetched.taken);
            all.refused.extend(fetched.refused);
        }
        if let Some(taken) = find(all) {
            choice.taken.push(taken);
        } else if let Some(refusal) =
            all.refused.iter().find(|it| it.name.eq_ignore_ascii_case(name))
        {
            choice.refused.push(refusal.clone());
        } else {
            let offers = || all.taken.iter().map(Taken::offer);
            let fix = match offers().find(|it| it.answers_to(name)) {
                Some(other) => format!("it has the {} of that name", other.kind),
                None if kind == Some(Kind::Agent) && self.catalog.agent(name).is_some() => {
                    format!("to put a skill on your own agent, use `--equip {name}`")
                }
                None => hint(offers().map(|it| &*it.name), name, "`--list` shows what it has"),
            };
            let what = kind.map_or("skill or agent", Kind::word);
            return Err(Error::Usage(format!("{source} has no {what} `{name}`; {fix}")));
        }
        Ok(())
    }

    /// With the plugins that are left in it fetched.
    pub(crate) fn settled(&self, mut choice: Choice) -> Choice {
        for plugin in std::mem::take(&mut choice.elsewhere) {
            match self.offered(&plugin.source) {
                Ok(found) => choice.taken.extend(distinct(found.taken)),
                Err(error) => choice.refused.push(Refusal::of(&plugin.name, &error)),
            }
        }
        let twins = |taken: &Taken| {
            let own = taken.offer();
            let others = taken.opened.offers.iter().filter(|offer| {
                (offer.kind, &offer.name) == (own.kind, &own.name) && !offer.is_aside
            });
            let other = others
                .flat_map(|it| &it.plugins)
                .find(|it| !own.plugins.is_empty() && !own.plugins.contains(it))?;
            Some(format!(
                "this `{}` is from the plugin `{}`; `--plugin {other}` has another",
                own.name, own.plugins[0]
            ))
        };
        choice.warnings = choice.taken.iter().filter_map(twins).collect();
        choice
    }
}
