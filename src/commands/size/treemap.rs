//! Draws folders and files as nested boxes, each with an area in proportion to its weight.

use std::fmt::Write;

use super::markup::escape;
use super::rows::{counted, shown};
use super::weights::Region;
use crate::support::text::bytes;

/// The map's size in pixels at the page's full width. Positions are written as percentages of it,
/// so the map scales.
const WIDTH: f64 = 1120.0;
const HEIGHT: f64 = 600.0;
/// The height of a folder's title and the width of the frame around its content, in pixels.
const TITLE: f64 = 19.0;
const FRAME: f64 = 2.0;
const HUES: [u16; 8] = [212, 158, 36, 268, 188, 330, 96, 12];

#[derive(Clone, Copy, Debug)]
struct Rect {
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

pub(super) fn draw(root: &Region) -> String {
    let mut html = String::from("<div class=\"map\">\n");
    let all = Rect {
        x: 0.0,
        y: 0.0,
        width: WIDTH,
        height: HEIGHT,
    };
    fill(&mut html, root, "", all, None);
    html + "</div>\n"
}

/// Draws a folder's content. Each top-level folder gets its own hue, and top-level files share one.
fn fill(html: &mut String, folder: &Region, prefix: &str, space: Rect, hue: Option<u16>) {
    let mut sizes: Vec<_> = folder.parts.iter().map(|part| part.size).collect();
    let rest = (sizes.iter()).fold(folder.size, |rest, size| rest.saturating_sub(*size));
    sizes.extend((rest > 0).then_some(rest));
    let boxes = squarify(&sizes, space);
    let mut hues = HUES[1..].iter().cycle();
    for (part, place) in folder.parts.iter().zip(&boxes) {
        let own = hue.or_else(|| part.is_folder.then(|| hues.next().copied())?);
        region(html, part, prefix, *place, own.unwrap_or(HUES[0]));
    }
    if let Some(place) = boxes.get(folder.parts.len()) {
        let tip = escape(&format!("{prefix}… smaller files, {}", bytes(rest)));
        let label = label("smaller files", rest, *place);
        cell(html, "rest", *place, hue.unwrap_or(HUES[0]), &tip, &label);
    }
}

fn region(html: &mut String, mut part: &Region, prefix: &str, place: Rect, hue: u16) {
    let slash = |part: &Region| if part.is_folder { "/" } else { "" };
    let mut name = shown(&part.name) + slash(part);
    // A folder with one folder in it needs no frame of its own.
    while let [only] = &part.parts[..]
        && only.is_folder
        && only.size == part.size
    {
        (part, name) = (only, name + &shown(&only.name) + "/");
    }
    let path = format!("{prefix}{name}");
    let (class, state) = if part.in_tree {
        ("", "")
    } else {
        (" gone", "; not in the tree")
    };
    let tip = format!(
        "{}&#10;{} in {}, {} on disk{state}",
        escape(&path),
        bytes(part.weight.bytes),
        counted(part.weight.count, "blob"),
        bytes(part.weight.disk_bytes)
    );
    if part.parts.is_empty() || place.width < 56.0 || place.height < TITLE * 2.5 {
        let label = label(&name, part.size, place);
        return cell(html, &format!("leaf{class}"), place, hue, &tip, &label);
    }
    let title = format!("<b>{}</b> {}", escape(&name), bytes(part.size));
    cell(html, &format!("folder{class}"), place, hue, &tip, &title);
    let inside = Rect {
        x: place.x + FRAME,
        y: place.y + TITLE,
        width: place.width - 2.0 * FRAME,
        height: place.height - TITLE - FRAME,
    };
    fill(html, part, &path, inside, Some(hue));
}

/// As much of a name and a size as the box has room for.
fn label(name: &str, size: u64, place: Rect) -> String {
    match place.height {
        _ if place.width < 38.0 => String::new(),
        ..19.0 => String::new(),
        ..34.0 => format!("<span>{}</span>", escape(name)),
        _ => format!("<span>{}</span><i>{}</i>", escape(name), bytes(size)),
    }
}

fn cell(html: &mut String, class: &str, place: Rect, hue: u16, tip: &str, content: &str) {
    let (left, width) = (place.x / WIDTH * 100.0, place.width / WIDTH * 100.0);
    let (top, height) = (place.y / HEIGHT * 100.0, place.height / HEIGHT * 100.0);
    let _ = writeln!(
        html,
        "<div class=\"{class}\" style=\"--h:{hue};left:{left:.2}%;top:{top:.2}%;\
         width:{width:.2}%;height:{height:.2}%\" title=\"{tip}\">{content}</div>"
    );
}

/// Lays boxes in rows along the shorter side, and ends a row when one more would make its boxes
/// less square (Bruls, Huizing and van Wijk, "Squarified Treemaps"). No size may be zero.
fn squarify(sizes: &[u64], mut free: Rect) -> Vec<Rect> {
    let scale = free.width * free.height / sizes.iter().map(|size| *size as f64).sum::<f64>();
    let areas: Vec<_> = sizes.iter().map(|size| *size as f64 * scale).collect();
    let (mut boxes, mut rest) = (Vec::new(), &areas[..]);
    while !rest.is_empty() {
        let side = free.width.min(free.height);
        let thickness = |row: &[f64]| row.iter().sum::<f64>() / side;
        let worst = |row: &[f64]| {
            let square = thickness(row).powi(2);
            let ratios = row.iter().map(|area| (square / area).max(area / square));
            ratios.fold(0.0, f64::max)
        };
        let count = (1..rest.len()).find(|n| worst(&rest[..n + 1]) > worst(&rest[..*n]));
        let (row, later) = rest.split_at(count.unwrap_or(rest.len()));
        let (thickness, is_column) = (thickness(row), free.width >= free.height);
        let mut next = free;
        for length in row.iter().map(|area| area / thickness) {
            (next.width, next.height) = if is_column {
                (thickness, length)
            } else {
                (length, thickness)
            };
            boxes.push(next);
            *if is_column { &mut next.y } else { &mut next.x } += length;
        }
        if is_column {
            (free.x, free.width) = (free.x + thickness, free.width - thickness)
        } else {
            (free.y, free.height) = (free.y + thickness, free.height - thickness)
        }
        rest = later;
    }
    boxes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_are_in_proportion_and_fill_the_space_without_overlap() {
        let sizes = [600, 600, 400, 300, 200, 20, 1, 279];
        let space = Rect {
            x: 10.0,
            y: 20.0,
            width: 60.0,
            height: 40.0,
        };
        let overlap = |a: &Rect, b: &Rect| {
            let width = (a.x + a.width).min(b.x + b.width) - a.x.max(b.x);
            let height = (a.y + a.height).min(b.y + b.height) - a.y.max(b.y);
            width.max(0.0) * height.max(0.0)
        };
        let boxes = squarify(&sizes, space);
        assert_eq!(boxes.len(), sizes.len());
        for (at, (place, size)) in boxes.iter().zip(sizes).enumerate() {
            assert!((overlap(place, &space) - size as f64).abs() < 1e-6);
            assert!(boxes[..at].iter().all(|other| overlap(place, other) < 1e-6));
        }
    }
}
