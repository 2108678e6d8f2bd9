//! A second process, which runs SQL on plain rusqlite as the `sqlite3` shell would.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

const FILE: &str = "RESQ_TEST_OTHER_PROCESS";
const DONE: &str = "committed";

pub struct OtherProcess {
    child: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl OtherProcess {
    pub fn start(file: &Path) -> Self {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args([
                "other_process::serve",
                "--exact",
                "--ignored",
                "--nocapture",
            ])
            .env(FILE, file)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, answers }
    }

    /// Returns once the one line of SQL has run.
    pub fn run(&mut self, sql: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{sql}").unwrap();
        let is_done = self.answers.any(|line| line.unwrap().ends_with(DONE));
        assert!(is_done, "the other process failed");
    }
}

impl Drop for OtherProcess {
    /// Closes its input, which ends it.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}

#[test]
#[ignore = "the body of the other process"]
fn serve() {
    let Some(file) = std::env::var_os(FILE) else {
        return;
    };
    let connection = resq::rusqlite::Connection::open(file).unwrap();
    connection
        .pragma_update(None, "synchronous", "off")
        .unwrap();
    for sql in std::io::stdin().lines() {
        connection.execute_batch(&sql.unwrap()).unwrap();
        println!("{DONE}");
    }
}
