//! Counts the tests in a JUnit report.
//!
//! The format has no standard, and tools disagree on what a suite's totals include, so the test
//! cases themselves are counted. Totals can add failures and take passes away, no more.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use serde::{Deserialize, Serialize};

use crate::support::text;

const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: u64,
    /// Errors too.
    pub failed: u64,
    pub skipped: u64,
}

impl Counts {
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            passed: self.passed.saturating_add(other.passed),
            failed: self.failed.saturating_add(other.failed),
            skipped: self.skipped.saturating_add(other.skipped),
        }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Error {
    #[error("line {0} is not well-formed XML")]
    Malformed(usize),
    #[error("it is cut short")]
    CutShort,
    #[error("it does not start with <testsuites> or <testsuite>")]
    NotJunit,
    #[error("it is nested more than {MAX_DEPTH} elements deep")]
    TooDeep,
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Case {
    Passed,
    Skipped,
    Failed,
}

enum Element {
    Suite {
        claimed_failures: u64,
        claimed_passes: Option<u64>,
        before: Counts,
    },
    Case(Case),
    Other,
}

#[derive(Default)]
struct CaseCounter {
    open: Vec<Element>,
    counts: Counts,
    has_suite: bool,
    is_from_jest: bool,
}

pub(super) fn count(bytes: &[u8]) -> Result<Counts, Error> {
    // The markup is ASCII, so a test's output in another encoding does no harm.
    let text = text::decode_lossy(bytes);
    let (mut reader, mut counter) = (Reader::from_str(&text), CaseCounter::default());
    loop {
        match reader.read_event() {
            Ok(Event::Start(element)) => counter.open(&element)?,
            Ok(Event::Empty(element)) => {
                counter.open(&element)?;
                counter.close();
            }
            Ok(Event::End(_)) => counter.close(),
            Ok(Event::Eof) if !counter.open.is_empty() => return Err(Error::CutShort),
            Ok(Event::Eof) => {
                return counter
                    .has_suite
                    .then_some(counter.counts)
                    .ok_or(Error::NotJunit);
            }
            Ok(_) => {}
            Err(_) => {
                let offset = reader.error_position().try_into().unwrap_or(usize::MAX);
                return Err(Error::Malformed(text::line_at(text.as_bytes(), offset)));
            }
        }
    }
}

impl CaseCounter {
    fn open(&mut self, element: &BytesStart<'_>) -> Result<(), Error> {
        if self.open.len() >= MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        let attribute = |name: &str| Some(element.try_get_attribute(name).ok()??.value);
        let number = |name| {
            attribute(name)
                .and_then(|value| value.trim().parse().ok())
                .unwrap_or(0_u64)
        };
        let opened = match (element.local_name().into_inner(), self.open.last_mut()) {
            ("testsuites" | "testsuite", None | Some(Element::Suite { .. })) => {
                self.has_suite = true;
                // jest-junit writes a `test.todo` as a test that passed, but leaves it out of the
                // totals. Other tools' totals can be too low for no such reason.
                let not_passed = number("failures").saturating_add(number("skipped"));
                let claimed_passes = self
                    .is_from_jest
                    .then(|| number("tests").saturating_sub(not_passed));
                self.is_from_jest |=
                    self.open.is_empty() && attribute("name").as_deref() == Some("jest tests");
                Element::Suite {
                    claimed_failures: number("failures").saturating_add(number("errors")),
                    claimed_passes,
                    before: self.counts,
                }
            }
            (_, None) => return Err(Error::NotJunit),
            // GoogleTest and CTest mark a disabled test by this attribute alone.
            ("testcase", _) => Element::Case(match attribute("status").as_deref() {
                Some("notrun" | "disabled" | "skipped") => Case::Skipped,
                _ => Case::Passed,
            }),
            (name, Some(Element::Case(case))) => {
                *case = (*case).max(match name {
                    "failure" | "error" => Case::Failed,
                    "skipped" => Case::Skipped,
                    // Among these is `flakyFailure`, an attempt before the one that passed.
                    _ => Case::Passed,
                });
                Element::Other
            }
            ("failure" | "error", Some(Element::Suite { .. })) => Element::Case(Case::Failed),
            _ => Element::Other,
        };
        self.open.push(opened);
        Ok(())
    }

    fn close(&mut self) {
        let counts = &mut self.counts;
        match self.open.pop() {
            Some(Element::Case(Case::Passed)) => counts.passed += 1,
            Some(Element::Case(Case::Skipped)) => counts.skipped += 1,
            Some(Element::Case(Case::Failed)) => counts.failed = counts.failed.saturating_add(1),
            Some(Element::Suite {
                claimed_failures,
                claimed_passes,
                before,
            }) => {
                if counts.failed == before.failed {
                    counts.failed = before.failed.saturating_add(claimed_failures);
                }
                let passes = counts.passed - before.passed;
                let never_run = passes.saturating_sub(claimed_passes.unwrap_or(passes));
                counts.passed -= never_run;
                counts.skipped += never_run;
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(report: impl AsRef<[u8]>) -> Result<[u64; 3], Error> {
        count(report.as_ref()).map(|counts| [counts.passed, counts.failed, counts.skipped])
    }

    #[test]
    fn cases_are_counted_and_totals_never_add_a_pass() {
        for (report, expected) in [
            (
                r#"<testsuites name="jest tests" tests="1"><testsuite tests="1"><testcase/><testcase name="todo"/></testsuite></testsuites>"#,
                [1, 0, 1],
            ),
            (r#"<testsuite tests="0"><testcase/></testsuite>"#, [1, 0, 0]),
            (
                r#"<testsuites><testsuite tests="9" failures="1" errors="1"><testcase/><testcase><failure/><error/></testcase><testcase><skipped type="pytest.xfail"/></testcase></testsuite></testsuites>"#,
                [1, 1, 1],
            ),
            (
                r#"<testsuite><testcase><flakyFailure><system-out/></flakyFailure></testcase><testcase><failure/><rerunFailure/></testcase></testsuite>"#,
                [1, 1, 0],
            ),
            (
                r#"<testsuite><testcase><system-out><![CDATA[<failure/><testcase/>]]></system-out></testcase></testsuite>"#,
                [1, 0, 0],
            ),
            (
                r#"<testsuites errors="2"><testsuite><testcase/></testsuite></testsuites>"#,
                [1, 2, 0],
            ),
            (
                r#"<testsuite><error/><testcase status="notrun"/></testsuite>"#,
                [0, 1, 1],
            ),
            (r#"<?xml version="1.0"?><testsuites tests="5"/>"#, [0, 0, 0]),
        ] {
            assert_eq!(counts(report), Ok(expected), "{report}");
        }
    }

    #[test]
    fn any_encoding_reads_alike() {
        let wide = "\u{feff}<testsuite>\r\n<testcase name='é'/></testsuite>".encode_utf16();
        assert_eq!(
            counts(wide.flat_map(u16::to_le_bytes).collect::<Vec<_>>()),
            Ok([1, 0, 0])
        );
        assert_eq!(
            counts(b"<testsuite><testcase name='\xe9'/></testsuite>"),
            Ok([1, 0, 0])
        );
    }

    #[test]
    fn a_broken_report_has_no_counts() {
        assert_eq!(counts("<testsuite><testcase/>"), Err(Error::CutShort));
        assert_eq!(counts("<testsuite>\n</testcase>"), Err(Error::Malformed(2)));
        assert_eq!(counts("<html><testcase/></html>"), Err(Error::NotJunit));
        assert_eq!(counts(""), Err(Error::NotJunit));
        assert_eq!(counts("<testsuite>".repeat(101)), Err(Error::TooDeep));
    }
}
