//! The board's HTTP interface.

use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, patch, post};
use axum::{Json, Router};
use futures_util::{Stream, StreamExt};
use resq::{Database, ErrorKind, Table, query, stream};
use serde::Deserialize;

use crate::model::{Card, Lane, NewTask, Task};

const FAILED: &str = "The database failed; see the server's log.";

/// Only the fields that were edited, so that two editors do not undo each other.
#[derive(Deserialize)]
struct Edit {
    title: Option<String>,
    lane: Option<Lane>,
}

#[derive(Deserialize)]
struct Search {
    q: String,
}

pub fn router(db: Database) -> Router {
    let script = |text: &'static str| get(([(header::CONTENT_TYPE, "text/javascript")], text));
    Router::new()
        .route("/", get(Html(include_str!("index.html"))))
        .route("/page.js", script(include_str!("page.js")))
        .route("/feed.js", script(include_str!("feed.js")))
        .route("/events", get(events))
        .route("/search", get(search))
        .route("/tasks", post(add))
        .route("/tasks/{id}", patch(edit).delete(remove))
        .with_state(db)
}

async fn add(
    State(db): State<Database>,
    Json(task): Json<NewTask>,
) -> Result<(StatusCode, Json<Task>), Failure> {
    Ok((StatusCode::CREATED, Json(task.insert(&db).await?)))
}

async fn edit(
    State(db): State<Database>,
    Path(id): Path<i64>,
    Json(Edit { title, lane }): Json<Edit>,
) -> Result<StatusCode, Failure> {
    if title.is_some() || lane.is_some() {
        let update = query!(
            schema = "board",
            "UPDATE tasks SET {title = :title}, {lane = :lane} WHERE id = :id RETURNING id"
        );
        update.fetch_one(&db).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn remove(State(db): State<Database>, Path(id): Path<i64>) -> Result<StatusCode, Failure> {
    Task::delete_by_key(&db, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn search(
    State(db): State<Database>,
    Query(Search { q }): Query<Search>,
) -> Result<Json<Vec<Card>>, Failure> {
    let found = query!(
        schema = "board",
        Card,
        "SELECT t.* FROM task_search JOIN tasks t ON t.id = task_search.rowid
         WHERE task_search MATCH :words ORDER BY rank",
        words = resq::fts5_query(&q),
    );
    Ok(Json(found.fetch_all(&db).await?))
}

/// All listeners share one live query, and each gets the changes since its own last event.
async fn events(State(db): State<Database>) -> Sse<impl Stream<Item = Result<Event, axum::Error>>> {
    let cards = stream!(schema = "board", Card, "SELECT * FROM tasks ORDER BY id").subscribe(&db);
    let events = cards.diffs(|card| card.id).map(|diff| match diff {
        Ok(diff) => Event::default().json_data(diff),
        // The stream goes on after an error.
        Err(error) => {
            eprintln!("{error}");
            Ok(Event::default().event("failure").data(FAILED))
        }
    });
    Sse::new(events).keep_alive(KeepAlive::default())
}

struct Failure(resq::Error);

impl From<resq::Error> for Failure {
    fn from(error: resq::Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        match self.0.kind() {
            ErrorKind::NoRows => (StatusCode::NOT_FOUND, "That task no longer exists."),
            ErrorKind::CheckViolation => (
                StatusCode::UNPROCESSABLE_ENTITY,
                "A title has 1 to 200 characters.",
            ),
            _ => {
                eprintln!("{}", self.0);
                (StatusCode::INTERNAL_SERVER_ERROR, FAILED)
            }
        }
        .into_response()
    }
}
