//! Decides whether two spellings, such as `1.2.0rc1` and `1.2.0-rc.1`, name the same version.

/// The words that PEP 440 allows after the numbers, each with its normal form. A word comes before
/// any that is a prefix of it.
const STAGES: [(&str, &str); 12] = [
    ("alpha", "a"),
    ("a", "a"),
    ("beta", "b"),
    ("b", "b"),
    ("preview", "rc"),
    ("pre", "rc"),
    ("rc", "rc"),
    ("c", "rc"),
    ("post", "post"),
    ("rev", "post"),
    ("r", "post"),
    ("dev", "dev"),
];

pub fn is_same(declared: &str, tagged: &str, is_python: bool) -> bool {
    let (declared, tagged) = (Parts::of(declared), Parts::of(tagged));
    // A tag such as `v1.2.0rc1` is in Python's spelling, which Cargo and npm cannot write.
    let is_python = is_python || tagged.stage.starts_with(char::is_alphabetic);
    let is_same_stage = declared.stage == tagged.stage
        || is_python
            && python_stages(declared.stage)
                .is_some_and(|own| Some(own) == python_stages(tagged.stage));
    // Semantic versioning ignores the part after `+`. In Python, that part makes a different
    // version.
    let is_same_build = declared.build == tagged.build
        || !is_python && (declared.build.is_empty() || tagged.build.is_empty());
    declared.numbers == tagged.numbers && is_same_stage && is_same_build
}

struct Parts<'a> {
    /// The numbers, without leading zeros and without trailing zero parts, so that `1.2.0` equals
    /// `1.2`.
    numbers: Vec<&'a str>,
    stage: &'a str,
    build: &'a str,
}

impl<'a> Parts<'a> {
    fn of(version: &'a str) -> Self {
        let version = version.strip_prefix(['v', 'V']).unwrap_or(version);
        let (version, build) = version.split_once('+').unwrap_or((version, ""));
        let end = version.find(|c: char| !c.is_ascii_digit() && c != '.');
        let release = version[..end.unwrap_or(version.len())].trim_end_matches('.');
        let mut numbers: Vec<_> = release
            .split('.')
            .map(|number| number.trim_start_matches('0'))
            .collect();
        while numbers.last() == Some(&"") {
            numbers.pop();
        }
        Self {
            numbers,
            stage: &version[release.len()..],
            build,
        }
    }
}

/// Normalises the part after the numbers: `-rc.1` and `RC1` both give `[("rc", 1)]`. Returns `None`
/// for what PEP 440 does not allow.
fn python_stages(written: &str) -> Option<Vec<(&'static str, u64)>> {
    let written = written.to_ascii_lowercase();
    if let Some(number) = written.strip_prefix('-').and_then(|rest| rest.parse().ok()) {
        return Some(vec![("post", number)]);
    }
    let (mut rest, mut stages) = (written.as_str(), Vec::new());
    while !rest.is_empty() {
        let word = rest.trim_start_matches(['.', '-', '_']);
        let (after, stage) = STAGES
            .iter()
            .find_map(|(name, stage)| Some((word.strip_prefix(name)?, *stage)))?;
        let after = after.trim_start_matches(['.', '-', '_']);
        let (digits, others) = after.split_at(after.bytes().take_while(u8::is_ascii_digit).count());
        stages.push((
            stage,
            if digits.is_empty() {
                0
            } else {
                digits.parse().ok()?
            },
        ));
        rest = others;
    }
    Some(stages)
}

#[cfg(test)]
mod tests {
    use super::is_same;

    #[test]
    fn python_has_several_spellings_and_the_others_one() {
        for (declared, tagged) in [
            ("1.2.0rc1", "1.2.0-rc.1"),
            ("1.2a0", "1.2.0-alpha"),
            ("1.2.0.post1", "1.2.0-1"),
            ("1.2.0b2.dev3", "1.2.0-beta.2.dev.3"),
            ("1.2.0-rc1", "1.2.0-rc.1"),
        ] {
            assert!(
                is_same(declared, tagged, true) && !is_same(declared, tagged, false),
                "{declared}"
            );
        }
        for (declared, tagged) in [
            ("1.2.0", "1.2"),
            ("1.2.0+build", "1.2.0"),
            ("1.2.0-rc.1", "1.2.0rc1"),
        ] {
            assert!(is_same(declared, tagged, false), "{declared}");
        }
        for other in [
            "1.2.0rc1",
            "1.2.0-SNAPSHOT",
            "1.2.0.1",
            "1.20.0",
            "1.2.0.dev0",
            "1.0.2",
            "12.0",
        ] {
            assert!(
                !is_same(other, "1.2.0", true) && !is_same(other, "1.2.0", false),
                "{other}"
            );
        }
        assert!(!is_same("1.2.0rc1", "1.2.0-rc.2", true) && !is_same("1.2.0+local", "1.2.0", true));
    }
}
