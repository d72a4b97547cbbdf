//! Makes a copy whole where its text points outside its folder.

use std::path::Path;

use gremio_sys::encoding::Charset;

use crate::files::{File, join};
use crate::review::outside;
use crate::{Artifact, Kind};

const BORROWED: &str = "borrowed";

/// Copies in each file that a page links to outside the folder, and points the link at the copy.
pub(super) fn bring_in_linked_files(artifact: &mut Artifact, read: &dyn Fn(&str) -> Option<File>) {
    if artifact.kind == Kind::Command {
        return;
    }
    let mut links = outside::find(&artifact.files);
    // `../x` is also the end of `../../x`.
    links.sort_by_key(|link| std::cmp::Reverse(link.needs.len()));
    for link in links.iter().filter(|link| link.path.to_lowercase().ends_with(".md")) {
        let Some(relative) = &link.relative else { continue };
        if gremio_catalog::is_env_file(Path::new(relative)) {
            continue;
        }
        let Some(file) = read(relative) else { continue };
        let Ok(inside) =
            crate::files::checked_path(&join(BORROWED, relative.trim_start_matches("../")))
        else {
            continue;
        };
        let page = &artifact.files[&link.path];
        // A second `SKILL.md` would load as a skill.
        if inside.to_lowercase().ends_with("/skill.md") {
            continue;
        }
        // What stands before the first `../` stays, such as `@` or `${CLAUDE_SKILL_DIR}/`.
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
        // Two links may come to one name, and then only the first file is brought in.
        if *artifact.files.entry(inside).or_insert(file.clone()) == file {
            artifact.files.insert(link.path.clone(), page);
        }
    }
}
