//! Replication by Litestream, to a local folder. `.ci/run` installs it and runs these tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

use resq::{Database, query, stream};

use crate::support::*;

fn litestream(action: &str, config: &Path) -> Command {
    let mut command = Command::new("litestream");
    command.args([action, "-config"]).arg(config);
    command.stdout(Stdio::null());
    command
}

/// Starts to replicate `path`, and returns the configuration too.
fn replicate(path: &Path) -> (PathBuf, Process) {
    let (config, replica) = (
        path.with_file_name("litestream.yml"),
        path.with_file_name("replica"),
    );
    // The settings in docs/replication.md, but it syncs and truncates often enough to meet the load.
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
    let replicator = Process(litestream("replicate", &config).spawn().unwrap());
    (config, replicator)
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
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(count)
}

#[test]
#[ignore = "needs `litestream` on the PATH"]
fn process_replicating_under_load_gets_every_row_while_streams_follow() -> resq::Result<()> {
    let (_folder, path) = new_path();
    let settings = builder().pragma("wal_autocheckpoint", 0);
    let db = settings.open(&path).wait()?;
    let (config, _replicator) = replicate(&path);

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

/// Starts `litestream restore -f`, and waits until `replica` can be opened.
fn follow(config: &Path, original: &Path, replica: &Path) -> Process {
    let start = || {
        let mut command = litestream("restore", config);
        command
            .args(["-f", "-follow-interval", "50ms", "-o"])
            .arg(replica)
            .arg(original);
        Process(command.stderr(Stdio::null()).spawn().unwrap())
    };
    let (mut follower, marker) = (start(), replica.with_extension("db-txid"));
    eventually(|| {
        // It ends at once if there is nothing to restore yet.
        if follower.0.try_wait().unwrap().is_some() {
            follower = start();
        }
        marker.exists()
    });
    follower
}

#[test]
#[ignore = "needs `litestream` on the PATH"]
fn process_followers_give_two_replicas_whole_states_in_order_through_kills() -> resq::Result<()> {
    let (_folder, path) = new_path();
    let db = builder()
        .pragma("wal_autocheckpoint", 0)
        .open(&path)
        .wait()?;
    add_large_users(&db, 200).wait()?;
    // Each commit moves both ends of the table on, and changes no other page.
    db.execute_script("UPDATE users SET email = '000000-' || id")
        .wait()?;
    let advance = |version: i64| {
        let update =
            query!("UPDATE users SET email = printf('%06d-%d', :version, id) WHERE id IN (1, 200)");
        update.execute(&db).wait()
    };
    const ENDS: &str = "SELECT CAST(email AS INTEGER) FROM users WHERE id IN (1, 200)";
    let (config, _replicator) = replicate(&path);

    let (stop, version) = (AtomicBool::new(false), AtomicI64::new(0));
    let replica = |name: &str, kills: usize| {
        let file = path.with_file_name(name);
        let mut follower = follow(&config, &path, &file);
        let replica = builder()
            .replica()
            .busy_timeout(HANG)
            .open(&file)
            .wait()
            .unwrap();
        let (mut ends, mut seen) = (resq::sql(ENDS).subscribe::<i64>(&replica), -1);
        let mut follow_to = |wanted: i64| {
            while seen < wanted {
                let next = ends.blocking_next().unwrap().unwrap();
                assert!(
                    next[0] > seen && next[0] == next[1],
                    "{next:?} after {seen}"
                );
                seen = next[0];
            }
        };
        let is_reading = AtomicBool::new(true);
        std::thread::scope(|scope| {
            // Reads that always overlap must not shut the follower out.
            let read = || {
                let mut last = -1;
                while is_reading.load(Ordering::Relaxed) {
                    let mut snapshot = replica.snapshot().wait().unwrap();
                    let ends: Vec<i64> = resq::sql(ENDS).fetch_all(&mut snapshot).wait().unwrap();
                    assert!(
                        ends[0] >= last && ends[0] == ends[1],
                        "{ends:?} after {last}"
                    );
                    last = ends[0];
                    std::thread::sleep(Duration::from_millis(7));
                }
            };
            for _ in 0..3 {
                scope.spawn(read);
            }
            let _stop_readers = SetOnDrop(&is_reading, false);
            for round in 0..6 {
                follow_to(version.load(Ordering::Relaxed) + 1);
                if round < kills {
                    follower.0.kill().and_then(|()| follower.0.wait()).unwrap();
                    // Litestream refuses to resume a replica that is ahead of its last snapshot.
                    fs::remove_file(file.with_extension("db-txid")).unwrap();
                    fs::remove_file(&file).unwrap();
                    follower = follow(&config, &path, &file);
                }
            }
        });
        (replica, ends, seen, follower)
    };
    let replicas = std::thread::scope(|scope| {
        let _stop_writer = SetOnDrop(&stop, true);
        scope.spawn(|| {
            while !stop.load(Ordering::Relaxed) {
                advance(version.load(Ordering::Relaxed) + 1).unwrap();
                version.fetch_add(1, Ordering::Relaxed);
                std::thread::sleep(Duration::from_millis(2));
            }
        });
        let replicas = [("steady.db", 0), ("killed.db", 3)]
            .map(|(name, kills)| scope.spawn(move || replica(name, kills)));
        replicas.map(|replica| replica.join().unwrap())
    });

    for (replica, mut ends, mut seen, _follower) in replicas {
        while seen < version.load(Ordering::Relaxed) {
            seen = ends.blocking_next().unwrap()?[0];
        }
        assert_intact(&replica);
        assert_eq!(users(&replica), users(&db));
    }
    Ok(())
}

/// Ends the other threads of a scope, also if this one panics.
struct SetOnDrop<'a>(&'a AtomicBool, bool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(self.1, Ordering::Relaxed);
    }
}
