//! Keeps track of which of a policy's commands the user has approved. Approvals are stored in the
//! clone's git configuration, because a stranger's repository or branch can bring its own policy
//! but cannot bring that.

use sha2::{Digest, Sha256};

use crate::git::{self, Repo};
use crate::support::text;

const CONFIG_KEY: &str = "closeout.trusted";

/// Hashes the arguments as the policy writes them. The contents of the files that they name are not
/// included.
fn digest(arguments: &[String]) -> String {
    let mut digest = Sha256::new();
    for argument in arguments {
        digest.update(format!("{}:{argument}", argument.len()));
    }
    format!("sha256:{}", text::hex(&digest.finalize()))
}

pub fn is_approved(repo: &Repo, arguments: &[String]) -> bool {
    repo.config_values(CONFIG_KEY).contains(&digest(arguments))
}

/// Adds an approval. Earlier ones stay, because other branches may still use those commands.
pub fn approve(repo: &Repo, arguments: &[String]) -> git::Result<()> {
    repo.add_local_config(CONFIG_KEY, &digest(arguments))
}

pub fn revoke_all(repo: &Repo) -> git::Result<()> {
    repo.set_local_config(CONFIG_KEY, None)
}

#[cfg(test)]
mod tests {
    use super::digest;

    #[test]
    fn approvals_of_earlier_releases_stay_valid() {
        // printf '4:make5:check' | sha256sum
        let expected = "sha256:67c386bf39afe1159af4549a479a4653f77f487f24f0b27acafddfe58bcfb6b9";
        assert_eq!(digest(&["make".into(), "check".into()]), expected);
        assert_ne!(digest(&["makec".into(), "heck".into()]), expected);
    }
}
