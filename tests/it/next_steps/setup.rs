//! The steps of findings about the clone itself.

use crate::support::Repo;

pub fn no_commit(code: &str) {
    let repo = Repo::empty();
    let outside = repo.sibling("home");
    outside.follow(&outside.gate("-C ../work"), code);
    repo.gate("").lacks(code);
}

pub fn shallow_and_partial_clones(code: &str) {
    let repo = Repo::topic_with_policy("[budget]\nmax_tree_size = '1 MiB'");
    repo.commit_file("a.txt", "a");
    repo.publish("origin topic");
    repo.land("data/b.txt", "b");
    repo.origin().git("config uploadpack.allowFilter true");
    let clones = [
        (
            "shallow",
            "--depth 1 --no-single-branch --branch topic",
            "merge",
        ),
        ("partial", "--filter=blob:none --sparse", "release"),
    ];
    for (name, options, stage) in clones {
        let clone = repo.clone_origin(name, options);
        repo.follow(&repo.gate(format!("-C ../{name} --stage {stage}")), code);
        clone.gate(format!("--stage {stage}")).lacks(code);
    }
}

pub fn deleted_hook(code: &str) {
    let repo = Repo::topic().with_hook();
    std::fs::remove_file(repo.path(".git/hooks/pre-push")).unwrap();
    repo.follow(&repo.doctor(""), code);
    repo.doctor("").lacks(code);
}
