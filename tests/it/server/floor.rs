//! `--policy`: what the administrator asks of every repository.

use super::{SMALL_FILES, large};
use crate::support::{Repo, big};

const EXCUSE: &str = "owner = 'a'\nreason = 'b'\nexit_condition = 'c'";

fn with_floor(floor: &str, policy: &str) -> Repo {
    let repo = Repo::topic_with_policy(policy);
    repo.write("../floor.toml", floor);
    let install = repo
        .origin()
        .closeout("install --server --policy ../floor.toml");
    install.exits(0);
    repo
}

#[test]
fn nothing_in_the_repositorys_policy_loosens_a_limit() {
    for policy in [
        "[budget]\nmax_file_size = '1 GiB'",
        "[[budget.scope]]\npaths = ['*.bin']\nmax_file_size = '1 GiB'",
        &format!("{SMALL_FILES}\n[[exception]]\ncode = 'file_too_large'\n{EXCUSE}"),
        &format!("{SMALL_FILES}\n[severity]\nfile_too_large = 'note'"),
        "[checks.budget]\nenabled = false",
        "[owners.repo]\nfrozen = true",
        SMALL_FILES,
    ] {
        let repo = with_floor(SMALL_FILES, policy);
        repo.commit_file("large.bin", large());
        let run = repo.is_refused("topic", "only its administrator can change that");
        assert_eq!(run.stderr.matches("file_too_large").count(), 1, "{run}");
    }
}

#[test]
fn a_repository_can_tighten_the_floor_and_without_a_policy_has_the_floor_alone() {
    let repo = with_floor("[budget]\nmax_file_size = '1 GiB'", SMALL_FILES);
    repo.commit_file("large.bin", large());
    repo.is_refused("topic", "file_too_large")
        .never_says("administrator");
    repo.git("reset --hard main");
    repo.commit_removal(".closeout.toml");
    repo.lands("topic:main");
    repo.commit_file("big.bin", big());
    repo.lands("topic:main");
}

#[test]
fn neither_visibility_nor_an_allowance_excuses_a_secret_from_the_floor() {
    let token = ["ghp", "Zk8Qw2Lm9Xc4Vb7Nr1Ty6Ui3Op5As0DfGhJ2"].join("_");
    let private = "[repository]\nvisibility = 'private'\n[severity]\nsecret_exposed = 'warn'";
    for line in [format!("{token}\n"), format!("{token} # closeout:allow\n")] {
        let repo = with_floor("", private);
        repo.commit_file("deploy.sh", &line);
        let run = repo.is_refused("topic", "secret_exposed");
        run.never_says(&token).never_says("put closeout:allow");
        repo.write(
            "../floor.toml",
            format!("[[exception]]\ncode = 'secret_exposed'\n{EXCUSE}"),
        );
        repo.lands("topic");
    }
}

#[test]
fn each_policy_protects_its_own_refs() {
    let repo = with_floor("", "[repository]\nprotected = ['topic']");
    repo.lands("topic");
    repo.git("commit --amend -m Rewritten");
    repo.is_refused("+topic:main", "protected_ref");
    repo.is_refused(":topic", "protected_ref");
}

#[test]
fn a_repository_cannot_name_a_base_that_hides_commits_from_the_floor() {
    let repo = with_floor(
        SMALL_FILES,
        "[repository]\nbase = 'topic'\nprotected = ['*']",
    );
    repo.commit_file("large.bin", large());
    repo.plant("refs/heads/topic");
    repo.is_refused("topic:main", "file_too_large");
}

#[test]
fn a_floor_that_is_broken_or_gone_refuses_every_push() {
    let repo = with_floor("", "");
    repo.write("../floor.toml", "[budget");
    repo.is_refused("topic", "ask the server's administrator");
    std::fs::remove_file(repo.path("../floor.toml")).unwrap();
    repo.is_refused("topic", "the server's policy cannot be read");
}
