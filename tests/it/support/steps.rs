//! Runs a finding's next step as a reader would: pasted into a shell.

use std::path::Path;

use super::{CLOSEOUT, Repo, Run};

/// The commands of a step, in order. Each runs from its program to the next `; ` or `, or `
/// outside quotes, or to the backtick that closes it.
pub fn commands_in(step: &str) -> Vec<String> {
    let command_of = |part: &str| {
        let programs = ["git ", "closeout "];
        let starts = programs.map(|program| {
            if part.starts_with(program) {
                Some(0)
            } else {
                part.find(&format!(": {program}")).map(|at| at + 2)
            }
        });
        let in_backticks = || {
            let mut quoted = part.split('`').skip(1).step_by(2);
            quoted.find(|text| programs.iter().any(|program| text.starts_with(program)))
        };
        let plain = starts.into_iter().flatten().min().map(|at| &part[at..]);
        plain.or_else(in_backticks).map(str::to_owned)
    };
    clauses(step).into_iter().filter_map(command_of).collect()
}

fn clauses(step: &str) -> Vec<&str> {
    let (mut clauses, mut start, mut is_quoted) = (Vec::new(), 0, false);
    let mut previous = ' ';
    for (at, c) in step.char_indices() {
        // An apostrophe within a word opens nothing.
        if c == '\'' && (is_quoted || !previous.is_alphanumeric() && previous != '\\') {
            is_quoted = !is_quoted;
        }
        let mut ends = ["; ", ", or "].into_iter();
        if let Some(end) = ends.find(|end| !is_quoted && step[at..].starts_with(end)) {
            clauses.push(&step[start..at]);
            start = at + end.len();
        }
        previous = c;
    }
    clauses.push(&step[start..]);
    clauses
}

impl Repo {
    /// Runs every command of the receipt's plan, and hands each other step to `by_hand`.
    #[track_caller]
    pub fn follow_plan(&self, run: &Run, mut by_hand: impl FnMut(&str)) -> Run {
        let mut last = None;
        for step in run.list("commands") {
            let Some(command) = step["run"].as_str() else {
                by_hand(step["why"].as_str().unwrap());
                continue;
            };
            let done = self.shell(command);
            assert_eq!(done.status, 0, "a step of the plan fails\n{done}\n{run}");
            last = Some(done);
        }
        last.unwrap_or_else(|| panic!("the plan has no command\n{run}"))
    }

    /// Runs the first command of the first finding with this code, or the plan if the finding
    /// refers to that. It must succeed.
    #[track_caller]
    pub fn follow(&self, run: &Run, code: &str) -> Run {
        let step = run.has(code).findings(code)[0]["next"].as_str().unwrap();
        if step.contains("as the plan shows") {
            return self.follow_plan(run, |_| {});
        }
        let Some(command) = commands_in(step).into_iter().next() else {
            panic!("the step of {code} is no command: {step}");
        };
        let done = self.shell(&command);
        done.exits(0);
        done
    }

    /// Runs the commands of the plan that a server has printed.
    #[track_caller]
    pub fn follow_remote(&self, run: &Run) {
        let said = run
            .stderr
            .lines()
            .filter_map(|line| line.strip_prefix("remote:"));
        let is_command = |line: &&str| line.starts_with("git ") || line.starts_with("closeout ");
        let commands = Vec::from_iter(said.map(str::trim).filter(is_command));
        assert!(!commands.is_empty(), "the server gives no command\n{run}");
        for command in commands {
            self.shell(command).exits(0);
        }
    }

    /// Shell text, with the built programs on `PATH`.
    #[track_caller]
    pub fn shell(&self, text: &str) -> Run {
        let programs = Path::new(CLOSEOUT).parent().unwrap().to_owned();
        let inherited = std::env::var_os("PATH").unwrap();
        let folders = std::iter::once(programs).chain(std::env::split_paths(&inherited));
        let path = std::env::join_paths(folders).unwrap();
        self.command("sh")
            .args(["-c", text])
            .env("PATH", path)
            .run()
    }
}
