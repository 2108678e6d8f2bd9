//! Online backups.

use std::fs;
use std::sync::mpsc;

use resq::{Database, ErrorKind};

use crate::support::*;

#[test]
fn a_backup_is_one_state_and_appears_only_when_complete_while_writes_go_on() -> resq::Result<()> {
    let (db, (folder, path)) = (database(), new_path());
    add_large_users(&db, 1000).wait()?;
    add_team(&db, "before").wait()?;
    let (sender, steps) = mpsc::channel();
    let (writer, destination) = (db.clone(), path.clone());
    let backup = db.backup_with_progress(&path, move |progress| {
        assert!(!destination.exists());
        let name = format!("at {}", progress.copied_pages);
        add_team(&writer, &name).wait().unwrap();
        sender.send(progress).unwrap();
    });
    backup.wait()?;

    let steps: Vec<_> = steps.try_iter().collect();
    assert!(steps.len() > 2 && steps.is_sorted_by(|a, b| a.copied_pages < b.copied_pages));
    let last = steps.last().unwrap();
    assert_eq!(last.copied_pages, last.total_pages);
    assert_eq!(fs::metadata(&path).unwrap().len(), last.total_pages * 4096);
    assert_eq!(teams(&db).len(), 1 + steps.len());
    let copy = builder().read_only(true).open(&path).wait()?;
    assert_intact(&copy);
    assert_eq!(teams(&copy), ["before"]);
    assert_eq!(number(&copy, "SELECT count(*) FROM users"), 1000);
    assert_eq!(files_in(&folder), ["app.db"]);
    Ok(())
}

#[test]
fn only_a_complete_backup_replaces_an_older_one() -> resq::Result<()> {
    let (db, (folder, path)) = (open(builder().readers(1)), new_path());
    add_large_users(&db, 600).wait()?;
    fs::write(&path, "older").unwrap();

    let gate = Gate::default();
    let in_backup = gate.clone();
    let abandoned = start(db.backup_with_progress(&path, move |_| in_backup.pass()));
    gate.await_arrivals(1);
    drop(abandoned);
    gate.open();
    let panicking = db.backup_with_progress(&path, |_| panic!("in a callback"));
    assert_eq!(kind(panicking.wait()), ErrorKind::Panic);
    assert_eq!(fs::read(&path).unwrap(), b"older");
    assert_eq!(files_in(&folder), ["app.db"]);

    add_team(&db, "latest").wait()?;
    db.backup(&path).wait()?;
    assert_eq!(teams(&builder().open(&path).wait()?), ["latest"]);
    Ok(())
}

#[test]
fn a_backup_keeps_the_page_size_and_can_be_of_an_empty_database() -> resq::Result<()> {
    let (_folder, path) = new_path();
    let db = open(Database::builder().pragma("page_size", 16384));
    db.backup(&path).wait()?;
    let copy = Database::open(&path).wait()?;
    assert_eq!(number(&copy, "PRAGMA page_size"), 16384);
    Ok(())
}

#[test]
fn a_backup_never_replaces_a_database_that_is_in_use() -> resq::Result<()> {
    let (folder, path) = new_path();
    let beside = |name| folder.path().join(name);
    let db = builder().attach("extra", beside("extra.db"));
    let db = db.open(&path).wait()?;
    let _other = builder().open(beside("other.db")).wait()?;
    add_team(&db, "red").wait()?;
    fs::create_dir(beside("sub")).unwrap();
    let refused = [
        "app.db",
        "sub/../app.db",
        "app.db-wal",
        "app.db-shm",
        "extra.db",
        "other.db",
        #[cfg(unix)]
        "link.db",
    ];
    #[cfg(unix)]
    std::os::unix::fs::symlink(&path, beside("link.db")).unwrap();
    let files = files_in(&folder);
    for name in refused {
        let result = db.backup(beside(name)).wait();
        assert_eq!(kind(result), ErrorKind::Misuse, "{name}");
    }
    for name in ["missing/copy.db", "sub"] {
        assert_eq!(kind(db.backup(beside(name)).wait()), ErrorKind::Io);
    }
    assert_eq!(files_in(&folder), files);
    assert_eq!(teams(&db), ["red"]);
    Ok(())
}
