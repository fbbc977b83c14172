//! Runs a finding's next step as a reader would: pasted into a shell.

use std::path::Path;

use super::{CLOSEOUT, Repo, Run};

/// The commands of a step, in order. Each runs from `git` or `closeout` to the next `; ` or `, or `.
pub fn commands_in(step: &str) -> Vec<String> {
    let command_of = |part: &str| {
        let starts = ["git ", "closeout "].map(|program| match part.starts_with(program) {
            true => Some(0),
            false => part.find(&format!(": {program}")).map(|at| at + 2),
        });
        Some(part[starts.into_iter().flatten().min()?..].to_owned())
    };
    let parts = step.split("; ").flat_map(|part| part.split(", or "));
    parts.filter_map(command_of).collect()
}

impl Repo {
    /// Runs the first command of the first finding with this code. It must succeed.
    #[track_caller]
    pub fn follow(&self, run: &Run, code: &str) -> Run {
        let step = run.has(code).findings(code)[0]["next"].as_str().unwrap();
        let Some(command) = commands_in(step).into_iter().next() else {
            panic!("the step of {code} is no command: {step}");
        };
        let done = self.shell(&command);
        done.exits(0);
        done
    }

    /// Shell text, with the built programs on `PATH`.
    #[track_caller]
    pub fn shell(&self, text: &str) -> Run {
        let programs = Path::new(CLOSEOUT).parent().unwrap().display();
        let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
        self.command("sh")
            .args(["-c", text])
            .env("PATH", path)
            .run()
    }
}
