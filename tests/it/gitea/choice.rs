//! Which forge is spoken to, and with which token.

use crate::actions::fake::{Fault, GitHub, Response};
use crate::actions::job::{Depth, Job, with_forbidden_files};
use crate::support::CLOSEOUT;

#[test]
fn a_runner_is_known_by_its_own_variable() {
    let job = Job::pull_request(&with_forbidden_files(1), Depth::Full);
    for (variables, name) in [
        (&["GITEA_ACTIONS"][..], "Gitea"),
        (&["GITEA_ACTIONS", "FORGEJO_ACTIONS"], "Forgejo"),
    ] {
        let fake = GitHub::start();
        fake.fail("POST", 1, Fault::Answer(Response::error(403, "No")));
        let step = || {
            let step = fake.connect(job.step(CLOSEOUT)).args("ci");
            (variables.iter()).fold(step, |step, name| step.env(name, "true"))
        };
        let run = step().env("FORGEJO_TOKEN", "its-own").run();
        run.exits(1).says(&format!("{name} refused with 403"));
        let request = &fake.requests()[0];
        assert!(request.path.starts_with("/repos/acme/app/statuses/"));
        assert_eq!(request.headers["authorization"], "Bearer its-own");

        // The GitHub CLI's token is for GitHub alone.
        let step = step().without_env("GITHUB_TOKEN").env("GH_TOKEN", "other");
        step.args("--comment").run().says("GITEA_TOKEN is not set");
        assert_eq!(fake.requests().len(), 1);
    }
}

#[test]
fn a_server_may_lie_in_a_folder_of_its_host() {
    let repo = crate::support::Repo::local();
    repo.commit_policy("[checks.it]\nkind = 'github_check'\nname = 'test'\n");
    repo.git("remote add origin ../absent");
    let fake = GitHub::start();
    for url in [
        format!("{}/Code/team/app.git", fake.server_url()),
        "git@127.0.0.1:team/app.git".to_owned(),
    ] {
        repo.git(["remote", "set-url", "origin", &url]);
        let before = fake.requests().len();
        (repo.command(CLOSEOUT))
            .env("GITHUB_API_URL", fake.server_url() + "/Code/api/v1/")
            .env("GITEA_TOKEN", "its-own")
            .args("gate --check it --freshness probe")
            .run()
            .says("Gitea answered 404");
        let path = &fake.requests()[before].path;
        assert!(path.starts_with("/Code/api/v1/repos/team/app/"), "{path}");
    }
}
