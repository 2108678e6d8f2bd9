//! A list of 200,000 issues with endless scrolling, search as you type, edits in place and a sync
//! in the background. It has no async runtime, and no frame waits for the database.
//!
//! `cargo run --release --manifest-path examples/desktop/Cargo.toml [FILE]`

mod app;
mod sync;

use resq::Database;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().nth(1).unwrap_or_else(|| ":memory:".into());
    let db = Database::builder()
        .migrations(resq::migrations!())
        .open(file)
        .wait()?;
    let sync = sync::start(db.background());

    let create = |window: &eframe::CreationContext<'_>| {
        Ok(Box::new(app::App::new(db.clone(), &window.egui_ctx, sync)) as _)
    };
    eframe::run_native("Issues", eframe::NativeOptions::default(), Box::new(create))?;

    // This waits for the last edits, and ends the sync.
    Ok(db.close().wait()?)
}
