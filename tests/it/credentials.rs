//! Credential files on their way to people who should not read them.

use crate::support::Repo;

const DOTENV: &str = "DATABASE_PASSWORD=made-up-for-a-test\n";

fn topic_of(visibility: &str) -> Repo {
    Repo::topic_with_policy(&format!("[repository]\nvisibility = '{visibility}'"))
}

/// Put together here, so that scanners do not take this file for a key.
fn private_key() -> String {
    let label = "OPENSSH PRIVATE KEY";
    let body = format!("{}\n", "bm90IGEga2V5".repeat(5)).repeat(6);
    format!("-----BEGIN {label}-----\n{body}-----END {label}-----\n")
}

#[test]
fn a_credential_file_bound_for_a_public_repository_blocks() {
    let repo = topic_of("public");
    repo.commit_file("api/.env", DOTENV);
    let stages = repo.at_each_stage();
    stages.have_effects("public_exposure_conflict", ["block"; 3]);
    let run = stages.push.has_verdicts("warn", "block");
    run.has_paths("public_exposure_conflict", &["api/.env"]);
    stages.merge.never_says("made-up-for-a-test");
}

#[test]
fn unknown_visibility_blocks_too() {
    let repo = Repo::topic();
    repo.commit_file(".env", DOTENV);
    let stages = repo.at_each_stage();
    stages.have_effects("visibility_unknown", ["block"; 3]);
    stages
        .push
        .has_only(&["visibility_unknown"])
        .has_verdicts("warn", "block");
}

#[test]
fn a_key_that_was_deleted_again_is_still_exposed() {
    let repo = topic_of("public");
    let added = repo.commit_file("deploy/id_ed25519", private_key());
    repo.commit_removal("deploy/id_ed25519");
    for run in [repo.dry_push("origin topic"), repo.gate("")] {
        assert_eq!(
            run.exits(1).finding("public_exposure_conflict")["commit"],
            added
        );
    }
}

#[test]
fn examples_public_keys_and_certificates_are_not_credentials() {
    let repo = topic_of("public");
    repo.write(".env.example", "DATABASE_PASSWORD=\n");
    repo.write("id_ed25519.pub", "ssh-ed25519 AAAA user@example.invalid\n");
    repo.write(
        "ca.pem",
        "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n",
    );
    repo.commit("Add harmless files");
    repo.dry_push("origin topic").is_clean();
}

#[test]
fn a_chosen_password_blocks_in_a_private_repository_too() {
    let repo = topic_of("private");
    repo.commit_file(".env", DOTENV);
    repo.at_each_stage()
        .have_effects("secret_exposed", ["block"; 3]);
}

#[test]
fn a_private_repository_sent_elsewhere_is_searched_back_to_its_root() {
    let repo = topic_of("private");
    repo.inherit(".env", DOTENV);
    repo.commit_removal(".env");
    repo.publish("origin topic:main");
    repo.commit_file("a.txt", "a");
    repo.add_remote("elsewhere");
    let run = repo.dry_push("elsewhere topic");
    run.exits(1).has_paths("visibility_unknown", &[".env"]);
}

#[test]
fn credentials_already_on_a_public_base_are_not_charged() {
    let repo = topic_of("public");
    repo.inherit(".env", DOTENV);
    repo.commit_file("a.txt", "a");
    repo.add_remote("fork");
    repo.dry_push("fork topic").is_clean();
}

#[test]
fn an_exception_for_exposure_covers_unknown_visibility() {
    let repo = Repo::topic_with_policy(
        "[[exception]]
         code = 'public_exposure_conflict'
         paths = ['fixtures/']
         owner = 'repo'
         reason = 'Made up for tests'
         exit_condition = 'The tests generate it'",
    );
    repo.commit_file("fixtures/.env", DOTENV);
    let run = repo.dry_push("origin topic");
    assert_eq!(run.is_clean().list("excepted")[0]["path"], "fixtures/.env");
}
