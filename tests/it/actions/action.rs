//! Runs the steps of `ci/action.yml` as a runner would.

use std::collections::BTreeMap;
use std::fs;

use super::check_runs::conclusions;
use super::fake::{Fault, GitHub, REPOSITORY, Response, TOKEN};
use super::job::{Depth, Job, titles, with_forbidden_files};
use crate::support::{CLOSEOUT, Run};

const ACTION: &str = include_str!("../../../ci/action.yml");
const ARCHIVE: &str = "closeout-x86_64-unknown-linux-musl.tar.gz";
const RELEASE: &str = concat!(
    "GET /tools/closeout/releases/download/v",
    env!("CARGO_PKG_VERSION")
);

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

    fn serve_release(&self, change_sums: impl Fn(String) -> String) {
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
        for (name, body) in [
            ("SHA256SUMS", sums.into_bytes()),
            (ARCHIVE, fs::read(temp.path(ARCHIVE)).unwrap()),
        ] {
            let answer = Fault::Answer(Response::bytes(200, body));
            self.github.fail(&format!("{RELEASE}/{name}"), 1, answer);
        }
    }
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
    let repo = crate::support::Repo::topic_with_policy(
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
