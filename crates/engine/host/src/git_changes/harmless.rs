//! The settings of a repository that make git run no program, and read no file, of their choosing.

use gremio_catalog::permission::wildcard;

/// Keys as `git config --list` prints them. Those for `mirror` and for what to push are left out,
/// since they can make a plain `git push` overwrite branches.
const KEYS: &str = "advice.* color.* user.name user.email user.useconfigonly init.defaultbranch \
    branch.*.merge branch.*.rebase branch.*.description branch.*-merge-base branch.sort \
    branch.autosetupmerge branch.autosetuprebase \
    remote.*.fetch remote.*.tagopt remote.*.prune remote.*.prunetags remote.*.gh-resolved \
    remote.*.followremotehead submodule.active submodule.*.active submodule.*.branch \
    pull.rebase pull.ff push.autosetupremote push.followtags fetch.prune merge.ff \
    merge.conflictstyle rebase.autostash rebase.autosquash rebase.updaterefs rerere.enabled \
    rerere.autoupdate diff.algorithm diff.renames diff.colormoved log.date commit.verbose \
    core.autocrlf core.eol core.safecrlf core.filemode core.ignorecase core.quotepath \
    core.precomposeunicode core.longpaths core.whitespace core.sparsecheckout \
    core.sparsecheckoutcone index.sparse gc.auto maintenance.auto lfs.repositoryformatversion \
    lfs.*.access lfs.*.locksverify";
/// These hold a remote's name or address.
const ADDRESSES: &str = "remote.*.url remote.*.pushurl remote.pushdefault branch.*.remote \
    branch.*.pushremote submodule.*.url";
const SCHEMES: [&str; 5] = ["https", "http", "ssh", "git", "file"];

pub(super) fn is_harmless(key: &str, values: &[String]) -> bool {
    if is_address(key) {
        values.iter().all(|value| is_plain_address(value))
    } else {
        is_among(KEYS, key)
    }
}

pub(super) fn is_address(key: &str) -> bool {
    is_among(ADDRESSES, key)
}

fn is_among(patterns: &str, key: &str) -> bool {
    patterns.split_whitespace().any(|pattern| wildcard(pattern, key, false))
}

/// Any other form names a helper program, or could pass for an option of one.
fn is_plain_address(value: &str) -> bool {
    let rest = match value.split_once("://") {
        Some((scheme, rest)) if SCHEMES.contains(&scheme) => rest,
        Some(_) => return false,
        None if value.contains("::") => return false,
        None => value,
    };
    !rest.starts_with('-') && !rest.contains("@-") && !rest.contains(char::is_control)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_runs_nothing_is_harmless() {
        let judge = |setting: &str| {
            let (key, value) = setting.split_once('=').unwrap();
            is_harmless(key, &[value.into()])
        };
        let harmless = "branch.fix/a.b.remote=origin remote.up.url=git@forge.test:a/b.git \
            remote.up.url=https://[::1]/a remote.up.url=../a.git user.name=Ana";
        assert!(harmless.split(' ').all(judge));
        let risky = "core.hookspath=x core.fsmonitor=x core.sshcommand=x core.pager=x alias.a=!x \
            include.path=x filter.a.clean=x diff.a.textconv=x credential.helper=x \
            remote.a.uploadpack=x remote.a.url.proxy=x remote.a.url=ext::sh remote.a.url=hg://a \
            remote.a.url=ssh://-oX branch.a.remote=ext::sh submodule.a.update=!x url.a.insteadof=b \
            branch.a.mergeoptions=-sx core.worktree=/ remote.a.mirror=true gpg.program=x";
        assert!(!risky.split(' ').any(judge));
    }
}
