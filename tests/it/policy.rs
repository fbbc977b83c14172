//! Where the policy comes from, and what a broken one says.

use crate::support::{Repo, Run};

const NO_LOGS: &str = "[budget]\nforbid = ['*.log']";

fn error_lines(run: &Run) -> Vec<u64> {
    let findings = run.findings("policy_invalid").into_iter();
    findings
        .filter_map(|finding| finding["line"].as_u64())
        .collect()
}

#[test]
fn an_unknown_key_gets_its_place_and_the_nearest_name() {
    let repo = Repo::local();
    repo.write_policy("[budget]\n  max_file_sise = '1 MiB'");
    let run = repo.gate("");
    run.exits(3)
        .has_verdicts("block", "block")
        .says("max_file_size");
    let finding = run.finding("policy_invalid");
    assert_eq!(finding["path"], ".closeout.toml");
    assert_eq!([&finding["line"], &finding["column"]], [3, 3]);
    repo.closeout("doctor")
        .exits(3)
        .says(".closeout.toml:3")
        .says("max_file_size");
}

#[test]
fn a_key_in_the_wrong_table_is_sent_to_its_own() {
    let repo = Repo::local();
    for (policy, home) in [
        ("visibility = 'private'", "[repository]"),
        ("[budget]\nvisibility = 'private'", "[repository]"),
        ("[repository]\nmax_files = 5", "[budget]"),
    ] {
        repo.write_policy(policy);
        (repo.gate("").exits(3)).says(&format!("move it under {home}"));
    }
    repo.write_policy("colour = 'red'");
    repo.gate("").exits(3).never_says("move it");
}

#[test]
fn every_error_is_reported_at_once() {
    let repo = Repo::local();
    repo.write_policy(
        "[repository]
         visibility = 'pubic'
         [budget]
         max_file_size = 'five'
         max_files = -1
         forbid = 7
         [severity]
         behind_bass = 'block'
         dirty_worktree = 'fatal'
         [bugdet]",
    );
    let run = repo.gate("");
    run.exits(3).says("public").says("behind_base");
    assert_eq!(error_lines(&run), [3, 5, 6, 7, 9, 10, 11], "{run}");
    for finding in run.findings("policy_invalid") {
        assert!(finding["column"].is_u64() && finding["next"] != "", "{run}");
    }
}

#[test]
fn a_syntax_error_gets_its_line() {
    let repo = Repo::local();
    repo.write_policy("[budget]\nmax_files = = 3");
    let run = repo.gate("");
    assert_eq!(error_lines(run.exits(3)).first(), Some(&3), "{run}");
}

#[test]
fn no_kind_of_nonsense_passes() {
    let repo = Repo::local();
    let policies: [&[u8]; 8] = [
        b"version = 2",
        b"version = 'one'",
        b"version = 1\n# \xff\xfe",
        b"version = 1\nversion = 1",
        b"version = 1\nbudget = 3",
        b"version = 1\n[budget]\nmax_file_size = '-5 MiB'",
        b"version = 1\n[[budget.scope]]\nmax_files = 3",
        b"version = 1\n[checks.mine]\nkind = 'telepathy'",
    ];
    for policy in policies {
        repo.write(".closeout.toml", policy);
        repo.gate("").exits(3).has("policy_invalid");
    }
}

#[test]
fn a_broken_policy_stops_a_push() {
    let repo = Repo::topic().with_hook();
    repo.commit_policy("[bugdet]");
    repo.push("origin topic").exits(1).says("policy_invalid");
    assert!(!repo.origin().has_ref("topic"));
}

#[test]
fn a_worktree_is_judged_by_its_own_policy_and_a_commit_by_the_committed_one() {
    let repo = Repo::topic_with_policy(NO_LOGS);
    repo.commit_file("a.log", "a");
    repo.write_policy("");
    repo.gate("").lacks("forbidden_path");
    repo.gate("--target topic").has("forbidden_path");
}

#[test]
fn a_commit_without_a_policy_falls_back_on_that_of_the_worktree() {
    let repo = Repo::topic();
    repo.commit_file("a.log", "a");
    repo.write_policy(NO_LOGS);
    repo.gate("--target topic").has("forbidden_path");
    repo.dry_push("origin topic").has("forbidden_path");
}

#[test]
fn each_pushed_ref_brings_its_own_policy() {
    let repo = Repo::topic();
    repo.commit_file("a.log", "a");
    repo.commit_policy("");
    repo.git("switch -c strict");
    repo.commit_policy(NO_LOGS);
    let run = repo.dry_push("origin topic strict");
    assert_eq!(run.finding("forbidden_path")["ref"], "refs/heads/strict");
}

#[test]
fn a_named_policy_replaces_that_of_the_repository() {
    let repo = Repo::topic_with_policy("[bugdet]");
    repo.commit_file("a.log", "a");
    repo.write("../other.toml", format!("version = 1\n{NO_LOGS}"));
    repo.gate("--policy ../other.toml")
        .exits(1)
        .has("forbidden_path");
}

#[test]
fn a_named_policy_that_is_missing_is_not_replaced_by_the_defaults() {
    let run = Repo::local().gate("--policy absent.toml");
    run.exits(3).has("policy_invalid").says("absent.toml");
}

#[test]
fn the_repair_of_an_owner_is_the_next_step() {
    let repo = Repo::topic_with_policy(&format!("{NO_LOGS}\n[owners.repo]\nrepair = 'Ask Sam'"));
    repo.commit_file("a.log", "a");
    repo.closeout("gate").exits(1).says("Ask Sam");
}

/// The line and the next step of each suspicion. The policy must be valid.
#[track_caller]
fn suspicions(repo: &Repo, policy: &str) -> Vec<(u64, String)> {
    repo.write_policy(policy);
    let run = repo.gate("--stage push --check admission");
    let findings = run.exits(0).findings("policy_suspect").into_iter();
    let described = findings.map(|finding| {
        assert_eq!(finding["health"], "warn");
        let next = finding["next"].as_str().unwrap().to_owned();
        (finding["line"].as_u64().unwrap(), next)
    });
    described.collect()
}

#[test]
fn a_pattern_that_cannot_mean_what_it_seems_to_gets_its_spelling() {
    let both = r#"["*.log", "*.tmp"]"#;
    let cases = [
        ("*.log, *.tmp", both),
        ("*.log,*.tmp", both),
        ("*.log; *.tmp", both),
        ("*.log *.tmp", both),
        ("*.log|*.tmp", both),
        ("*.{log,tmp}", both),
        ("*.{log, tmp", both),
        ("*.(log|tmp)", both),
        ("*.@(log|tmp)", both),
        ("*.[log,tmp]", both),
        ("“*.log”, “*.tmp”", both),
        (r#"["*.log", "*.tmp"]"#, both),
        (r".*\.(log|tmp)$", both),
        ("node_modules, dist", r#"["node_modules", "dist"]"#),
        ("dist/ build/", r#"["dist/", "build/"]"#),
        ("{a,b}/*.{c,h}", r#"["a/*.c", "b/*.c", "a/*.h", "b/*.h"]"#),
        ("*.log\u{a0}", r#""*.log""#),
        ("\u{200b}*.log", r#""*.log""#),
        ("*.log\t", r#""*.log""#),
        ("*.log,", r#""*.log""#),
        ("*.[log", r#""*.log""#),
        ("*. log", r#""*.log""#),
        ("*.log # noise", r#""*.log""#),
        ("‘*.log’", r#""*.log""#),
        (r"\.log$", r#""*.log""#),
        ("^build/.*", r#""/build/*""#),
        ("! keep.log", r#""!keep.log""#),
        ("docs/ old", r#""docs/old""#),
        ("my\u{a0}notes/", r#""my notes/""#),
        ("app/[slug]/big.png", r#""app/\\[slug]/big.png""#),
        ("src/**.rs", r#""src/**/*.rs""#),
        (r"logs\*.txt", r#""logs/*.txt""#),
        ("dist/{tag}/", r#""dist/*/""#),
    ];
    let items = cases.map(|(written, _)| format!("'{written}',\n")).concat();
    let found = suspicions(&Repo::local(), &format!("[budget]\nforbid = [\n{items}]"));
    for (line, (written, meant)) in (4..).zip(cases) {
        let own = found.iter().find(|(own, _)| *own == line);
        assert!(
            own.is_some_and(|(_, next)| next.ends_with(meant)),
            "{written}: {own:?}"
        );
    }
}

#[test]
fn a_suggested_spelling_works() {
    let repo = Repo::local();
    repo.commit_file("a.tmp", "a");
    let found = suspicions(&repo, "[budget]\nforbid = '*.{log,tmp}'");
    let spelling = &found[0].1[found[0].1.find('[').unwrap()..];
    repo.commit_policy(&format!("[budget]\nforbid = {spelling}"));
    repo.gate("").has_only(&["forbidden_path"]);
}

#[test]
fn every_key_with_patterns_or_placeholders_is_looked_at() {
    let policy = "[repository]
        protected = 'main develop' #!
        [[budget.scope]]
        paths = 'a/, b/' #!
        forbid = '*.{a,b}' #!
        [[exception]]
        code = 'file_too_large'
        paths = ['*.[mp4'] #!
        owner = 'a'
        reason = 'a'
        exit_condition = 'a'
        [checks]
        a = { kind = 'recorded', run = ['true'], inputs = 'src/, tests/' } #!
        b = { kind = 'recorded', run = ['true'], junit = 'out/*.{xml,junit}' } #!
        c = { kind = 'recorded', run = ['make', 'V={release}'] } #!
        d = { kind = 'attested', inputs = '^src/' } #!
        e = { kind = 'command', run = ['sh', '-c', 'test -e {sha}'] } #!
        f = { kind = 'command', run = ['true'], contains = '{Tag}' } #!
        g = { kind = 'provider', run = ['awk', '/{comit}/'] } #!
        h = { kind = 'file', path = 'dist/{{tag}}.zip' } #!
        i = { kind = 'file', path = 'a', same_as = '{branch}' } #!
        j = { kind = 'file', path = 'a', contains = '{ tag }' } #!
        k = { kind = 'http', url = 'https://app.invalid/{short-commit}' } #!
        l = { kind = 'http', url = 'https://app.invalid', json = { '/a' = '{sha}' } } #!
        m = { kind = 'git_ref', ref = 'refs/tags/{tag' } #!
        n = { kind = 'github_check', name = '{job}' } #!
        o = { kind = 'github_release', tag = 'v{verison}' } #!
        p = { kind = 'github_release', assets = 'app-{tag}.{zip,tgz}' } #!
        q = { kind = 'github_release', assets = 'app-?.zip' } #!
        r = { kind = 'github_deployment', environment = '{env}' } #!
        s = { kind = 'mirror', source = '{home}/a', copies = 'b' } #!
        t = { kind = 'mirror', source = 'a', copies = 'b', exclude = '*.a *.b' } #!
        u = { kind = 'supply', source = 'a', installed = '{home}/b' } #!
        v = { kind = 'supply', source = 'a', installed = 'b', pending = '*.a;*.b' } #!
        w = { kind = 'task', path = '{branch}.toml' } #!
        x = { kind = 'tool_failures', logs = 'logs/*.{json,jsonl}' } #!";
    let marked = (2..)
        .zip(policy.lines())
        .filter(|(_, text)| text.ends_with("#!"));
    let found = suspicions(&Repo::local(), policy);
    assert_eq!(
        Vec::from_iter(found.iter().map(|(line, _)| *line)),
        Vec::from_iter(marked.map(|(line, _)| line))
    );
    assert!(found.iter().any(|(_, next)| next == "write {short_commit}"));
}

#[test]
fn unusual_patterns_and_other_programs_braces_are_not_suspect() {
    let policy = r#"[repository]
        protected = ['main', 'release/*', 'refs/tags/v[0-9]*', '!release/draft', 'v*.*']
        [budget]
        forbid = [
          '*.py[cod]', '*.[oa]', '[Bb]in/', '*,cover', '*,v', '.*.sw?', '.*', 'build/.*', '~$*', '*$py.class',
          '$RECYCLE.BIN/', 'My Documents/', 'Report, final.pdf', 'Smith, John/', '* copy.*', '* (1).*',
          'Screen Shot *.png', '{{cookiecutter.name}}/', '\#*#', 'a\[1].txt', '*.\{a\,b}', '[]]', '[,;]*',
          ' *.log ', './docs', '**/logs/**', "Bob’s notes.txt", 'Node.js guide.pdf', 'a\ ', '[[:digit:]]*',
        ]
        [checks]
        a = { kind = 'command', run = ['sh', '-c', 'ls ${HOME} ${x:-y} {a,b} | awk "{print}"; { true; }'] }
        b = { kind = 'command', run = ['jq', '{version}', '{name: .a}'], contains = '{"a": 1}' }
        c = { kind = 'command', run = ['curl', '-w', '%{http_code}', '{tag}', '{commit}{short_commit}'] }
        d = { kind = 'command', run = ['git', 'rev-parse', '@{upstream}', 'HEAD^{tree}'] }
        e = { kind = 'command', run = ['gh', 'api', 'repos/{owner}/{repo}'] }
        f = { kind = 'command', run = ['find', '-exec', 'grep', '\p{Lu}x{2}', '{}', '{{.Id}}', '{{end}}'] }
        g = { kind = 'file', path = '${HOME}/{tag}/a' }
        h = { kind = 'file', path = '{unused}', enabled = false }
        i = { kind = 'github_release', assets = ['app-{tag}-*.tar.gz'] }
        j = { kind = 'tool_failures', logs = ['~/.claude/projects/**/*.jsonl', '${LOGS}/*.json'] }"#;
    assert_eq!(suspicions(&Repo::local(), policy), []);
}

#[test]
fn init_writes_odd_names_so_that_they_are_not_suspect() {
    let repo = Repo::local();
    for name in ["a.bin, b.bin", "{a,b}.bin", "c\u{a0}d.bin"] {
        repo.write(name, crate::support::big());
    }
    repo.commit("Add large files");
    repo.closeout("init").exits(0);
    repo.commit("Add the policy");
    repo.gate("").is_clean();
}

#[test]
fn utf16_needs_a_byte_order_mark() {
    let repo = Repo::local();
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    repo.write(".closeout.toml", wide("version = 1 # é\r\n"));
    let run = repo.gate("");
    run.exits(3).has("policy_invalid");
    run.says("UTF-16 without a byte-order mark");
    repo.write(".closeout.toml", wide("\u{feff}version = 1 # é\r\n"));
    repo.gate("").never_says("policy_invalid");
}
