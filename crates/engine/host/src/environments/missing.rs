//! Says how to install the programs that a shell could not find.

use gremio_catalog::Places;
use gremio_runtimes::{Programs, how_to_install};

/// One note for each known program that `output` reports missing, in the words of bash, dash or
/// env.
pub(crate) fn missing_programs(output: &str, places: &Places) -> Vec<String> {
    let mut names: Vec<&str> = output.lines().filter_map(missing_in).collect();
    names.sort_unstable();
    names.dedup();
    let note = |name: &str| {
        if name == "python" && Programs::new(places, None).find("python3").is_some() {
            return Some("[there is no `python` here; use `python3`]".into());
        }
        Some(format!("[`{name}` is not installed; the user can {}]", how_to_install(name)?))
    };
    names.into_iter().filter_map(note).collect()
}

fn missing_in(line: &str) -> Option<&str> {
    let by_env =
        line.strip_suffix(": No such file or directory").filter(|start| start.contains("env: "));
    let start =
        line.strip_suffix(": command not found").or(line.strip_suffix(": not found")).or(by_env)?;
    Some(start.rsplit(' ').next()?.trim_matches(['\'', '‘', '’']))
}
