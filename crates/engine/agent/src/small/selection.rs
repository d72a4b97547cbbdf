//! Finds the files that a request is about, from their paths alone.
//!
//! A request names a file by its path (`cart.py`) or in words ("the cart view" for `views/cart.py`
//! or `CartView.kt`). A file that does not exist yet gets its path from the nearest file of its
//! kind, its sibling: "a view for invoices" is `views/invoices.py` where there is a
//! `views/cart.py`.

use std::cmp::Reverse;

use super::intent::{Intent, MOST_WORDS, Purpose, bare};
use super::words::{Splitter, Word, spell_like};
use crate::composer::FILE_ENDINGS;

const MOST_NAMED: usize = 4;
/// So many files of a kind are enough to tell which extension is the usual one.
const MOST_PEERS: usize = 200;
const LONGEST_SUBJECT: usize = 3;

/// These say nothing about what a new file is called.
const FILLERS: [&str; 14] = [
    "new", "nuevo", "nueva", "simple", "basic", "small", "file", "archivo", "fichero", "class",
    "clase", "module", "modulo", "unit",
];

#[derive(Debug, Default, PartialEq)]
pub(super) struct Selection {
    /// The files to write, in order. They may not exist.
    pub targets: Vec<String>,
    /// The files that exist and that the request names.
    pub named: Vec<String>,
    /// The file that a new target should resemble.
    pub sibling: Option<String>,
    /// The other files about a new target's subject, each with the other words of its name.
    pub related: Vec<(String, Vec<String>)>,
}

struct File<'a> {
    path: &'a str,
    /// The folder ends in `/`, unless it is empty.
    folder: &'a str,
    stem: &'a str,
    extension: &'a str,
    name_words: Vec<Word>,
    folder_words: Vec<Word>,
}

impl<'a> File<'a> {
    fn new(path: &'a str, splitter: &mut Splitter) -> Self {
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let name_words = splitter.words(stem);
        let folder_words = splitter.words(last_name(folder));
        Self { path, folder, stem, extension, name_words, folder_words }
    }

    /// What it is about, if it is of this kind: the rest of its name.
    fn subject_as(&self, kind: &Word) -> Option<&[Word]> {
        match &self.name_words[..] {
            [rest @ .., last] if last == kind && !rest.is_empty() => Some(rest),
            [first, rest @ ..] if first == kind && !rest.is_empty() => Some(rest),
            all if self.folder_words.last() == Some(kind) && !self.is_boilerplate() => Some(all),
            _ => None,
        }
    }

    fn is_boilerplate(&self) -> bool {
        self.name_words.is_empty() || ["__init__", "index", "mod"].contains(&self.stem)
    }
}

fn last_name(folder: &str) -> &str {
    folder.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

struct Project<'a> {
    files: Vec<File<'a>>,
    splitter: Splitter,
}

/// `paths` are those of the project's files, from the working directory.
pub(super) fn select(request: &str, intent: &Intent, paths: &[String]) -> Selection {
    let mut splitter = Splitter::default();
    let files = paths.iter().map(|path| File::new(path, &mut splitter)).collect();
    let mut project = Project { files, splitter };
    let mut selection = match intent.purpose {
        Purpose::Compose | Purpose::Add | Purpose::Change => project.targets(intent),
        _ => Selection::default(),
    };
    let words: Vec<&str> = request.split_whitespace().take(MOST_WORDS).map(bare).collect();
    let mut named: Vec<&str> = words.iter().filter_map(|word| project.by_name(word)).collect();
    if selection.targets.is_empty() && named.is_empty() {
        let words = project.splitter.words(&words.join(" "));
        if let Some((file, score)) = project.best_described(&words)
            && score > 1
        {
            named.push(file.path);
        }
    }
    for path in named {
        if selection.named.len() < MOST_NAMED && !selection.named.iter().any(|known| known == path)
        {
            selection.named.push(path.into());
        }
    }
    selection
}

impl<'a> Project<'a> {
    fn targets(&mut self, intent: &Intent) -> Selection {
        let existing =
            |path: &str| Selection { targets: vec![path.into()], ..Selection::default() };
        let object = [&intent.thing[..], &intent.owner].concat();
        if intent.purpose == Purpose::Change {
            let phrases = [&intent.place, &object, &intent.thing, &intent.owner];
            let found = phrases.into_iter().find_map(|phrase| self.meant_by(phrase));
            return found.map(existing).unwrap_or_default();
        }
        if let Some(path) = self.meant_by(&intent.place) {
            return existing(path);
        }
        let new_names =
            [&intent.place, &intent.thing].into_iter().flat_map(|phrase| self.new_names(phrase));
        let new_names: Vec<&str> = new_names.collect();
        if !new_names.is_empty() {
            return self.by_new_names(&new_names, intent);
        }
        if intent.purpose == Purpose::Add
            && let Some(path) = intent.thing.iter().find_map(|word| self.by_name(word))
        {
            return existing(path);
        }
        // Something that goes "to" or "in" a place that is not known here is no new file.
        if !intent.place.is_empty() {
            return Selection::default();
        }
        self.by_analogy(intent).unwrap_or_default()
    }

    /// The one file whose path is `word`, or ends with it.
    fn by_name(&self, word: &str) -> Option<&'a str> {
        let word = word.trim_start_matches("./");
        if !word.contains(['.', '/']) {
            return None;
        }
        let matching: Vec<&str> = self.ending_with(word).collect();
        match matching[..] {
            [only] => Some(only),
            _ => matching.into_iter().find(|path| *path == word),
        }
    }

    fn ending_with(&self, word: &str) -> impl Iterator<Item = &'a str> {
        let paths = self.files.iter().map(|file| file.path);
        paths.filter(move |path| {
            path.strip_suffix(word).is_some_and(|start| start.is_empty() || start.ends_with('/'))
        })
    }

    /// The file that a phrase names, by its path or with all of its words that say something.
    fn meant_by(&mut self, phrase: &[&str]) -> Option<&'a str> {
        if let Some(path) = phrase.iter().find_map(|word| self.by_name(word)) {
            return Some(path);
        }
        let words = self.splitter.words(&phrase.join(" "));
        let (file, score) = self.best_described(&words)?;
        let is_covered = |word: &Word| word.is_everyday || file.name_words.contains(word);
        let is_specific = file.name_words.iter().any(|word| !word.is_everyday);
        (score > 1 || (is_specific && words.iter().all(is_covered))).then_some(file.path)
    }

    /// The one file whose whole name is among `words` and that has the most of them, with that
    /// count.
    fn best_described(&self, words: &[Word]) -> Option<(&File<'a>, usize)> {
        let mut scored = Vec::new();
        for file in self.files.iter().filter(|file| !file.name_words.is_empty()) {
            if file.name_words.iter().all(|word| words.contains(word)) {
                let is_further =
                    |word: &&Word| words.contains(word) && !file.name_words.contains(word);
                let in_folder = file.folder_words.iter().filter(is_further).count();
                scored.push((file, file.name_words.len() + in_folder));
            }
        }
        scored.sort_by_key(|(_, score)| Reverse(*score));
        match scored[..] {
            [(_, best), (_, second), ..] if best == second => None,
            _ => scored.first().copied(),
        }
    }

    /// The words of a phrase that are names of files that do not exist.
    fn new_names<'w>(&self, phrase: &[&'w str]) -> Vec<&'w str> {
        let mut names = Vec::new();
        for (index, word) in phrase.iter().enumerate() {
            let word = word.trim_start_matches("./");
            let Some((stem, extension)) = word.rsplit_once('.') else { continue };
            let is_file = FILE_ENDINGS.contains(&extension)
                || self.files.iter().any(|file| file.extension == extension);
            // In "a Node.js script", it is the name of a product.
            let is_adjective = phrase.get(index + 1).is_some_and(|next| !next.contains('.'));
            let is_plain = word.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c));
            let is_new = self.ending_with(word).next().is_none();
            if is_file
                && is_plain
                && is_new
                && !stem.is_empty()
                && (word.contains('/') || !is_adjective)
            {
                names.push(word);
            }
        }
        names
    }

    /// A name without a folder goes where the files of its kind are.
    fn by_new_names(&mut self, names: &[&str], intent: &Intent) -> Selection {
        let first = File::new(names[0], &mut self.splitter);
        let mut kinds: Vec<Word> = first.name_words.iter().rev().cloned().collect();
        kinds.extend(self.splitter.words(&intent.thing.join(" ")));
        let by_kind = kinds.iter().find_map(|kind| {
            let mut subject = first.name_words.clone();
            subject.retain(|word| word != kind);
            self.beside_sibling(kind, &subject, Some(first.extension))
        });
        let mut selection = by_kind.unwrap_or_default();
        let folder = selection
            .targets
            .first()
            .map(|path| File::new(path, &mut self.splitter).folder.to_string());
        let place = |name: &&str| match &folder {
            Some(folder) if !name.contains('/') => format!("{folder}{name}"),
            _ => name.to_string(),
        };
        selection.targets = names.iter().map(place).collect();
        if selection.sibling.is_none() {
            let is_neighbour = |file: &&File| {
                file.folder == first.folder
                    && file.extension == first.extension
                    && !file.is_boilerplate()
            };
            selection.sibling = self.files.iter().find(is_neighbour).map(|file| file.path.into());
        }
        selection
    }

    /// Names a new file after others of its kind. The head of the phrase is the kind. The subject
    /// is its owner, or else the phrase's other words.
    fn by_analogy(&mut self, intent: &Intent) -> Option<Selection> {
        let mut said = |phrase: &[&str]| -> Vec<Vec<Word>> {
            let without_extension =
                phrase.iter().map(|word| word.split('.').next().unwrap_or(word));
            let mut all: Vec<_> =
                without_extension.map(|word| self.splitter.words(last_name(word))).collect();
            all.retain(|parts| !matches!(&parts[..], [word] if FILLERS.contains(&&*word.text)));
            all.retain(|parts| !parts.is_empty());
            all
        };
        let thing = said(&intent.thing);
        let owner = said(&intent.owner);
        // Spanish puts the head first and English last. A name such as `CartView` is English.
        let head = if intent.is_spanish { thing.first() } else { thing.last() };
        let kind = head?.last()?;
        let mut subject = if owner.is_empty() { thing.concat() } else { owner.concat() };
        subject.retain(|word| word != kind);
        if subject.len() > LONGEST_SUBJECT {
            return None;
        }
        self.beside_sibling(kind, &subject, None)
    }

    /// Selects the file of this `kind` about `subject`. If there is none, it is to be created
    /// beside the nearest file of that kind.
    fn beside_sibling(
        &self,
        kind: &Word,
        subject: &[Word],
        extension: Option<&str>,
    ) -> Option<Selection> {
        if subject.is_empty() {
            return None;
        }
        let is_about = |file: &&File| subject.iter().all(|word| file.name_words.contains(word));
        let about: Vec<&File> = self.files.iter().filter(is_about).collect();
        let of_kind = self.files.iter().filter_map(|file| Some((file, file.subject_as(kind)?)));
        let of_kind =
            of_kind.filter(|(file, _)| extension.is_none_or(|wanted| file.extension == wanted));
        let of_kind: Vec<(&File, &[Word])> = of_kind.collect();
        if let Some((same, _)) = of_kind.iter().find(|(_, words)| *words == subject) {
            return Some(Selection { targets: vec![same.path.into()], ..Selection::default() });
        }
        // The nearest is the one that shares most of its path with a file about the subject.
        let nearness = |file: &File| {
            let shared = |other: &&File| {
                let folders = file.folder.split('/').zip(other.folder.split('/'));
                let count = folders.take_while(|(one, other)| one == other).count();
                (file.extension == other.extension, count)
            };
            about.iter().map(shared).max()
        };
        let rank = |(file, words): &&(&File, &[Word])| {
            let peers = of_kind.iter().take(MOST_PEERS);
            let peers = peers.filter(|(peer, _)| peer.extension == file.extension);
            (
                Reverse(nearness(file)),
                Reverse(peers.count()),
                words.len().abs_diff(subject.len()),
                file.path.len(),
            )
        };
        let &(sibling, old_subject) = of_kind.iter().min_by_key(rank)?;
        let related = about.iter().filter(|file| file.extension == sibling.extension).map(|file| {
            let others = file.name_words.iter().filter(|word| !subject.contains(word));
            (file.path.to_string(), others.map(|word| word.text.clone()).collect())
        });
        Some(Selection {
            targets: vec![self.path_like(sibling, old_subject, subject)?],
            named: Vec::new(),
            sibling: Some(sibling.path.into()),
            related: related.collect(),
        })
    }

    /// The sibling's path with `new` in place of `old`, in its name and in the name of its folder.
    fn path_like(&self, sibling: &File, old: &[Word], new: &[Word]) -> Option<String> {
        let lower = sibling.stem.to_ascii_lowercase();
        let start = lower.find(&old.first()?.text)?;
        let last = &old.last()?.text;
        let end = start + lower[start..].find(last)? + last.len();
        let separator = if sibling.stem.contains('-') { "-" } else { "_" };
        let spelt = spell_like(new, &sibling.stem[start..end], separator);
        let stem = format!("{}{spelt}{}", &sibling.stem[..start], &sibling.stem[end..]);

        let mut folder = sibling.folder.to_string();
        if !sibling.folder_words.is_empty() && old.starts_with(&sibling.folder_words) {
            let name = last_name(sibling.folder);
            let parent = &sibling.folder[..sibling.folder.len() - name.len() - 1];
            let is_its_own =
                |file: &&File| !file.folder_words.is_empty() && new.starts_with(&file.folder_words);
            let own = self.files.iter().find(is_its_own).map(|file| last_name(file.folder).into());
            folder = format!("{parent}{}/", own.unwrap_or_else(|| spell_like(new, name, "")));
        }
        let dot = if sibling.extension.is_empty() { "" } else { "." };
        Some(format!("{folder}{stem}{dot}{}", sibling.extension))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATHS: &str = "README.md app/cart.py app/views/__init__.py app/views/cart.py \
        app/views/login.py tests/test_login.py web/cesta/CestaPage.tsx web/factura/Factura.tsx \
        web/factura/FacturaStore.tsx api/user.service.ts";

    fn selected(request: &str) -> Selection {
        let paths: Vec<String> = PATHS.split(' ').map(String::from).collect();
        select(request, &Intent::of(request), &paths)
    }

    #[test]
    fn a_new_file_takes_its_path_from_its_sibling() {
        for (request, target, sibling) in [
            ("add a view for purchase orders", "app/views/purchase_orders.py", "app/views/cart.py"),
            ("create a new invoice view", "app/views/invoice.py", "app/views/cart.py"),
            ("crea la página de Factura", "web/factura/FacturaPage.tsx", "web/cesta/CestaPage.tsx"),
            ("create FacturaPage", "web/factura/FacturaPage.tsx", "web/cesta/CestaPage.tsx"),
            ("create FacturaPage.tsx", "web/factura/FacturaPage.tsx", "web/cesta/CestaPage.tsx"),
            ("crea el servicio Envío", "api/envio.service.ts", "api/user.service.ts"),
            ("escribe las pruebas de app/cart.py", "tests/test_cart.py", "tests/test_login.py"),
            ("write a parser in app/parse.py", "app/parse.py", "app/cart.py"),
        ] {
            let selection = selected(request);
            assert_eq!(selection.targets, [target], "{request}");
            assert_eq!(selection.sibling.as_deref(), Some(sibling), "{request}");
        }
        let related = selected("crea la página de Factura").related;
        assert_eq!(related[1], ("web/factura/FacturaStore.tsx".into(), vec!["store".into()]));
    }

    #[test]
    fn an_existing_file_is_found_by_its_path_or_in_words() {
        for (request, target) in [
            ("fix the title of the login view", "app/views/login.py"),
            ("add a total to app/cart.py", "app/cart.py"),
            ("añade un filtro a la página de Cesta", "web/cesta/CestaPage.tsx"),
            ("in Factura.tsx, change the date", "web/factura/Factura.tsx"),
            ("create a view for login", "app/views/login.py"),
        ] {
            let selection = selected(request);
            assert_eq!(selection.targets, [target], "{request}");
            assert_eq!(selection.sibling, None, "{request}");
        }
    }

    #[test]
    fn a_request_that_is_unclear_has_no_target() {
        for request in [
            "add logging to the views",
            "fix cart.py",
            "fix the invoice view",
            "write a summary of README.md",
            "write a Node.js script",
            "delete app/cart.py",
            "how do I add a view for orders?",
            "write a poem",
        ] {
            assert_eq!(selected(request).targets, [""; 0], "{request}");
        }
        assert_eq!(selected("what does the login view do?").named, ["app/views/login.py"]);
        assert_eq!(selected("write a summary of README.md").named, ["README.md"]);
    }

    #[test]
    fn any_request_gives_only_files_that_exist_or_plain_new_paths() {
        let pieces: Vec<&str> = "add crea fix write a the de for to en and y view página test \
            cart.py ./ ../x.py . , ( é İ Factura FacturaPage x.tsx app/ `` @ \n\n"
            .split(' ')
            .collect();
        let mut random = fastrand::Rng::with_seed(17);
        for _ in 0..300 {
            let words: Vec<&str> =
                (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let request = format!("{} {}", pieces[random.usize(..4)], words.join(" "));
            let selection = selected(&request);
            let mut shown = selection.named.iter().chain(&selection.sibling);
            assert!(shown.all(|path| PATHS.split(' ').any(|known| known == path)), "{request}");
            let is_plain = |path: &String| !path.is_empty() && !path.contains([' ', '`', '\n']);
            assert!(selection.targets.iter().all(is_plain), "{request}");
        }
    }
}
