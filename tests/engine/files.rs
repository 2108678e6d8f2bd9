//! Faults of the disk and the file, and other processes.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use resq::{Database, ErrorKind, sql};

use crate::support::*;

#[test]
fn a_full_disk_fails_the_write_and_loses_nothing() -> resq::Result<()> {
    let db = open(builder().pragma("max_page_count", 40));
    add_team(&db, "before").wait()?;
    assert_eq!(kind(add_large_users(&db, 100).wait()), ErrorKind::Full);

    let mut tx = db.begin().wait()?;
    add_team(&mut tx, "lost").wait()?;
    let huge = sql("INSERT INTO users (name) VALUES (?)").bind("x".repeat(1 << 20));
    assert_eq!(kind(huge.clone().execute(&mut tx).wait()), ErrorKind::Full);
    assert_eq!(kind(add_team(&mut tx, "x").wait()), ErrorKind::RolledBack);
    let shared = [add_team(&db, "a"), huge.execute(&db), add_team(&db, "b")].map(start);
    drop(tx);
    let failures = shared.map(|write| write.wait().err().map(|error| error.kind()));
    assert_eq!(failures, [None, Some(ErrorKind::Full), None]);

    assert_eq!(teams(&db), ["before", "a", "b"]);
    assert_eq!(number(&db, "SELECT count(*) FROM users"), 0);
    assert_intact(&db);
    Ok(())
}

#[test]
fn a_file_that_is_not_a_database_is_named_and_left_alone() {
    let (folder, path) = new_path();
    let text = "a letter, not a database\n".repeat(100);
    fs::write(&path, &text).unwrap();
    let error = builder().open(&path).wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotADatabase);
    assert!(error.to_string().contains("app.db"), "{error}");
    assert_eq!(fs::read_to_string(&path).unwrap(), text);
    assert_eq!(files_in(&folder), ["app.db"]);

    for unusable in [&folder.path().join("missing/app.db"), folder.path()] {
        assert_eq!(kind(Database::open(unusable).wait()), ErrorKind::Io);
    }
}

#[test]
fn a_damaged_page_fails_only_the_queries_that_reach_it() -> resq::Result<()> {
    let (_folder, path) = new_path();
    let db = builder().open(&path).wait()?;
    add_large_users(&db, 20).wait()?;
    db.close().wait()?;
    let mut bytes = fs::read(&path).unwrap();
    let last_page = bytes.len() - 4096;
    bytes[last_page..].fill(0xff);
    fs::write(&path, &bytes).unwrap();

    let db = builder().open(&path).wait()?;
    for statement in ["SELECT name FROM users", "UPDATE users SET name = ''"] {
        assert_eq!(kind(sql(statement).execute(&db).wait()), ErrorKind::Corrupt);
    }
    add_team(&db, "red").wait()?;
    assert_eq!(teams(&db), ["red"]);
    db.close().wait()?;

    fs::write(&path, &bytes[..8192]).unwrap();
    assert_eq!(kind(builder().open(&path).wait()), ErrorKind::Corrupt);
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn process_in_a_read_only_folder_gets_errors_and_can_read_a_backup() -> resq::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;

    if let Some(path) = child_path() {
        let (new, copy) = (
            path.with_file_name("new.db"),
            path.with_file_name("copy.db"),
        );
        assert_eq!(kind(builder().open(&new).wait()), ErrorKind::Io);
        for read_only in [false, true] {
            let error = builder()
                .read_only(read_only)
                .open(&path)
                .wait()
                .unwrap_err();
            assert_eq!(error.kind(), ErrorKind::ReadOnly, "{error}");
            assert!(error.to_string().contains("folder"), "{error}");
        }
        let db = builder().read_only(true).open(copy).wait()?;
        assert_eq!(teams(&db), ["red"]);
        assert_eq!(kind(db.backup(new).wait()), ErrorKind::Io);
        return Ok(());
    }
    let (folder, path) = new_path();
    let copy = folder.path().join("copy.db");
    let db = builder().open(&path).wait()?;
    add_team(&db, "red").wait()?;
    db.backup(&copy).wait()?;
    db.close().wait()?;
    let chmod = |path, mode| fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    chmod(&*path, 0o666);
    chmod(&copy, 0o444);
    chmod(folder.path(), 0o555);
    // Root ignores permissions. Another user may be unable to reach the binary by its own path.
    let mut child = child_command("/proc/self/exe", &path);
    if fs::metadata(&path).unwrap().uid() == 0 {
        child.uid(NOBODY).gid(NOBODY);
    }
    let output = child.output().unwrap();
    chmod(folder.path(), 0o755);
    let passed = String::from_utf8_lossy(&output.stdout).contains("1 passed");
    assert!(passed, "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(files_in(&folder), ["app.db", "copy.db"]);
    Ok(())
}

#[test]
fn process_holding_the_write_lock_fails_writes_but_not_reads() -> resq::Result<()> {
    if let Some(path) = child_path() {
        let db = builder().open(path).wait()?;
        let mut tx = db.begin().wait()?;
        add_team(&mut tx, "never committed").wait()?;
        println!("locked");
        std::io::stdin().lines().next();
        return Ok(());
    }
    let (_folder, path) = new_path();
    let (child, mut lines) = Process::child(&path);
    lines
        .find(|line| line.as_ref().unwrap() == "locked")
        .unwrap()
        .unwrap();
    let impatient = builder().busy_timeout(Duration::from_millis(20));
    let db = impatient.open(&path).wait()?;
    assert_eq!(kind(add_team(&db, "red").wait()), ErrorKind::Busy);
    assert_eq!(kind(db.begin().wait()), ErrorKind::Busy);
    assert!(teams(&db).is_empty());
    drop(child);
    add_team(&db, "red").wait()?;
    assert_eq!(teams(&db), ["red"]);
    Ok(())
}

/// Adds users in pairs in every way, and prints each pair's name once it is acknowledged.
async fn write_for_ever(db: Database, task: u32) -> resq::Result<()> {
    for round in 0.. {
        let name = format!("{}-{task}-{round}", std::process::id());
        let half = || sql("INSERT INTO users (name) VALUES (?)").bind(&name);
        match task {
            0 => _ = db.batch([half(), half()]).await?,
            1 => {
                let mut tx = db.begin().await?;
                half().execute(&mut tx).await?;
                half().execute(&mut tx).await?;
                tx.commit().await?;
            }
            _ => {
                let pair = sql("INSERT INTO users (name) VALUES (?1), (?1)");
                pair.bind(&name).execute(&db).await?;
            }
        }
        println!("acknowledged {name} {}", db.stats().shared_commits);
    }
    Ok(())
}

#[tokio::test]
async fn process_killed_while_writing_loses_no_acknowledged_write() -> resq::Result<()> {
    if let Some(path) = child_path() {
        let frequent_checkpoints = builder().pragma("wal_autocheckpoint", 20);
        let db = frequent_checkpoints.open(path).await?;
        let tasks = (0..12).map(|task| write_for_ever(db.clone(), task));
        let mut tasks: tokio::task::JoinSet<_> = tasks.collect();
        return tasks.join_next().await.unwrap().unwrap();
    }
    let (_folder, path) = new_path();
    let (mut random, mut has_shared) = (fastrand::Rng::with_seed(5), false);
    for _ in 0..8 {
        let (child, lines) = Process::child(&path);
        let mut lines = (lines.map(Result::unwrap)).filter(|line| line.starts_with("acknowledged"));
        let count = random.usize(1..600);
        let mut acknowledged: Vec<_> = lines.by_ref().take(count).collect();
        assert_eq!(acknowledged.len(), count, "the child ended by itself");
        drop(child);
        acknowledged.extend(lines);

        let db = builder().open(&path).await?;
        assert_intact(&db);
        let stored = sql("SELECT name, count(*) FROM users GROUP BY name");
        let stored = stored.fetch_all::<(String, i64)>(&db).await?;
        assert!(stored.iter().all(|(_, count)| *count == 2));
        let names: HashSet<_> = stored.iter().map(|(name, _)| &**name).collect();
        for line in &acknowledged {
            let words: Vec<_> = line.split(' ').collect();
            assert!(names.contains(words[1]), "{line}");
            has_shared |= words[2] != "0";
        }
        db.close().await?;
    }
    assert!(has_shared);
    Ok(())
}

#[test]
fn process_locks_outlast_everything_that_looks_at_the_files() -> resq::Result<()> {
    if let Some(path) = child_path() {
        let impatient = Database::builder().busy_timeout(Duration::ZERO);
        assert_eq!(
            kind(impatient.open(path).wait()?.begin().wait()),
            ErrorKind::Busy
        );
        return Ok(());
    }
    let (folder, path) = new_path();
    let db = builder().open(&path).wait()?;
    let _holds_the_write_lock = db.begin().wait()?;

    db.stats();
    for name in files_in(&folder) {
        assert_eq!(
            kind(db.backup(folder.path().join(name)).wait()),
            ErrorKind::Misuse
        );
    }
    let mut names = resq::stream!(String, "SELECT name FROM teams").subscribe(&db);
    names.blocking_next().unwrap()?;

    let child = child_command(std::env::current_exe().unwrap(), &path).output();
    assert!(child.unwrap().status.success());
    Ok(())
}

#[cfg(unix)]
#[test]
fn connections_that_open_late_never_read_another_file_at_the_same_path() -> resq::Result<()> {
    use std::os::unix::fs::symlink;
    for is_link in [true, false] {
        let (folder, _) = new_path();
        let [ours, theirs, link, old] =
            ["ours", "theirs", "link", "old"].map(|name| folder.path().join(name));
        for (folder, team) in [(&ours, "ours"), (&theirs, "theirs")] {
            fs::create_dir(folder).unwrap();
            let db = builder().open(folder.join("app.db")).wait()?;
            add_team(&db, team).wait()?;
            db.close().wait()?;
        }
        symlink(&ours, &link).unwrap();
        let db = builder().open(link.join("app.db")).wait()?;
        if is_link {
            fs::remove_file(&link).and_then(|()| symlink(&theirs, &link))
        } else {
            fs::rename(&ours, &old).and_then(|()| fs::rename(&theirs, &ours))
        }
        .unwrap();

        let names = || resq::query!(String, "SELECT name FROM teams ORDER BY id");
        let mut stream = resq::stream!(String, "SELECT name FROM teams ORDER BY id").subscribe(&db);
        let mut expected = vec!["ours".to_owned()];
        for round in 0..5 {
            assert_eq!(*stream.blocking_next().unwrap()?, expected);
            assert_eq!(*names().fetch_cached(&db).wait()?, expected);
            expected.push(round.to_string());
            add_team(&db, &round.to_string()).wait()?;
        }
    }
    Ok(())
}

#[test]
fn a_damaged_database_does_not_replace_an_older_backup() -> resq::Result<()> {
    let (_folder, path) = new_path();
    let (older, salvaged) = (
        path.with_file_name("older.db"),
        path.with_file_name("salvaged.db"),
    );
    let db = builder().open(&path).wait()?;
    add_large_users(&db, 20).wait()?;
    db.backup(&older).wait()?;
    db.close().wait()?;
    let (good, mut bytes) = (fs::read(&older).unwrap(), fs::read(&path).unwrap());
    let last_page = bytes.len() - 4096;
    bytes[last_page..].fill(0xff);
    fs::write(&path, &bytes).unwrap();

    let db = builder().open(&path).wait()?;
    assert_eq!(kind(db.backup(&older).wait()), ErrorKind::Corrupt);
    assert!(fs::read(&older).unwrap() == good);
    db.backup(&salvaged).wait()
}
