//! The report for a terminal.

use anstyle::Style;

use super::Report;
use super::rows::{Column, Table, counted, shown};
use crate::support::text::{bytes, plain};

const MONTHS: usize = 12;

/// Styles are ANSI escapes, which the caller strips where they are not wanted.
pub fn render(report: &Report) -> String {
    let tables = [
        report.objects_table(),
        report.budgets_table(),
        report.blobs_table(),
        report.paths_table(),
        report.folders_table(),
        report.growth_table(MONTHS),
        report.maxima_table(),
    ];
    let tables = tables.iter().filter(|table| !table.rows.is_empty());
    let sections: Vec<_> = [head(report)]
        .into_iter()
        .chain(tables.map(table))
        .collect();
    sections.join("\n")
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
    for finding in &report.findings {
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
