//! The board's HTTP interface.

use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post, put};
use axum::{BoxError, Json, Router};
use futures_util::{Stream, StreamExt};
use resq::{Change, Database, Diff, ErrorKind, Row, Value, query, stream};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Value, Serialize, Deserialize, Clone, Copy, PartialEq)]
#[resq(rename_all = "lowercase")]
#[serde(rename_all = "lowercase")]
enum Lane {
    Todo,
    Doing,
    Done,
}

#[derive(Row, Serialize, PartialEq)]
#[resq(schema = "board", table = "tasks")]
struct Task {
    id: i64,
    title: String,
    lane: Lane,
}

#[derive(Row, Deserialize)]
#[resq(schema = "board", table = "tasks", returns = Task)]
struct NewTask {
    title: String,
}

#[derive(Deserialize)]
struct Edit {
    title: String,
    lane: Lane,
}

#[derive(Deserialize)]
struct Search {
    q: String,
}

pub fn router(db: Database) -> Router {
    Router::new()
        .route("/", get(Html(include_str!("index.html"))))
        .route("/events", get(events))
        .route("/search", get(search))
        .route("/tasks", post(add))
        .route("/tasks/{id}", put(edit).delete(remove))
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
    Task { id, title, lane }.update(&db).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn remove(State(db): State<Database>, Path(id): Path<i64>) -> Result<StatusCode, Failure> {
    query!(
        schema = "board",
        "DELETE FROM tasks WHERE id = :id RETURNING id"
    )
    .fetch_one(&db)
    .await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn search(
    State(db): State<Database>,
    Query(Search { q }): Query<Search>,
) -> Result<impl IntoResponse, Failure> {
    let found = query!(
        schema = "board",
        "SELECT t.id, t.title, t.lane FROM task_search JOIN tasks t ON t.id = task_search.rowid
         WHERE task_search MATCH :prefixes ORDER BY rank",
        prefixes = prefix_query(&q),
    );
    Ok((
        [(header::CONTENT_TYPE, "application/json")],
        found.fetch_json(&db).await?,
    ))
}

/// FTS5 has a query language of its own, even in a bound value. Quoting keeps each word a word.
fn prefix_query(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let quoted: Vec<_> = words
        .map(|word| format!("\"{}\"*", word.replace('"', "\"\"")))
        .collect();
    quoted.join(" ")
}

/// All tabs share one live query, and each gets the changes since its own last event.
async fn events(State(db): State<Database>) -> Sse<impl Stream<Item = Result<Event, BoxError>>> {
    let tasks = stream!(schema = "board", Task, "SELECT * FROM tasks ORDER BY id").subscribe(&db);
    let events = tasks
        .diffs(|task| task.id)
        .map(|diff| Ok(Event::default().json_data(changes(&diff?))?));
    Sse::new(events).keep_alive(KeepAlive::default())
}

fn changes(diff: &Diff<Task>) -> Vec<serde_json::Value> {
    let describe = |change: &Change| match *change {
        Change::Removed { from } => json!({ "remove": diff.before()[from].id }),
        // The page orders cards by id, so it has no use for positions.
        Change::Inserted { to } | Change::Updated { to, .. } | Change::Moved { to, .. } => {
            json!({ "put": diff.after()[to] })
        }
    };
    diff.changes().iter().map(describe).collect()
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
                (
                    StatusCode::INTERNAL_SERVER_ERROR,
                    "The database failed; see the server's log.",
                )
            }
        }
        .into_response()
    }
}
