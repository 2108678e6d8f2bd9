//! Replication by Litestream, to a local folder. `.ci/run` installs it and runs these tests.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

use resq::{Database, query, stream};

use crate::support::*;

fn litestream(action: &str, config: &Path) -> Command {
    let mut command = Command::new("litestream");
    command.args([action, "-config"]).arg(config);
    command.stdout(Stdio::null());
    command
}

/// The users in the replica, if it can be restored yet.
fn restore(config: &Path, original: &Path) -> Option<Vec<(i64, String)>> {
    let (_folder, path) = new_path();
    let mut command = litestream("restore", config);
    let output = command.arg("-o").arg(&path).arg(original).output().unwrap();
    output.status.success().then(|| {
        let db = builder().open(&path).wait().unwrap();
        assert_intact(&db);
        users(&db)
    })
}

fn users(db: &Database) -> Vec<(i64, String)> {
    let all = query!((i64, String), "SELECT id, name FROM users ORDER BY id");
    all.fetch_all(db).wait().unwrap()
}

/// Commits pairs of users until told to stop, and returns how many users that made.
fn load(db: &Database, stop: &AtomicBool) -> resq::Result<usize> {
    let insert = || query!("INSERT INTO users (name) VALUES (hex(randomblob(20)))");
    let mut count = 0;
    while !stop.load(Ordering::Relaxed) {
        db.batch([insert(), insert()]).wait()?;
        count += 2;
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    Ok(count)
}

#[test]
#[ignore = "needs `litestream` on the PATH"]
fn process_replicating_under_load_gets_every_row_while_streams_follow() -> resq::Result<()> {
    let (folder, path) = new_path();
    let settings = builder().pragma("wal_autocheckpoint", 0);
    let db = settings.open(&path).wait()?;
    let (config, replica) = (
        folder.path().join("litestream.yml"),
        folder.path().join("replica"),
    );
    // The settings in docs/production.md, but it syncs and truncates often enough to meet the load.
    let text = format!(
        "
dbs:
  - path: {path:?}
    min-checkpoint-page-count: 1000000000
    checkpoint-interval: 0s
    truncate-page-n: 300
    monitor-interval: 50ms
    replica:
      path: {replica:?}
      sync-interval: 50ms
"
    );
    fs::write(&config, text).unwrap();
    let _replicator = Process(litestream("replicate", &config).spawn().unwrap());

    let mut counts = stream!(i64, "SELECT count(*) FROM users").subscribe(&db);
    let mut seen = -1;
    let mut follow_to = |count: usize| {
        while seen < count as i64 {
            let next = counts.blocking_next().unwrap().unwrap()[0];
            assert!(next > seen && next % 2 == 0, "{next} after {seen}");
            seen = next;
        }
    };
    let stop = AtomicBool::new(false);
    let written = std::thread::scope(|scope| {
        let writers = [(); 3].map(|()| scope.spawn(|| load(&db, &stop)));
        let watcher = scope.spawn(|| {
            for count in [1000, 2000, 3000, 4000] {
                follow_to(count);
                eventually(|| restore(&config, &path).is_some_and(|users| users.len() >= count));
            }
        });
        let watched = watcher.join();
        stop.store(true, Ordering::Relaxed);
        watched.unwrap();
        (writers.into_iter().map(|writer| writer.join().unwrap())).sum::<resq::Result<usize>>()
    })?;
    follow_to(written);

    let expected = users(&db);
    assert_eq!(expected.len(), written);
    eventually(|| restore(&config, &path).is_some_and(|users| users == expected));
    Ok(())
}
