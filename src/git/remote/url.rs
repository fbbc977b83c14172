//! Tells whether two spellings of a URL name the same repository.

use std::path::Path;

use crate::support::paths;

/// A repository's address, without scheme, user, port, `.git` or case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemoteAddress {
    /// The host name, which is empty for a local path.
    host: String,
    path: String,
    is_ssh: bool,
}

impl RemoteAddress {
    /// Parses any URL that git accepts. A relative path starts at `root`.
    ///
    /// gix's parser is too strict for this. It rejects a URL with a space or a bare `%`, and finds no
    /// host in `helper::https://host/path`.
    pub fn of_url(url: &str, root: &Path) -> Self {
        let url = url.trim();
        let (scheme, address) = url.split_once("://").unwrap_or(("", url));
        let scp_like = address
            .split_once(':')
            .filter(|(host, _)| host.len() > 1 && !host.contains(['/', '\\']));
        match (scheme, scp_like) {
            ("", Some((host, path))) => Self::remote(host, path, true),
            ("" | "file", _) => {
                let path = root.join(from_drive(address));
                // git tries the path without `.git` first, and `app` and `app.git` can be different
                // repositories in one folder.
                let suffixed = || paths::real(Path::new(&format!("{}.git", path.display())));
                let path = match paths::real(&path).or_else(|_| suffixed()) {
                    Ok(real) if !real.ends_with(".git") => real.to_string_lossy().into_owned(),
                    real => {
                        without_suffix(&real.as_ref().unwrap_or(&path).to_string_lossy()).to_owned()
                    }
                };
                Self {
                    host: String::new(),
                    path,
                    is_ssh: false,
                }
            }
            _ => {
                let (host, path) = address.split_once('/').unwrap_or((address, ""));
                Self::remote(host, path, scheme.contains("ssh"))
            }
        }
    }

    /// Parses a policy's `identity`, which is either a URL or just `host/path`.
    pub fn of_identity(identity: &str, root: &Path) -> Self {
        match identity.trim().split_once('/') {
            Some((host, path)) if !host.contains(':') && !host.trim_matches('.').is_empty() => {
                Self::remote(host, path, false)
            }
            _ => Self::of_url(identity, root),
        }
    }

    fn remote(authority: &str, path: &str, is_ssh: bool) -> Self {
        let host = authority.rsplit('@').next().unwrap_or(authority);
        let host = match host.rsplit_once(':') {
            Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
            _ => host,
        };
        let host = host.to_lowercase();
        let host = ["www.", "ssh.", "altssh."]
            .iter()
            .find_map(|prefix| host.strip_prefix(prefix))
            .unwrap_or(&host);
        Self {
            host: host.to_owned(),
            path: without_suffix(&path.trim_start_matches('/').to_lowercase()).to_owned(),
            is_ssh,
        }
    }

    /// The host and the path on it, in lower case. `None` for a local path.
    pub fn host_and_path(&self) -> Option<(&str, &str)> {
        (!self.host.is_empty()).then_some((&self.host, &self.path))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.path == other.path
            && (self.host == other.host || self.is_alias_of(other) || other.is_alias_of(self))
    }

    /// Whether this host looks like an SSH alias of the other. People with two accounts reach
    /// `github.com` as `github-work` or `github.com-work`.
    fn is_alias_of(&self, other: &Self) -> bool {
        let name = other.host.split('.').next().unwrap_or_default();
        let rest = self.host.strip_prefix(&other.host);
        let rest = rest.or_else(|| self.host.strip_prefix(name));
        self.is_ssh
            && !name.is_empty()
            && rest.is_some_and(|rest| {
                rest.is_empty() || rest.starts_with(['-', '_']) && !rest.contains('.')
            })
    }
}

/// Removes the slash that comes before the drive letter in `file:///C:/app`.
fn from_drive(address: &str) -> &str {
    match address.as_bytes() {
        [b'/', _, b':', ..] if cfg!(windows) => &address[1..],
        _ => address,
    }
}

fn without_suffix(path: &str) -> &str {
    let path = path.trim_end_matches(['/', '\\']);
    let path = path.strip_suffix(".git").unwrap_or(path);
    path.trim_end_matches(['/', '\\'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_acme_app(url: &str) -> bool {
        let root = Path::new("/");
        RemoteAddress::of_identity("github.com/acme/app", root)
            .is_same(&RemoteAddress::of_url(url, root))
    }

    #[test]
    fn spellings_of_one_repository_match() {
        for url in [
            "https://github.com/acme/app",
            "https://user:secret@GitHub.com:443/Acme/App.git/",
            "git@github.com:acme/app.git",
            "ssh://git@ssh.github.com:443/acme/app.git",
            "git://github.com/acme/app",
            "git@github-work:acme/app",
            "git@github.com-work:acme/app",
            "https://user:100%@github.com/acme/app",
            "gcrypt::https://github.com/acme/app",
        ] {
            assert!(is_acme_app(url), "{url}");
        }
    }

    #[test]
    fn a_clone_is_not_the_bare_repository_beside_it() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["app/.git", "app.git", "lib.git"] {
            std::fs::create_dir_all(folder.path().join(name)).unwrap();
        }
        let place = |url| RemoteAddress::of_url(url, folder.path());
        assert!(!place("app").is_same(&place("app.git")));
        assert!(
            place("app").is_same(&place("app/.git")) && place("lib").is_same(&place("lib.git/"))
        );
    }

    #[test]
    fn other_repositories_do_not() {
        for url in [
            "https://github.com/acme/app2",
            "https://gitlab.com/acme/app",
            "git@github.company.example:acme/app",
            "https://github.com@other.example/acme/app",
            "/github.com/acme/app",
        ] {
            assert!(!is_acme_app(url), "{url}");
        }
    }
}
