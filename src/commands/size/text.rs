//! Renders the size report as text for a terminal.

use anstyle::Style;

use super::Report;
use super::range::RangeReport;
use super::report::SizeFinding;
use super::rows::{CLEAN_UP_ADVICE, Column, Table, counted, shown};
use crate::support::text::{bytes, plain};

const MONTHS: usize = 12;

/// Styles are ANSI escapes, which the caller strips where they are not wanted.
pub fn render(report: &Report) -> String {
    let [folders, files] = report.tree_tables();
    let mut sections = vec![head(report)];
    sections.extend(tables(&[
        report.objects_table(),
        report.budgets_table(),
        folders,
        files,
        report.blobs_table(),
        report.paths_table(),
        report.folders_table(),
        report.deleted_table(),
    ]));
    let clean_up = report.deleted.clean_up.iter();
    sections.extend(clean_up.map(|command| format!("{CLEAN_UP_ADVICE}\n  {command}\n")));
    sections.extend(tables(&[
        report.growth_table(MONTHS),
        report.maxima_table(),
    ]));
    sections.join("\n")
}

pub fn render_range(addition: &RangeReport) -> String {
    let summary = format!("closeout: {}", addition.summary());
    let mut sections = vec![with_findings(vec![summary], &addition.findings)];
    sections.extend(tables(&addition.tables()));
    sections.join("\n")
}

fn tables(all: &[Table]) -> impl Iterator<Item = String> {
    all.iter().filter(|table| !table.rows.is_empty()).map(table)
}

fn head(report: &Report) -> String {
    let (total, subject) = (report.objects.total(), report.subject());
    let at_least = if report.complete { "" } else { "at least " };
    let mut lines = vec![
        format!("closeout: size of {subject}"),
        format!(
            "  history  {at_least}{} in {}, {} on disk",
            bytes(total.bytes),
            counted(total.count, "object"),
            bytes(total.disk_bytes)
        ),
    ];
    lines.extend(report.tree.iter().map(|tree| {
        let (size, files) = (bytes(tree.bytes), counted(tree.files, "file"));
        let revision = shown(&tree.revision);
        format!("  tree     {at_least}{size} in {files}, at {revision}")
    }));
    with_findings(lines, &report.findings)
}

fn with_findings(mut lines: Vec<String>, findings: &[SizeFinding]) -> String {
    for finding in findings {
        let (health, code) = (finding.health.to_string(), &finding.code);
        lines.push(String::new());
        lines.push(format!("{health:5}  {code}  {}", finding.message));
        lines.push(format!("       next: {}", finding.next));
    }
    lines.iter().map(|line| plain(line) + "\n").collect()
}

fn table(table: &Table) -> String {
    let names = table.columns.iter().map(|(name, _)| (*name).to_owned());
    let mut rows: Vec<Vec<_>> = vec![names.collect()];
    let safe = |row: &Vec<String>| row.iter().map(|cell| plain(cell)).collect();
    rows.extend(table.rows.iter().map(safe));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<_> = (0..table.columns.len()).filter_map(width).collect();

    let bold = Style::new().bold();
    let mut text = format!("{bold}{}{bold:#}\n", plain(&table.title));
    for row in &rows {
        let cells = row.iter().zip(&widths).zip(table.columns);
        let cells = cells.map(|((cell, width), (_, column))| match column {
            Column::Number => format!("  {cell:>width$}"),
            _ => format!("  {cell:width$}"),
        });
        text += cells.collect::<String>().trim_end();
        text += "\n";
    }
    text
}
