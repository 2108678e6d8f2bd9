//! The README's chart: a panel of bars for each of four lanes.

use std::fmt::Write;

use anyhow::Result;

use crate::lanes::{Lane, Outcome};
use crate::report::Unit;
use crate::statistics::{maximum, median};

pub const LANES: [&str; 4] = ["point", "rows-20", "rows-1000", "write"];

const PANEL_WIDTH: usize = 400;
const PANEL_HEIGHT: usize = 180;
const HEADING: usize = 30;
const LINE: usize = 22;
const LABEL_WIDTH: f64 = 110.0;
const LONGEST_BAR: f64 = 210.0;

// Middle tones on no background, which can be read on a light page and on a dark one.
const INK: &str = "#747d88";
const RESQ_BAR: &str = "#e8710a";
const PEER_BAR: &str = "#8c959f";

pub fn write(outcomes: &[(&Lane, Outcome)]) -> Result<()> {
    let (width, height) = (
        2 * PANEL_WIDTH,
        HEADING + LANES.len().div_ceil(2) * PANEL_HEIGHT,
    );
    let heading = "Median time for one operation; shorter is better";
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="{INK}">
<title>{heading}</title>
<text y="14">{heading}. rusqlite and resq-blocking are synchronous.</text>
"#
    );
    let charted = outcomes
        .iter()
        .filter(|(lane, _)| LANES.contains(&lane.name));
    for (index, (lane, outcome)) in charted.enumerate() {
        let (x, y) = (index % 2 * PANEL_WIDTH, HEADING + index / 2 * PANEL_HEIGHT);
        writeln!(svg, r#"<g transform="translate({x} {y})">"#)?;
        writeln!(
            svg,
            r#"<text y="18" font-size="15" font-weight="600">{}</text>"#,
            lane.title
        )?;
        bars(&mut svg, outcome)?;
        writeln!(svg, "</g>")?;
    }
    let folder = crate::repository().join("docs/images");
    std::fs::create_dir_all(&folder)?;
    std::fs::write(folder.join("performance.svg"), svg + "</svg>\n")?;
    println!("Wrote docs/images/performance.svg");
    Ok(())
}

fn bars(svg: &mut String, outcome: &Outcome) -> std::fmt::Result {
    let slowest = maximum(outcome.series.iter().map(|series| median(&series.times)));
    for (index, series) in outcome.series.iter().enumerate() {
        let (name, time) = (&series.name, median(&series.times));
        let (top, length) = (HEADING + index * LINE, time / slowest * LONGEST_BAR);
        let (color, weight) = if name.starts_with("resq") {
            (RESQ_BAR, 700)
        } else {
            (PEER_BAR, 400)
        };
        let (baseline, end, time) = (
            top + 12,
            LABEL_WIDTH + length + 6.0,
            Unit::Seconds.show(time),
        );
        writeln!(
            svg,
            r#"<g font-weight="{weight}"><text y="{baseline}">{name}</text><rect x="{LABEL_WIDTH}" y="{top}" width="{length:.1}" height="15" rx="2" fill="{color}"/><text x="{end:.1}" y="{baseline}">{time}</text></g>"#
        )?;
    }
    Ok(())
}
