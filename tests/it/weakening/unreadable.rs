//! A comparison that cannot be made is no pass.

use crate::support::Repo;

const STRICT: &str = "[budget]\nmax_files = 50\n";

#[test]
fn a_damaged_policy_where_the_branch_left_the_base() {
    let repo = Repo::topic_with_policy(STRICT);
    repo.commit_policy("[budget]\nmax_files = 60\n");
    repo.land(".closeout.toml", "[budget]\nmax_files = 40\n");
    repo.damage("topic~:.closeout.toml");
    repo.dry_push("origin topic")
        .exits(1)
        .has("repository_unreadable");
}

#[test]
fn a_damaged_policy_on_the_base_whose_severity_decides() {
    let repo = Repo::topic_with_policy(STRICT);
    repo.commit_policy("[budget]\nmax_files = 60\n");
    repo.land(
        ".closeout.toml",
        format!("{STRICT}[severity]\npolicy_weakened = 'block'"),
    );
    repo.damage("origin/main:.closeout.toml");
    repo.dry_push("origin topic")
        .exits(1)
        .has("repository_unreadable");
}

#[test]
fn a_damaged_list_of_signers_on_the_base() {
    let repo = Repo::topic_with_policy(
        "[checks.unit]\nkind = 'recorded'\nrun = ['true']\nsigners = 'signers'",
    );
    repo.inherit("signers", "# Nobody yet\n");
    repo.commit_file("signers", "# Still nobody\n");
    repo.damage("origin/main:signers");
    repo.dry_push("origin topic")
        .exits(1)
        .has("repository_unreadable");
}
