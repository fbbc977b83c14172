//! Draws the growth of history: its total, and below that what each month added.

use std::fmt::Write;

use super::report::Month;
use super::rows::counted;
use crate::support::text::bytes;

const LEFT: f64 = 72.0;
const WIDTH: f64 = 1040.0;
/// The top and the height of each of the two plots.
const TOTALS: (f64, f64) = (26.0, 170.0);
const ADDITIONS: (f64, f64) = (234.0, 90.0);
/// A longer time without commits is drawn as this many months, so that one commit with a wrong date
/// cannot squeeze the rest of the chart.
const MAX_GAP_MONTHS: i32 = 36;

/// Returns the bytes that a month added, and the total at its end.
pub(super) type Measure = fn(&Month) -> (u64, u64);

pub(super) fn draw(months: &[Month], measure: Measure) -> String {
    let mut slots = vec![0];
    for pair in months.windows(2) {
        let gap = (pair[1].ordinal - pair[0].ordinal).min(MAX_GAP_MONTHS);
        slots.push(slots[slots.len() - 1] + gap);
    }
    let step = WIDTH / f64::from(slots[slots.len() - 1] + 1);
    let places = slots.iter().map(|slot| LEFT + f64::from(*slot) * step);
    let months: Vec<_> = places.zip(months).collect();

    let mut svg = String::from(
        "<svg class=\"chart\" viewBox=\"0 0 1120 350\" role=\"img\" aria-label=\"Growth by month\">\n",
    );
    let values = || months.iter().map(|(_, month)| measure(month));
    let most = values().map(|(added, _)| added).max().unwrap_or(0);
    let total = values().map(|(_, total)| total).max().unwrap_or(0);
    let total_y = axis(&mut svg, "All blobs so far", TOTALS, total, 4);
    let added_y = axis(&mut svg, "Added in the month", ADDITIONS, most, 2);

    let (mut line, mut level) = (format!("M{LEFT} {:.1}", total_y(0)), total_y(0));
    for (x, month) in &months {
        let next = total_y(measure(month).1);
        let _ = write!(line, "L{x:.1} {level:.1}L{:.1} {next:.1}", x + step);
        level = next;
    }
    let _ = writeln!(
        svg,
        "<path class=\"area\" d=\"{line}V{:.1}Z\"/><path class=\"line\" d=\"{line}\"/>",
        total_y(0)
    );
    for (x, month) in &months {
        let (added, total) = measure(month);
        let (floor, width) = (added_y(0), (step * 0.8).min(48.0));
        let (y, left) = (added_y(added), x + (step - width) / 2.0);
        let _ = writeln!(
            svg,
            "<g><title>{}: {} added in {}; {} so far</title>\
             <rect class=\"slot\" x=\"{x:.1}\" y=\"{}\" width=\"{step:.1}\" height=\"{}\"/>\
             <rect class=\"bar\" x=\"{left:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{:.1}\"/></g>",
            month.month,
            bytes(added),
            counted(month.commits, "commit"),
            bytes(total),
            TOTALS.0,
            floor - TOTALS.0,
            floor - y,
        );
    }
    dates(&mut svg, &months, step);
    svg + "</svg>\n"
}

/// Draws a plot's title and grid, and returns a function that maps a value to its y coordinate.
fn axis(
    svg: &mut String,
    title: &str,
    (top, height): (f64, f64),
    most: u64,
    lines: u64,
) -> impl Fn(u64) -> f64 + use<> {
    let step = round_up(most.div_ceil(lines));
    let lines = most.div_ceil(step).max(1);
    let y = move |value: u64| top + height * (1.0 - value as f64 / (step as f64 * lines as f64));
    let _ = writeln!(
        svg,
        "<text class=\"name\" x=\"{LEFT}\" y=\"{}\">{title}</text>",
        top - 10.0
    );
    for value in (0..=lines).map(|line| line.saturating_mul(step)) {
        let _ = writeln!(
            svg,
            "<path class=\"grid\" d=\"M{LEFT} {y:.1}h{WIDTH}\"/>\
             <text x=\"{}\" y=\"{y:.1}\" dy=\"4\" text-anchor=\"end\">{}</text>",
            LEFT - 8.0,
            bytes(value),
            y = y(value),
        );
    }
    y
}

/// The next size that is a round number of some binary unit.
fn round_up(size: u64) -> u64 {
    let unit = 1_u64 << (size.max(1).ilog2() / 10 * 10);
    let round = [
        1, 2, 3, 5, 10, 15, 20, 30, 50, 100, 150, 200, 300, 512, 1024,
    ];
    let mut sizes = round.into_iter().map(|n| unit.saturating_mul(n));
    sizes.find(|round| *round >= size).unwrap_or(u64::MAX)
}

/// Labels the time axis with years for a long history, or months for a short one, where they fit.
fn dates(svg: &mut String, months: &[(f64, &Month)], step: f64) {
    let by_year = step < WIDTH / 36.0;
    let (mut free_from, mut last_year) = (0.0, None);
    for (x, month) in months {
        let (x, year) = (x + step / 2.0, month.ordinal / 12);
        // A year that starts late has no room for its name before the next.
        let starts_year = last_year.replace(year) != Some(year) && month.ordinal % 12 < 6;
        if x >= free_from && x < LEFT + WIDTH - 12.0 && (starts_year || !by_year) {
            let label = &month.month[..if by_year { 4 } else { 7 }];
            let _ = writeln!(
                svg,
                "<text x=\"{x:.1}\" y=\"343\" text-anchor=\"middle\">{label}</text>"
            );
            free_from = x + 9.0 * label.len() as f64;
        }
    }
}
