//! Credential files on their way to people who should not have them.
//!
//! This is no secret scanner: it knows files that are credentials as a whole, by name or by their
//! first line, and leaves source code alone.

use std::collections::HashSet;

use crate::checks::pass::{ChangeRule, File, Hits, Scope};
use crate::checks::{Answer, Draft, GitContext, Versions};
use crate::git::{self, ByteSlice, Change, Place};
use crate::model::codes::Code;
use crate::model::vocabulary::Visibility;
use crate::support::secrets::opens_private_key;

/// A 16,384-bit RSA key in PEM form has about 12,600 bytes.
const MAX_KEY_BYTES: u64 = 16 << 10;
/// For files whose name says that they may hold keys among other things.
const MAX_NAMED_BYTES: u64 = 1 << 20;

const ENV_TEMPLATES: &[&str] = &[
    "example",
    "examples",
    "sample",
    "template",
    "tmpl",
    "tpl",
    "dist",
    "default",
    "defaults",
    "schema",
    "j2",
    "jinja",
    "md",
    "enc",
    "encrypted",
    "gpg",
    "age",
    "vault",
    "js",
    "ts",
    "sops",
];
/// Projects commit these on purpose, so they count only when they assign a secret.
const SHARED_ENVS: &[&str] = &["development", "dev", "test", "testing", "ci"];
/// How the name of a secret ends. `TOKEN_EXPIRY` is about a token, and is none.
const SECRET_ENDINGS: &[&str] = &[
    "secret", "token", "password", "passwd", "pass", "_pwd", "_key", "apikey", "key_base", "_auth",
];

#[derive(Clone, Copy, PartialEq)]
enum Suspect {
    Environment,
    /// Settings that are harmless until one of them is a secret.
    Settings,
    Login,
    SshKey,
    /// PEM and its relatives, in which a key may follow certificates.
    Bundle,
    AnyFile,
}

#[derive(Default)]
pub struct Credentials;

impl ChangeRule for Credentials {
    /// What makes the file a credential, as the rest of a sentence that starts with its path.
    type Hit = &'static str;

    fn scope(context: &GitContext<'_>) -> Scope {
        let is_private = context.visibility() > Some(Visibility::Public);
        match (is_private || context.target.builds_on_private_history()) && leaves_home(context) {
            true => Scope::Sent,
            false if is_private => Scope::Nothing,
            false => Scope::Range,
        }
    }

    fn inspect(file: &File<'_>) -> git::Result<Option<Self::Hit>> {
        match file.change.kind.is_regular_file() {
            true => credential(file),
            false => Ok(None),
        }
    }

    fn report(
        &mut self,
        context: &GitContext<'_>,
        hits: Hits<'_, Self::Hit>,
        answer: &mut Answer,
    ) -> git::Result<()> {
        let is_public = context.visibility() == Some(Visibility::Public);
        let mut reported = HashSet::new();
        for (change, verdict) in hits.iter() {
            let is_added = || {
                hits.among
                    .at(&change.path)
                    .any(|one| one.previous.is_none())
            };
            if suspect(&change.path) == Suspect::AnyFile && !is_added() {
                continue;
            }
            let is_old = || context.is_reused(change) && !leaves_home(context);
            let what = match verdict {
                Ok(what) if !reported.contains(&change.path) && !is_moved(context, change)? => what,
                Err(error) if !is_old() => return Err(error),
                _ => continue,
            };
            reported.insert(&change.path);
            let (code, exposure) = match is_public {
                true => (Code::PublicExposureConflict, "the repository is public"),
                false => (
                    Code::VisibilityUnknown,
                    "it is not known who can read the destination",
                ),
            };
            let mut next = context.out_of_history(change, Versions::All)?;
            if context.visibility().is_none() {
                next = next.then(
                    "; or, if it belongs here, declare `visibility` or an exception in the policy",
                );
            }
            let draft = Draft::new(
                code,
                format!("{} {what}, and {exposure}", change.path),
                next,
            );
            answer.add(context.place(draft, change, answer)?);
        }
        Ok(())
    }
}

/// Whether a push goes anywhere but to the repository whose visibility was declared.
fn leaves_home(context: &GitContext<'_>) -> bool {
    let Some(url) = &context.target.announced_url else {
        return false;
    };
    let repo = &context.target.repo;
    let goes_home = context.target.surely_goes_home(&context.policy.repository);
    let Some(identity) = &context.policy.repository.identity else {
        return !goes_home;
    };
    let identity = Place::of_identity(&identity.value, repo.root());
    let has_identity = repo
        .remotes()
        .iter()
        .any(|remote| remote.fetches_from(&identity));
    !(identity.is_same(&Place::of_url(url, repo.root())) || has_identity && goes_home)
}

/// Whether the range only moves a credential file that was exposed before it.
fn is_moved(context: &GitContext<'_>, change: &Change) -> git::Result<bool> {
    if leaves_home(context) || !context.is_reused(change) {
        return Ok(false);
    }
    let store = context.target.repo.store();
    for tree in context.target.starting_trees()? {
        for old in store.changes(tree, &[])?.list {
            if old.id == change.id && credential(&context.file(&old))?.is_some() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

fn suspect(path: &[u8]) -> Suspect {
    let name = path
        .rsplit_str("/")
        .next()
        .unwrap_or(path)
        .to_ascii_lowercase();
    let name = name.to_str_lossy();
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_template = || {
        name.split(['.', '-', '_'])
            .any(|part| ENV_TEMPLATES.contains(&part))
    };
    match (name.as_ref(), extension) {
        (".env", _) => Suspect::Environment,
        _ if name.starts_with(".env.") && is_template() => Suspect::AnyFile,
        _ if name.starts_with(".env.") && !SHARED_ENVS.contains(&extension) => Suspect::Environment,
        _ if name.starts_with(".env.") => Suspect::Settings,
        (_, "env") if !is_template() => Suspect::Settings,
        (".npmrc" | ".pypirc", _) => Suspect::Settings,
        ("credentials", _) if path.ends_with(b".aws/credentials") => Suspect::Settings,
        (".netrc" | "_netrc" | ".git-credentials" | ".pgpass", _) => Suspect::Login,
        ("id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519" | "id_ecdsa_sk" | "id_ed25519_sk", _) => {
            Suspect::SshKey
        }
        (_, "pem" | "key" | "ppk" | "p8" | "asc" | "priv") => Suspect::Bundle,
        _ => Suspect::AnyFile,
    }
}

fn credential(file: &File<'_>) -> git::Result<Option<&'static str>> {
    const KEY: &str = "is a private key";
    let suspect = suspect(&file.change.path);
    let limit = if suspect == Suspect::AnyFile {
        MAX_KEY_BYTES
    } else {
        MAX_NAMED_BYTES
    };
    let Some(content) = file.bytes(limit)? else {
        return Ok((suspect == Suspect::Environment).then_some("is an environment file"));
    };
    let content = content
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(content);
    // git-crypt stores such files encrypted, under their own names.
    if content.starts_with(b"\0GITCRYPT") {
        return Ok(None);
    }
    let mut lines = settings(content);
    let is_settings = matches!(suspect, Suspect::Environment | Suspect::Settings);
    let before = file
        .change
        .previous
        .filter(|_| is_settings)
        .and_then(|id| file.store.blob(id).ok())
        .unwrap_or_default();
    let before: HashSet<_> = settings(&before).collect();
    Ok(match suspect {
        Suspect::Environment if before.is_empty() => lines.next().map(|_| "is an environment file"),
        Suspect::Environment | Suspect::Settings => {
            let is_new_secret = |line| assigns_secret(line) && !before.contains(line);
            lines
                .any(is_new_secret)
                .then_some("assigns a password or token")
        }
        Suspect::Login => lines.next().map(|_| "holds login details"),
        Suspect::SshKey => lines.next().map(|_| KEY),
        Suspect::Bundle => lines.any(opens_private_key).then_some(KEY),
        Suspect::AnyFile => {
            let is_service_account = content.trim_ascii_start().starts_with(b"{")
                && content.contains_str("\"private_key\"")
                && content.contains_str("PRIVATE KEY-----\\nMII");
            (is_service_account || lines.next().is_some_and(opens_private_key)).then_some(KEY)
        }
    })
}

/// The lines that are neither blank nor comments.
fn settings(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = content.lines().map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty() && !line.starts_with(b"#"))
}

fn assigns_secret(line: &[u8]) -> bool {
    let line = line.to_str_lossy();
    let Some((key, value)) = line.split_once('=') else {
        return false;
    };
    let (key, value) = (key.to_lowercase(), value.trim().trim_matches(['"', '\'']));
    let is_placeholder = value.len() < 6 || value.starts_with(['$', '<', '{', '%']);
    !is_placeholder
        && (SECRET_ENDINGS
            .iter()
            .any(|ending| key.trim_end().ends_with(ending))
            && !key.contains("public")
            || !crate::support::secrets::find(value).is_empty())
}
