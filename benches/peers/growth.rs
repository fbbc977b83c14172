//! Checks that time grows no faster than the work. Each row compares closeout with itself on a
//! smaller job.

use std::fmt::Write;
use std::fs::File;

use crate::scratch::{Place, Scratch};
use crate::timing::{Comparison, Contender};
use crate::{Prepare, Result};

use crate::scratch::CLOSEOUT;
const COMMITS: usize = 2000;
const START: usize = 1_700_000_000;

pub const COMPARISONS: &[(&str, Prepare)] = &[
    ("growth-tags", tags),
    ("growth-branches", backdated_branches),
    ("growth-tracking", tracking_refs),
    ("growth-oversized", oversized_files),
    ("growth-patterns", patterns),
    ("growth-scopes", scopes),
    ("growth-exceptions", exceptions),
    ("growth-tags-along", tags_along_history),
    ("growth-changing-secret", changing_secret),
    ("growth-copied-secrets", copied_secrets),
];

fn tags(scratch: &Scratch) -> Result<Comparison> {
    let mut stream = history();
    for tag in 1..=270 {
        writeln!(
            stream,
            "reset refs/tags/v{tag}\nfrom :{}",
            tag * COMMITS / 270
        )?;
    }
    let repo = import(scratch, "tags", &stream)?;
    Ok(Comparison {
        task: "hook, first push of 2,000 commits with 270 tags",
        peer_name: "itself without the tags".into(),
        closeout: push(&repo, "all", "refs/", |output| output.contains("271 refs"))?,
        peer: push(&repo, "main", "refs/heads/", |output| {
            output.contains("2000 commits") || output.contains("2,000 commits")
        })?,
    })
}

/// A published history, with branches of one commit each that is dated before all of it.
fn with_branches(scratch: &Scratch, name: &str, branches: usize, time: usize) -> Result<Place> {
    let mut stream = history() + &format!("reset refs/remotes/origin/main\nfrom :{COMMITS}\n");
    for branch in 0..branches {
        stream += &commit(
            &format!("refs/heads/topic/{branch}"),
            COMMITS + 1 + branch,
            time,
        );
        stream += &format!("from :{}\n", COMMITS - branch * 7 % 500);
        stream += &file(&format!("topic{branch}.txt"), &format!("Topic {branch}\n"));
    }
    import(scratch, name, &stream)
}

fn backdated_branches(scratch: &Scratch) -> Result<Comparison> {
    let branches = |count: usize| {
        let repo = with_branches(scratch, &format!("branches-{count}"), count, START - 1000)?;
        push(&repo, "topics", "refs/heads/topic/", |output| {
            output.contains("0 refs")
        })
    };
    Ok(Comparison {
        task: "hook, 300 branches dated before their parents",
        peer_name: "itself on 30".into(),
        closeout: branches(300)?,
        peer: branches(30)?,
    })
}

fn tracking_refs(scratch: &Scratch) -> Result<Comparison> {
    let repo = with_branches(scratch, "tracking", 100, START + 60 * COMMITS + 60)?;
    let commits = repo.git(&["rev-list", "main"])?;
    let mut packed = "# pack-refs with: peeled fully-peeled sorted \n".to_owned();
    for (number, id) in commits.lines().cycle().take(100_000).enumerate() {
        writeln!(packed, "{id} refs/remotes/origin/branch{number:06}")?;
    }
    repo.write(".git/packed-refs", packed)?;
    Ok(Comparison {
        task: "hook, 100 refs beside 100,000 tracking refs",
        peer_name: "itself on 1 ref".into(),
        closeout: push(&repo, "all", "refs/heads/topic/", |output| {
            output.contains("100 refs")
        })?,
        peer: push(&repo, "one", "refs/heads/topic/0", |output| {
            output.contains("1 commit")
        })?,
    })
}

fn oversized_files(scratch: &Scratch) -> Result<Comparison> {
    let policy = "[budget]\nmax_file_size = '1 KiB'\n[severity]\nfile_too_large = 'warn'\n";
    let files = |count| {
        let repo = with_files(scratch, "oversized", policy, count)?;
        push(&repo, "topic", "refs/heads/topic", |output| {
            output.contains("0 files under data/ are over")
        })
    };
    Ok(Comparison {
        task: "hook, 50,000 oversized files",
        peer_name: "itself on 10,000".into(),
        closeout: files(50_000)?,
        peer: files(10_000)?,
    })
}

fn patterns(scratch: &Scratch) -> Result<Comparison> {
    by_patterns(
        scratch,
        "patterns",
        "hook, 5,000 patterns on as many files",
        |patterns| {
            format!("[budget]\nforbid = {patterns:?}\n[severity]\nforbidden_path = 'warn'\n")
        },
    )
}

fn scopes(scratch: &Scratch) -> Result<Comparison> {
    by_patterns(
        scratch,
        "scopes",
        "hook, 5,000 scopes on as many files",
        |patterns| {
            let scope = |one| {
                format!(
                    "[[budget.scope]]\npaths = {one:?}\nmax_file_size = '1 KiB'\nmax_files = 9\n"
                )
            };
            patterns.iter().map(scope).collect::<String>() + "[severity]\nfile_too_large = 'warn'\n"
        },
    )
}

fn exceptions(scratch: &Scratch) -> Result<Comparison> {
    by_patterns(
        scratch,
        "exceptions",
        "hook, 5,000 exceptions on as many files",
        |patterns| {
            let terms =
                "code = 'file_too_large'\nowner = 'art'\nreason = 'old'\nexit_condition = 'LFS'";
            let exception = |one| format!("[[exception]]\npaths = {one:?}\n{terms}\n");
            patterns.iter().map(exception).collect::<String>()
                + "[budget]\nmax_file_size = '1 KiB'\n[severity]\nfile_too_large = 'warn'\n"
        },
    )
}

/// Patterns of four shapes, of which one matches a file.
fn by_patterns(
    scratch: &Scratch,
    name: &str,
    task: &'static str,
    policy: fn(&[String]) -> String,
) -> Result<Comparison> {
    let pattern = |number| match number % 4 {
        0 => format!("file{number}.dat"),
        1 => format!("*.ext{number}"),
        2 => format!("/build{number}/"),
        _ => format!("**/cache{number}/*.tmp"),
    };
    let with = |count| {
        let policy = policy(&Vec::from_iter((0..count).map(pattern)));
        let repo = with_files(scratch, name, &policy, count)?;
        push(&repo, "topic", "refs/heads/topic", |output| {
            output.contains(" files under data/")
        })
    };
    Ok(Comparison {
        task,
        peer_name: "itself on 500".into(),
        closeout: with(5000)?,
        peer: with(500)?,
    })
}

fn tags_along_history(scratch: &Scratch) -> Result<Comparison> {
    let task = "hook, 10,000 tags along one unpushed history";
    against_a_tenth(task, 10_000, |count| {
        let mut stream = commit("refs/remotes/origin/main", 1, START) + &file("README", "Hello\n");
        for number in 1..=count {
            stream += &commit(&format!("refs/tags/v{number}"), number + 1, START + number);
            stream += &format!("from :{number}\n");
            stream += &file(&spread_path("src", number), &format!("{number}\n"));
        }
        let repo = import(scratch, &format!("tags-along-{count}"), &stream)?;
        measured_push(&repo, "refs/tags/", 0, |output| output.contains("000 refs"))
    })
}

fn changing_secret(scratch: &Scratch) -> Result<Comparison> {
    let task = "hook, a file whose secret changes in each of 2,000 commits";
    against_a_tenth(task, 2000, |count| {
        let mut stream = commit("refs/remotes/origin/main", 1, START) + &file("README", "Hello\n");
        for number in 1..=count {
            stream += &commit("refs/heads/topic", number + 1, START + number);
            stream += &format!("from :{number}\n");
            stream += &file("settings.py", &("x = 1\n".repeat(300) + &secret(number)));
        }
        let repo = import(scratch, &format!("changing-secret-{count}"), &stream)?;
        measured_push(&repo, "refs/heads/topic", 1, |output| {
            output.contains("secret_exposed")
        })
    })
}

/// The base already contains these secrets, so the copies pass.
fn copied_secrets(scratch: &Scratch) -> Result<Comparison> {
    let task = "hook, copies of 5,000 fixtures that contain secrets";
    against_a_tenth(task, 5000, |count| {
        let fixtures = |folder| {
            let fixture = |number| file(&spread_path(folder, number), &secret(number));
            (1..=count).map(fixture).collect::<String>()
        };
        let mut stream = commit("refs/remotes/origin/main", 1, START) + &fixtures("fixtures");
        stream += &(commit("refs/heads/topic", 2, START + 60) + "from :1\n" + &fixtures("copies"));
        let repo = import(scratch, &format!("copied-secrets-{count}"), &stream)?;
        measured_push(&repo, "refs/heads/topic", 0, |output| {
            output.contains("1 commit")
        })
    })
}

/// No folder gets more than 100 entries, so the size of a commit's trees does not grow with the job.
fn spread_path(folder: &str, number: usize) -> String {
    format!(
        "{folder}/{}/{}/file{number}.py",
        number / 400,
        number / 20 % 20
    )
}

/// A line with a made-up GitLab token, which is different for each seed.
fn secret(seed: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    let value = String::from_iter((0..20).map(|_| random.alphanumeric()));
    format!("TOKEN = \"{}-{value}\"\n", "glpat")
}

/// A job beside a tenth of it, in time and in peak memory.
fn against_a_tenth(
    task: &str,
    count: usize,
    job: impl Fn(usize) -> Result<Contender>,
) -> Result<Comparison> {
    let (mut whole, mut tenth) = (job(count)?, job(count / 10)?);
    let (large, small) = (whole.peak_megabytes()?, tenth.peak_megabytes()?);
    Ok(Comparison {
        task: format!("{task} (peak memory {large:.0} MB)").leak(),
        peer_name: format!("itself on a tenth (peak memory {small:.0} MB)"),
        closeout: whole,
        peer: tenth,
    })
}

/// The same as [`push`], under GNU time. The hook must exit with `status`.
fn measured_push(
    repo: &Place,
    refs: &str,
    status: u8,
    did_the_work: fn(&str) -> bool,
) -> Result<Contender> {
    let input = write_input(repo, "measured", refs)?;
    let hook = format!("git hook run --to-stdin={input} pre-push -- origin ../remote.git");
    let line = format!("env time -f %M {hook}; test $? = {status}");
    Ok(Contender {
        command: repo.command("sh", &["-c", &line]),
        did_the_work,
    })
}

/// A published policy, and a branch that adds files of just over 1 KiB.
fn with_files(scratch: &Scratch, name: &str, policy: &str, count: usize) -> Result<Place> {
    let mut stream = commit("refs/remotes/origin/main", 1, START) + &file(".closeout.toml", policy);
    stream += &(commit("refs/heads/topic", 2, START + 60) + "from :1\n");
    for number in 0..count {
        let path = format!("data/part{}/file{number}.dat", number / 100);
        stream += &file(&path, &format!("{number:1100}\n"));
    }
    import(scratch, &format!("{name}-{count}"), &stream)
}

/// Each commit adds one file and changes another. Its fast-import mark is its number.
fn history() -> String {
    let step = |number: usize| {
        let text = format!("let value = {number};\n").repeat(40);
        commit("refs/heads/main", number, START + 60 * number)
            + &file(
                &format!("src/module{}/file{number}.txt", number % 40),
                &text,
            )
            + &file("version.txt", &format!("{number}\n"))
    };
    (1..=COMMITS).map(step).collect()
}

fn commit(reference: &str, mark: usize, time: usize) -> String {
    format!(
        "commit {reference}\nmark :{mark}\ncommitter Benchmark <b@example.invalid> {time} +0000\ndata 4\nAdd\n"
    )
}

fn file(path: &str, text: &str) -> String {
    format!("M 644 inline {path}\ndata {}\n{text}", text.len())
}

fn import(scratch: &Scratch, name: &str, stream: &str) -> Result<Place> {
    let name = format!("growth-{name}");
    scratch.place(".").git(&["init", &name])?;
    let repo = scratch.place(&name);
    repo.git(&["remote", "add", "origin", "../remote.git"])?;
    repo.write(".git/stream", stream)?;
    let stream = File::open(repo.path.join(".git/stream"))?;
    let status = repo
        .command("git", &["fast-import", "--quiet"])
        .stdin(stream)
        .status()?;
    if !status.success() {
        return Err(format!("git fast-import failed for {name}").into());
    }
    repo.run(CLOSEOUT, &["install"])?;
    Ok(repo)
}

/// The hook, as for a push of these refs to a remote that lacks them.
fn push(repo: &Place, name: &str, refs: &str, did_the_work: fn(&str) -> bool) -> Result<Contender> {
    let input = write_input(repo, name, refs)?;
    let mut command = repo.command("git", &["hook", "run", &format!("--to-stdin={input}")]);
    command.args(["pre-push", "--", "origin", "../remote.git"]);
    Ok(Contender {
        command,
        did_the_work,
    })
}

/// Writes the lines that git gives the hook for these refs, and returns the file's path.
fn write_input(repo: &Place, name: &str, refs: &str) -> Result<String> {
    let format = format!(
        "--format=%(refname) %(objectname) %(refname) {}",
        "0".repeat(40)
    );
    let input = format!(".git/push-{name}");
    repo.write(&input, repo.git(&["for-each-ref", &format, refs])? + "\n")?;
    Ok(input)
}
