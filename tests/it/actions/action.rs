//! Runs the steps of `ci/action.yml` as a runner would.

use std::collections::BTreeMap;
use std::fs;

use serde_json::json;

use super::check_runs::conclusions;
use super::fake::{Fault, GitHub, REPOSITORY, Response, TOKEN};
use super::job::{Depth, Job, assert_has, open_pull_request, titles, with_forbidden_files};
use crate::support::{CLOSEOUT, Repo, Run};

const ACTION: &str = include_str!("../../../ci/action.yml");
const ARCHIVE: &str = "closeout-x86_64-unknown-linux-musl.tar.gz";
const RELEASE: &str = concat!(
    "GET /tools/closeout/releases/download/v",
    env!("CARGO_PKG_VERSION")
);
const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));
const API: &str = "/repos/tools/closeout";
const RELEASED_COMMIT: &str = "1111111111111111111111111111111111111111";
const LATER_COMMIT: &str = "2222222222222222222222222222222222222222";

type Fields = BTreeMap<String, String>;

/// The entries of one part of the file. An entry starts at `indent`, and its fields, however
/// deep, are flattened.
fn entries(part: &str, indent: usize) -> Vec<(String, Fields)> {
    let body = ACTION.split_once(&format!("{part}:\n")).unwrap().1.lines();
    let lines = body.filter(|line| !line.is_empty() && !line.trim().starts_with('#'));
    let mut entries: Vec<(String, Fields)> = Vec::new();
    for line in lines.take_while(|line| line.starts_with(' ')) {
        let (key, value) = line.trim().split_once(':').unwrap();
        let value = value.trim().trim_matches('"');
        if !line[indent..].starts_with(' ') {
            let name = if key == "- id" { value } else { key };
            entries.push((name.to_owned(), Fields::new()));
        } else {
            let value = if key == "run" {
                line.split_once(": ").unwrap().1
            } else {
                value
            };
            entries
                .last_mut()
                .unwrap()
                .1
                .insert(key.to_owned(), value.to_owned());
        }
    }
    entries
}

pub struct Runner {
    pub job: Job,
    github: GitHub,
    /// What expressions can name, such as `inputs.owner`.
    context: Fields,
    /// What follows the `@` in `uses`.
    pin: &'static str,
    /// What all the steps of the last run printed.
    log: String,
}

impl Runner {
    fn new(forbidden_files: usize) -> Self {
        Self::of(Job::pull_request(
            &with_forbidden_files(forbidden_files),
            Depth::Full,
        ))
    }

    pub fn of(mut job: Job) -> Self {
        let github = GitHub::start();
        // No closeout and no cargo but those that a test puts in `tools`.
        let path = format!("{}/tools:/usr/bin:/bin", job.temp.location());
        job.temp
            .write_script("tools/cargo", "#!/bin/sh\necho cargo was run\nexit 101\n");
        job.variables.extend([
            ("PATH", path),
            ("RUNNER_OS", "Linux".to_owned()),
            ("RUNNER_ARCH", "X64".to_owned()),
            (
                "GITHUB_ACTION_PATH",
                concat!(env!("CARGO_MANIFEST_DIR"), "/ci").to_owned(),
            ),
            ("GITHUB_SERVER_URL", github.server_url()),
            ("GITHUB_API_URL", github.api_url()),
        ]);
        Self {
            job,
            github,
            context: Fields::new(),
            pin: TAG,
            log: String::new(),
        }
    }

    fn lookup(&self, name: &str) -> String {
        self.context.get(name).cloned().unwrap_or_default()
    }

    fn evaluate(&self, value: &str) -> String {
        let name = value
            .strip_prefix("${{ ")
            .and_then(|v| v.strip_suffix(" }}"));
        name.map_or(value.to_owned(), |name| self.lookup(name))
    }

    fn holds(&self, condition: &str) -> bool {
        condition.split(" && ").all(|test| {
            let (name, literal) = test.split_once(" != ").unwrap();
            self.lookup(name) != literal.trim_matches('\'')
        })
    }

    /// Returns the last step that ran.
    pub fn run(&mut self, with: &[(&str, &str)]) -> Run {
        let known = [
            ("github.token", TOKEN),
            ("github.action_repository", "tools/closeout"),
            ("github.action_ref", self.pin),
        ];
        self.context = known.map(|(k, v)| (k.to_owned(), v.to_owned())).into();
        let inputs = entries("inputs", 2);
        assert!(
            with.iter()
                .all(|(name, _)| inputs.iter().any(|(n, _)| n == name))
        );
        for (name, fields) in inputs {
            let given = with.iter().find(|(key, _)| *key == name);
            let default = self.evaluate(fields.get("default").map_or("", String::as_str));
            let value = given.map_or(default, |(_, value)| (*value).to_owned());
            self.context.insert(format!("inputs.{name}"), value);
        }
        self.log.clear();
        let mut last = None;
        for (id, step) in entries("steps", 4) {
            if step
                .get("if")
                .is_some_and(|condition| !self.holds(condition))
            {
                continue;
            }
            let Some(script) = step.get("run") else {
                self.use_cache(&id, &step);
                continue;
            };
            assert!(
                !script.contains("${{"),
                "an expression would become shell source"
            );
            let mut command = self
                .job
                .step("bash")
                .args(["-e", "-o", "pipefail", "-c", script]);
            for (name, value) in step
                .iter()
                .filter(|(key, _)| key.starts_with(char::is_uppercase))
            {
                command = command.env(name, self.evaluate(value));
            }
            let run = command.run();
            run.never_says(TOKEN);
            self.log += &run.stdout;
            for (name, value) in self.job.outputs() {
                self.context
                    .insert(format!("steps.{id}.outputs.{name}"), value);
            }
            if last.insert(run).status != 0 {
                break;
            }
        }
        last.unwrap()
    }

    /// Stands in for actions/cache.
    fn use_cache(&mut self, id: &str, step: &Fields) {
        let kept = self.job.temp.path(self.evaluate(&step["key"]));
        let folder = self.evaluate(&step["path"]);
        if step["uses"].starts_with("actions/cache/save@") {
            fs::copy(format!("{folder}/closeout"), kept).unwrap();
        } else if kept.exists() {
            fs::create_dir_all(&folder).unwrap();
            fs::rename(kept, format!("{folder}/closeout")).unwrap();
            self.context
                .insert(format!("steps.{id}.outputs.cache-hit"), "true".into());
        }
    }

    pub fn output(&self, name: &str) -> String {
        let outputs = entries("outputs", 2);
        self.evaluate(&outputs.iter().find(|(key, _)| key == name).unwrap().1["value"])
    }

    /// A small program that runs the one under test.
    pub fn write_program(&self, path: &str) {
        self.job
            .temp
            .write_script(path, format!("#!/bin/sh\nexec '{CLOSEOUT}' \"$@\"\n"));
    }

    fn assets(&self, change_sums: impl Fn(String) -> String) -> [(&'static str, Vec<u8>); 2] {
        let temp = &self.job.temp;
        self.write_program("closeout");
        temp.command("tar")
            .args(["-czf", ARCHIVE, "closeout"])
            .run()
            .exits(0);
        let digest = <sha2::Sha256 as sha2::Digest>::digest(fs::read(temp.path(ARCHIVE)).unwrap());
        let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let sums = change_sums(format!(
            "{}  other.zip\n{digest}  {ARCHIVE}\n",
            "0".repeat(64)
        ));
        [
            ("SHA256SUMS", sums.into_bytes()),
            (ARCHIVE, fs::read(temp.path(ARCHIVE)).unwrap()),
        ]
    }

    fn serve_release(&self, change_sums: impl Fn(String) -> String) {
        for (name, body) in self.assets(change_sums) {
            let answer = Fault::Answer(Response::bytes(200, body));
            self.github.fail(&format!("{RELEASE}/{name}"), 1, answer);
        }
    }

    /// The API sends the checksums itself, and points to `store` for the archive.
    fn serve_private_release(&self, store: &GitHub, change_sums: impl Fn(String) -> String) {
        let [(_, sums), (_, archive)] = self.assets(change_sums);
        let assets = json!([
            {"id": 5, "name": "other.zip"},
            {"id": 6, "name": "SHA256SUMS"},
            {"id": 7, "name": ARCHIVE},
        ]);
        let release = json!({"id": 4, "name": "SHA256SUMS", "assets": assets});
        let (github, asset) = (&self.github, format!("GET {API}/releases/assets"));
        // As for a repository that was renamed.
        let moved = "/repositories/9/releases/tags/it";
        github.serve(moved, release);
        let by_tag = format!("GET {API}/releases/tags/{TAG}");
        github.fail(&by_tag, 1, redirect(&(github.api_url() + moved)));
        github.fail(&format!("{asset}/6"), 1, body(sums));
        let stored = format!("{}/stored?signature=1", store.server_url());
        github.fail(&format!("{asset}/7"), 1, redirect(&stored));
        store.fail("GET /stored", 1, body(archive));
    }

    fn serve_commit(&self, reference: &str, id: &str) {
        let request = format!("GET {API}/commits/{reference}");
        self.github.fail(&request, usize::MAX, body(id));
    }

    /// Sends whoever asks for `request` to the login page, as a server in private mode does.
    fn require_login(&self, request: &str) {
        let page = body("<!DOCTYPE html>\n<title>Sign in</title>\n");
        self.github.fail("GET /login", usize::MAX, page);
        let login = format!("{}/login", self.github.server_url());
        self.github.fail(request, usize::MAX, redirect(&login));
    }
}

fn body(content: impl Into<Vec<u8>>) -> Fault {
    Fault::Answer(Response::bytes(200, content))
}

fn redirect(address: &str) -> Fault {
    Fault::Answer(Response::bytes(302, "").header("Location", address))
}

#[test]
fn a_downloaded_release_judges_the_pull_request() {
    let mut runner = Runner::new(1);
    runner.serve_release(|sums| sums);
    let before = runner.job.checkout.snapshot();
    runner
        .run(&[("comment", "true")])
        .exits(1)
        .says("forbidden_path");

    assert_eq!(
        [runner.output("health"), runner.output("convergence")],
        ["pass", "block"]
    );
    let expected = [
        "closeout / health = success",
        "closeout / convergence = failure",
    ];
    assert_eq!(conclusions(&runner.github), expected);
    assert_eq!(runner.github.comments().len(), 1);
    for request in runner.github.requests() {
        let is_api = request.path.contains(REPOSITORY);
        assert_eq!(request.headers.contains_key("authorization"), is_api);
    }
    before.assert_unchanged();
}

#[test]
fn a_download_that_fails_its_checksum_is_never_run() {
    let mut runner = Runner::new(0);
    for change in [
        |_| format!("{}  {ARCHIVE}\n", "0".repeat(64)),
        |_| String::new(),
    ] {
        runner.serve_release(change);
        runner.run(&[]).exits(2).says("does not match");
    }
    assert!(runner.github.check_runs().is_empty());
}

#[test]
fn with_no_release_the_source_is_built_once() {
    let mut runner = Runner::new(0);
    runner
        .run(&[("version", "9.9.9")])
        .exits(2)
        .says("Release 9.9.9 could not be downloaded");
    runner.run(&[]).exits(101).says("cargo was run");

    runner.write_program("built");
    let cargo = "#!/bin/sh\nset -e\ntest -f src/lib.rs\nfor target; do :; done\n\
                 mkdir -p \"$target/release\"\nmv \"$RUNNER_TEMP/built\" \"$target/release/closeout\"\n";
    runner.job.temp.write_script("tools/cargo", cargo);
    runner.run(&[]).exits(0);
    // A second build would find nothing to move.
    fs::remove_dir_all(runner.job.temp.path("closeout-build")).unwrap();
    runner.run(&[]).exits(0);
    assert_eq!(runner.github.check_runs().len(), 4);
}

#[test]
fn a_given_or_installed_program_needs_no_download_and_inputs_stay_text() {
    let mut runner = Runner::new(1);
    let health = [
        ("enforce", "health"),
        ("annotate", "health"),
        ("check-runs", "false"),
    ];
    let run = runner.run(&[&health[..], &[("binary", CLOSEOUT)]].concat());
    assert_eq!(titles(run.exits(0)), ["closeout / health"]);
    runner
        .run(&[("binary", "absent")])
        .exits(2)
        .says("names no program");

    runner.write_program("tools/closeout");
    let run = runner.run(&[("owner", "$(touch made) \"; touch made")]);
    run.exits(2).says("there is no owner `$(touch made)");
    assert!(!runner.job.checkout.path("made").exists());
    runner
        .run(&[("comment", "yes")])
        .exits(2)
        .says("must be true or false");
    runner
        .run(&[("version", "../1")])
        .exits(2)
        .says("must look like");
    runner.run(&[("command", "install")]).exits(0);
    assert!(runner.job.temp.read("path").ends_with("/tools\n"));
    assert!(runner.github.requests().is_empty());
}

#[test]
fn a_matrix_is_reported_by_its_last_job() {
    let mut runner = Runner::new(1);
    runner.write_program("tools/closeout");
    for owner in ["git", "repo"] {
        runner
            .run(&[("owner", owner), ("enforce", "none"), ("annotate", "none")])
            .exits(0);
        let receipt = fs::read(runner.output("receipt")).unwrap();
        runner
            .job
            .temp
            .write(format!("receipts/{owner}.json"), receipt);
    }
    let receipts = format!("{}/receipts", runner.job.temp.location());
    runner
        .run(&[("command", "report"), ("receipts", &receipts)])
        .exits(1);
    let expected = [
        "closeout / health = success",
        "closeout / convergence = failure",
    ];
    assert_eq!(conclusions(&runner.github), expected);
}

#[test]
fn records_are_fetched_only_when_asked_and_a_failed_fetch_stops_a_gate() {
    let repo = Repo::topic_with_policy(
        "[checks.slow]\nkind = 'recorded'\nrun = ['true']\nrequired = ['merge']",
    );
    repo.commit_file("a", "a");
    repo.closeout("record slow").exits(0);
    repo.closeout("evidence push origin").exits(0);
    let mut runner = Runner::of(Job::pull_request(&repo, Depth::Full));
    runner.write_program("tools/closeout");
    let fetching = ("fetch-evidence", "true");
    runner.run(&[]).exits(1).says("evidence_missing");
    runner.run(&[fetching]).exits(0);
    runner
        .run(&[("fetch-evidence", "yes")])
        .exits(2)
        .says("must be true or false");

    runner.job.checkout.git("remote set-url origin ../absent");
    runner
        .run(&[fetching])
        .exits(2)
        .says("could not be fetched");
    runner
        .run(&[fetching, ("enforce", "none")])
        .exits(0)
        .says("::warning title=closeout::");
}

#[test]
fn a_login_page_is_not_taken_for_the_checksums() {
    let mut runner = Runner::new(0);
    runner.require_login(RELEASE);
    runner.run(&[]).exits(101).says("cargo was run");
    assert_has(&runner.log, &["set download-token"]);

    runner.serve_private_release(&GitHub::start(), |sums| sums);
    runner.run(&[]).exits(0);

    // A proxy may ask for a login in front of the API too.
    runner.require_login(&format!("GET {API}"));
    runner.run(&[]).exits(101).says("cargo was run");
    runner.pin = RELEASED_COMMIT;
    runner.run(&[]).exits(101).says("cargo was run");
}

#[test]
fn a_private_release_comes_through_the_api_which_alone_sees_the_token() {
    let (mut runner, store) = (Runner::new(1), GitHub::start());
    let watcher =
        "#!/bin/sh\necho \"$@\" >>\"$RUNNER_TEMP/curl-lines\"\nexec /usr/bin/curl \"$@\"\n";
    let temp = &runner.job.temp;
    temp.write_script("tools/curl", watcher);
    temp.write(".curlrc", "verbose\nlocation-trusted\n");
    let home = ("CURL_HOME", temp.location().to_owned());
    runner.job.variables.push(home);

    runner.serve_private_release(&store, |sums| sums);
    runner.run(&[]).exits(1).says("forbidden_path");
    assert!(!runner.job.temp.read("curl-lines").contains(TOKEN));
    let [stored] = &store.requests()[..] else {
        panic!("the archive is asked for once")
    };
    assert!(!stored.headers.contains_key("authorization"));
    let requests = runner.github.requests();
    let assets = requests.iter().filter(|r| r.path.contains("/assets/"));
    let headers = assets.map(|r| [&r.headers["accept"], &r.headers["authorization"]]);
    let expected = ["application/octet-stream", &format!("Bearer {TOKEN}")];
    assert_eq!(Vec::from_iter(headers), [expected; 2]);

    runner.serve_private_release(&store, |_| format!("{}  {ARCHIVE}\n", "0".repeat(64)));
    runner.run(&[]).exits(2).says("does not match");
}

#[test]
fn the_download_takes_a_token_of_its_own() {
    let (mut runner, store) = (Runner::new(0), GitHub::start());
    let install = [("command", "install"), ("token", "for-another-repository")];
    runner.serve_private_release(&store, |sums| sums);
    runner.run(&install).exits(101);

    runner.serve_private_release(&store, |sums| sums);
    let pasted = format!("{TOKEN}\r\n");
    let with = [&install[..], &[("download-token", &pasted)]].concat();
    runner.run(&with).exits(0);
}

#[test]
fn a_pin_runs_a_release_only_if_it_is_that_releases_commit() {
    let mut runner = Runner::new(0);
    runner.serve_release(|sums| sums);
    // With no answer from the API, nothing shows that it is.
    runner.pin = RELEASED_COMMIT;
    runner.run(&[]).exits(101).says("cargo was run");

    runner.serve_commit(&format!("tags/{TAG}"), RELEASED_COMMIT);
    runner.serve_commit("main", LATER_COMMIT);
    runner.serve_commit("v0", RELEASED_COMMIT);
    for pin in [LATER_COMMIT, "main"] {
        runner.pin = pin;
        runner.run(&[]).exits(101).says("cargo was run");
        assert_has(&runner.log, &["not known to be that of release"]);
    }
    for (pin, version) in [(RELEASED_COMMIT, ""), ("v0", ""), (LATER_COMMIT, TAG)] {
        runner.pin = pin;
        runner.run(&[("version", version)]).exits(0);
        runner.serve_release(|sums| sums);
    }
}

#[test]
fn inside_another_action_the_pin_is_read_from_the_folder() {
    let mut runner = Runner::new(0);
    runner.serve_release(|sums| sums);
    let temp = &runner.job.temp;
    let folder = format!("{}/_actions/tools/closeout", temp.location());
    fs::create_dir_all(&folder).unwrap();
    for pin in [LATER_COMMIT, TAG] {
        let link = ["-s", env!("CARGO_MANIFEST_DIR"), &format!("{folder}/{pin}")];
        temp.command("ln").args(link).run().exits(0);
    }
    // The context holds the outer action's pin.
    for (outer, own, status) in [(TAG, LATER_COMMIT, 101), ("v9", TAG, 0)] {
        runner.pin = outer;
        let path = ("GITHUB_ACTION_PATH", format!("{folder}/{own}/ci"));
        runner.job.variables.push(path);
        runner.run(&[]).exits(status);
    }
}

#[test]
fn git_is_lent_the_token_for_this_repository_alone_and_never_stores_it() {
    let mut runner = Runner::new(0);
    runner.write_program("tools/closeout");
    let kept = runner.job.temp.path("kept-credentials");
    let helper = format!("store --file {}", kept.display());
    runner.job.variables.extend([
        ("GIT_ALLOW_PROTOCOL", "http".to_owned()),
        ("GIT_CONFIG_COUNT", "1".to_owned()),
        ("GIT_CONFIG_KEY_0", "credential.helper".to_owned()),
        ("GIT_CONFIG_VALUE_0", helper),
    ]);
    let login = format!("x-access-token:{TOKEN}");
    let login = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, login);
    for (path, is_own) in [
        ("acme/app", true),
        ("acme/app.git", true),
        ("acme/apple", false),
    ] {
        let challenge = Response::bytes(401, "").header("WWW-Authenticate", "Basic realm=\"a\"");
        let refs = format!("GET /{path}/info/refs");
        runner.github.fail(&refs, 1, Fault::Answer(challenge));
        runner.github.fail(&refs, 1, body(""));
        let url = format!("{}/{path}", runner.github.server_url());
        runner
            .job
            .checkout
            .git(["remote", "set-url", "origin", &url]);

        let run = runner.run(&[("fetch-evidence", "true")]);
        run.exits(if is_own { 0 } else { 2 });
        let requests = runner.github.requests();
        let last = requests.iter().rfind(|r| r.path.ends_with("/info/refs"));
        let sent = last.unwrap().headers.get("authorization").cloned();
        assert_eq!(sent, is_own.then(|| format!("Basic {login}")));
    }
    assert!(!kept.exists());
}

#[test]
fn every_template_for_pull_requests_answers_again_after_an_edit() {
    for template in [
        include_str!("../../../templates/workflows/owners.yml"),
        include_str!("../../../templates/workflows/pull-request.yml"),
        include_str!("../../../templates/workflows/required-jobs.yml"),
    ] {
        let types = "types: [opened, synchronize, reopened, edited]";
        assert_has(template, &[types, "cancel-in-progress: false"]);
        let mut conditions = template.lines().filter_map(|l| l.strip_prefix("    if: "));
        assert!(conditions.all(|condition| condition == "always()"));
    }
}

#[test]
fn a_retargeted_pull_request_is_judged_by_its_new_base_though_the_test_merge_is_old() {
    const STRICT: &str = "[budget]\nforbid = ['*.log']\n";
    // The old base is ahead of the new one, as in a stack, or behind it.
    for (old_policy, new_policy) in [(Some(""), None), (None, Some(STRICT))] {
        let repo = Repo::topic_with_policy(if old_policy.is_some() { STRICT } else { "" });
        let start = repo.id("main");
        let old = old_policy.map_or(start.clone(), |policy| repo.commit_policy(policy));
        repo.publish("origin HEAD:refs/heads/old");
        let head = repo.commit_file("debug.log", "a\n");
        let new = new_policy.map_or(start, |policy| {
            repo.colleague_pushes("main", ".closeout.toml", format!("version = 1\n{policy}"))
        });
        let (mut payload, _) = open_pull_request(&repo);
        payload["pull_request"]["base"]["sha"] = json!(new);
        let (origin, tree) = (repo.origin(), format!("{head}^{{tree}}"));
        let merge = origin.git(["commit-tree", &tree, "-p", &old, "-p", &head, "-m", "Merge"]);
        origin.git(["update-ref", "refs/pull/7/merge", &merge]);

        // A later edit of the title does not say that the base changed.
        let retargeted = json!({"base": {"ref": {"from": "old"}, "sha": {"from": old}}});
        for (changes, depth, freshness) in [
            (json!({"title": {"from": "Draft"}}), Depth::Full, "probe"),
            (retargeted, Depth::One, "live"),
        ] {
            payload["changes"] = changes;
            let at = ("refs/pull/7/merge", &*merge);
            let job = Job::new(&repo, "pull_request", payload.clone(), at, depth);
            let run = job.ci(&format!("--freshness {freshness}"));
            run.exits(1).has_paths("forbidden_path", &["debug.log"]);
            assert_eq!(run.target("refs/pull/7/head")["base"], new);
        }
    }
}
