//! Makes a copy whole where its text points outside its folder.

use std::path::Path;

use gremio_sys::encoding::Charset;

use crate::files::{File, join};
use crate::review::outside;
use crate::{Artifact, Kind};

const BORROWED: &str = "borrowed";

/// Copies in each file that a page links to outside the folder, and points the link at the copy.
pub(super) fn borrow(artifact: &mut Artifact, read: &dyn Fn(&str) -> Option<File>) {
    if artifact.kind == Kind::Command {
        return;
    }
    let mut links = outside::find(&artifact.files);
    // `../x` is also the end of `../../x`.
    links.sort_by_key(|link| std::cmp::Reverse(link.needs.len()));
    for link in links.iter().filter(|link| link.path.to_lowercase().ends_with(".md")) {
        let relative = link
            .relative
            .as_deref()
            .filter(|relative| !gremio_catalog::is_env_file(Path::new(relative)));
        let Some((relative, file)) =
            relative.and_then(|relative| Some((relative, read(relative)?)))
        else {
            continue;
        };
        let Ok(inside) = crate::files::checked(&join(BORROWED, relative.trim_start_matches("../")))
        else {
            continue;
        };
        let page = &artifact.files.0[&link.path];
        // A second `SKILL.md` would load as a skill.
        if inside.to_lowercase().ends_with("/skill.md") {
            continue;
        }
        let start = link.needs.split("../").next().unwrap_or_default().trim_end_matches("./");
        let up = if start.starts_with('$') {
            String::new()
        } else {
            "../".repeat(link.path.matches('/').count())
        };
        let charset = Charset::of(&page.bytes);
        let text =
            charset.decode(&page.bytes).replace(&link.needs, &format!("{start}{up}{inside}"));
        let Ok(page) = charset.encode(&text).map(File::plain) else { continue };
        if *artifact.files.0.entry(inside).or_insert(file.clone()) == file {
            artifact.files.0.insert(link.path.clone(), page);
        }
    }
}
