//! A shared task board: `cargo run --example board [FILE] [PORT]`.
//!
//! The examples share one crate, so each names its schema. In your own crate, put the files in
//! `migrations/` and leave `schema = ...` out.

mod model;
mod routes;
#[cfg(test)]
mod tests;

use std::net::Ipv4Addr;
use std::path::Path;

use resq::Database;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let file = arguments.next().unwrap_or_else(|| "board.db".to_owned());
    let port = match arguments.next() {
        Some(port) => port
            .parse()
            .map_err(|_| format!("`{port}` is not a port number"))?,
        None => 3000,
    };

    let db = open(&file).await?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .map_err(|error| format!("cannot listen on port {port}: {error}"))?;
    println!(
        "Open http://{} in two tabs, then try:",
        listener.local_addr()?
    );
    println!("  sqlite3 {file} \"INSERT INTO tasks (title) VALUES ('From the shell')\"");

    tokio::select! {
        served = axum::serve(listener, routes::router(db.clone())) => served?,
        interrupted = tokio::signal::ctrl_c() => interrupted?,
    }
    Ok(db.close().await?)
}

async fn open(file: impl AsRef<Path>) -> resq::Result<Database> {
    let migrations = resq::migrations!(schema = "board");
    Database::builder().migrations(migrations).open(file).await
}
