//! The chart of latency against the size of the table. Both axes are logarithmic.

use std::fmt::Write;

use anyhow::Result;

use crate::report::Unit;

pub const SERIES: [&str; 3] = [
    "Running the query again",
    "resq",
    "Triggers by hand, on rusqlite",
];
/// Middle tones on no background, which can be read on a light page and on a dark one.
const COLORS: [&str; 3] = ["#747d88", "#e8710a", "#3b82c4"];
const LEFT: f64 = 60.0;
const RIGHT: f64 = 520.0;
const BOTTOM: f64 = 270.0;
const DECADE: f64 = 46.0;

/// Each point is a number of rows, and the seconds of each series there.
pub fn write(points: &[(i64, [f64; 3])]) -> Result<()> {
    let x = |rows: i64| LEFT + ((rows as f64).log10() - 4.0) / 2.0 * (RIGHT - LEFT);
    let y = |seconds: f64| BOTTOM - (seconds.log10() + 5.0) * DECADE;
    let (heading, ink) = (
        "From a one-row write to new totals by region, over three joined tables",
        COLORS[0],
    );
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="800" height="300" viewBox="0 0 800 300" role="img" font-family="system-ui, sans-serif" font-size="13" fill="{ink}">
<title>{heading}</title>
<text y="16" font-size="15" font-weight="600">{heading}</text>
"#
    );
    for (label, power) in ["10 µs", "100 µs", "1 ms", "10 ms", "100 ms", "1 s"]
        .iter()
        .zip(-5..)
    {
        let y = y(10f64.powi(power));
        writeln!(
            svg,
            r#"<path d="M{LEFT} {y:.0}H{RIGHT}" stroke="{ink}" opacity="0.25"/><text x="52" y="{y:.0}" dy="4" text-anchor="end">{label}</text>"#
        )?;
    }
    for (label, rows) in [
        ("10,000 rows", 10_000),
        ("100,000 rows", 100_000),
        ("1,000,000 rows", 1_000_000),
    ] {
        writeln!(
            svg,
            r#"<text x="{:.0}" y="292" text-anchor="middle">{label}</text>"#,
            x(rows)
        )?;
    }
    for (index, (name, color)) in SERIES.iter().zip(COLORS).enumerate() {
        let line = points
            .iter()
            .map(|(rows, times)| format!("{:.1},{:.1}", x(*rows), y(times[index])));
        let line = Vec::from_iter(line).join(" ");
        let last = points.last().map_or(1.0, |(_, times)| times[index]);
        let (x, y, time) = (RIGHT + 8.0, y(last) + 4.0, Unit::Seconds.show(last));
        writeln!(
            svg,
            r#"<polyline points="{line}" fill="none" stroke="{color}" stroke-width="3"/><text x="{x}" y="{y:.1}" fill="{color}" font-weight="600">{name}: {time}</text>"#
        )?;
    }
    std::fs::write(
        crate::repository().join("docs/images/maintained.svg"),
        svg + "</svg>\n",
    )?;
    println!("Wrote docs/images/maintained.svg");
    Ok(())
}
