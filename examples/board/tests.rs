//! The board, tested over HTTP.

use std::io::{BufRead, BufReader};
use std::net::Ipv4Addr;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;
use ureq::Agent;

struct Board {
    url: String,
    client: Agent,
    _server: Runtime,
    folder: TempDir,
}

impl Board {
    fn start() -> Self {
        let (server, folder) = (Runtime::new().unwrap(), TempDir::new().unwrap());
        let db = server
            .block_on(super::open(folder.path().join("board.db")))
            .unwrap();
        let listener = server
            .block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))
            .unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        server.spawn(axum::serve(listener, super::routes::router(db)).into_future());
        let hang_guard = Some(Duration::from_secs(60));
        let client = Agent::config_builder()
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(hang_guard);
        Self {
            url,
            client: client.build().into(),
            _server: server,
            folder,
        }
    }

    /// The status and the body.
    fn send(&self, method: &str, path: &str, body: &Value) -> (u16, String) {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("content-type", "application/json");
        let mut response = self
            .client
            .run(request.body(body.to_string()).unwrap())
            .unwrap();
        (
            response.status().as_u16(),
            response.body_mut().read_to_string().unwrap(),
        )
    }

    fn add(&self, title: &str) -> u16 {
        self.send("POST", "/tasks", &json!({ "title": title })).0
    }

    fn search(&self, text: &str) -> Vec<Value> {
        let response = self
            .client
            .get(format!("{}/search", self.url))
            .query("q", text)
            .call();
        let body = response.unwrap().body_mut().read_to_string().unwrap();
        let found: Vec<Value> =
            serde_json::from_str(&body).unwrap_or_else(|_| panic!("{text:?}: {body}"));
        found.iter().map(|task| task["title"].clone()).collect()
    }

    /// The events of one open tab.
    fn tab(&self) -> impl FnMut() -> Value + use<> {
        let response = self
            .client
            .get(format!("{}/events", self.url))
            .call()
            .unwrap();
        let mut lines = BufReader::new(response.into_body().into_reader()).lines();
        move || {
            let data =
                lines.find_map(|line| line.unwrap().strip_prefix("data:").map(str::to_owned));
            serde_json::from_str(&data.unwrap()).unwrap()
        }
    }
}

/// The diff that puts the first task on an empty board.
fn inserted(title: &str) -> Value {
    let row = json!({ "id": 1, "title": title, "lane": "todo" });
    json!({ "len": 1, "changes": [{ "op": "inserted", "to": 0, "row": row }] })
}

fn empty() -> Value {
    json!({ "len": 0, "changes": [] })
}

#[test]
fn an_edit_reaches_every_tab() {
    let board = Board::start();
    let mut first = board.tab();
    assert_eq!(first(), empty());
    assert_eq!(board.add("Write <b>it</b>"), 201);
    assert_eq!(first(), inserted("Write <b>it</b>"));

    let mut second = board.tab();
    assert_eq!(second(), inserted("Write <b>it</b>"));
    let edit = json!({ "title": "Ship", "lane": "done" });
    assert_eq!(board.send("PATCH", "/tasks/1", &edit).0, 204);
    let row = json!({ "id": 1, "title": "Ship", "lane": "done" });
    let updated =
        json!({ "len": 1, "changes": [{ "op": "updated", "from": 0, "to": 0, "row": row }] });
    assert_eq!([first(), second()], [updated.clone(), updated]);
    assert_eq!(board.send("DELETE", "/tasks/1", &Value::Null).0, 204);
    assert_eq!(
        second(),
        json!({ "len": 0, "changes": [{ "op": "removed", "from": 0 }] })
    );
}

#[test]
fn another_connections_edit_reaches_the_tab_and_the_search() {
    let board = Board::start();
    let mut tab = board.tab();
    assert_eq!(tab(), empty());
    let other = resq::rusqlite::Connection::open(board.folder.path().join("board.db")).unwrap();
    other
        .execute_batch("INSERT INTO tasks (title) VALUES ('From outside')")
        .unwrap();
    assert_eq!(tab(), inserted("From outside"));
    assert_eq!(board.search("outs"), ["From outside"]);
}

#[test]
fn search_text_is_never_search_syntax() {
    let board = Board::start();
    for title in ["tea or coffee", "tea", "it's \"quoted\""] {
        assert_eq!(board.add(title), 201);
    }
    assert_eq!(board.search("tea  OR cof"), ["tea or coffee"]);
    assert_eq!(board.search("it's \"quo"), ["it's \"quoted\""]);
    for text in [
        "",
        "\"",
        "title:tea",
        "NEAR(",
        "*",
        "x\0y",
        "'; DROP TABLE tasks; --",
    ] {
        assert!(board.search(text).is_empty(), "{text:?}");
    }
}

#[test]
fn mistakes_get_their_reason() {
    let board = Board::start();
    let refused = (422, "A title has 1 to 200 characters.".to_owned());
    assert_eq!(
        board.send("POST", "/tasks", &json!({ "title": "  " })),
        refused
    );
    assert_eq!(
        board.send("POST", "/tasks", &json!({ "title": "x".repeat(201) })),
        refused
    );
    assert_eq!(
        board
            .send(
                "PATCH",
                "/tasks/9",
                &json!({ "title": "x", "lane": "done" })
            )
            .0,
        404
    );
    assert_eq!(board.send("DELETE", "/tasks/9", &Value::Null).0, 404);
}
