//! Stands in for a server: it downloads the issues, and then other people's votes.

use std::thread::JoinHandle;
use std::time::Duration;

use resq::{Database, query};

pub const ISSUES: i64 = 200_000;
/// An edit waits for the page that is being written, so pages are small.
const PAGE: i64 = 500;

/// The thread ends with the first error, which is `Closed` once the window has gone.
pub fn start(db: Database) -> JoinHandle<resq::Result<()>> {
    std::thread::spawn(move || download(&db).and_then(|()| follow_votes(&db)))
}

fn download(db: &Database) -> resq::Result<()> {
    let known = query!(i64, "SELECT ifnull(max(id), 0) FROM issues")
        .fetch_one(db)
        .wait()?;
    for first in (known + 1..=ISSUES).step_by(PAGE as usize) {
        let insert = |id| {
            query!(
                "INSERT INTO issues (id, title) VALUES (:id, :title)",
                title = title()
            )
        };
        db.batch((first..=ISSUES.min(first + PAGE - 1)).map(insert))
            .wait()?;
    }
    Ok(())
}

fn follow_votes(db: &Database) -> resq::Result<()> {
    loop {
        // Most go to the issues at the top of the list.
        let voted = (0..20).map(|_| 1 + (fastrand::f64().powi(8) * ISSUES as f64) as i64);
        let vote = |id: i64| query!("UPDATE issues SET votes = votes + 1 WHERE id = :id");
        db.batch(voted.map(vote)).wait()?;
        std::thread::sleep(Duration::from_millis(200));
    }
}

fn title() -> String {
    let pick = |words: &[&'static str]| words[fastrand::usize(..words.len())];
    let part = pick(&[
        "Export",
        "Login",
        "Search",
        "Sidebar",
        "Calendar",
        "Upload",
        "Café menu",
    ]);
    let fault = pick(&[
        "crashes",
        "hangs",
        "flickers",
        "loses focus",
        "is slow",
        "shows old data",
    ]);
    let occasion = pick(&[
        "offline",
        "after a restart",
        "in dark mode",
        "on a phone",
        "at midnight",
    ]);
    format!("{part} {fault} {occasion}")
}
