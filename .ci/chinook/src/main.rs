//! resq against rusqlite, on a copy of the Chinook sample database by Luis Rocha.

use resq::rusqlite::{self, Connection};
use resq::{Database, Row, query, stream};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "Artist")]
struct Artist {
    artist_id: i64,
    name: Option<String>,
}

#[derive(Row, Debug, Clone, PartialEq)]
#[resq(table = "Album")]
struct Album {
    album_id: i64,
    title: String,
    artist_id: i64,
}

#[derive(Row, Debug, PartialEq)]
#[resq(table = "PlaylistTrack")]
struct PlaylistTrack {
    playlist_id: i64,
    track_id: i64,
}

#[derive(Row)]
struct Discography {
    artist: Artist,
    albums: Vec<Album>,
}

#[tokio::main]
async fn main() -> Result {
    std::fs::copy("chinook.sqlite", "working.sqlite")?;
    let db = Database::open("working.sqlite").await?;
    let plain = Connection::open("working.sqlite")?;
    joins(&db, &plain).await?;
    transaction_and_stream(&db, &plain).await?;
    tables(&db, &plain).await?;
    nested_rows(&db, &plain).await?;
    Ok(db.close().await?)
}

/// Checks `got` against what rusqlite returns for `sql`.
fn same<T>(what: &str, got: impl IntoIterator<Item = T>, plain: &Connection, sql: &str) -> Result
where
    T: PartialEq
        + std::fmt::Debug
        + for<'a> TryFrom<&'a rusqlite::Row<'a>, Error = rusqlite::Error>,
{
    let mut statement = plain.prepare(sql)?;
    let expected: Vec<T> = statement
        .query_map([], |row| row.try_into())?
        .collect::<rusqlite::Result<_>>()?;
    assert!(!expected.is_empty(), "{what}: nothing to compare");
    assert_eq!(got.into_iter().collect::<Vec<_>>(), expected, "{what}");
    println!("ok: {what}, {} rows", expected.len());
    Ok(())
}

async fn joins(db: &Database, plain: &Connection) -> Result {
    let tracks = query!(
        "SELECT t.[TrackId], t.[Name], t.Composer, t.UnitPrice, b.Title, a.Name AS ArtistName
         FROM [Track] t JOIN Album b ON b.AlbumId = t.AlbumId JOIN Artist a USING (ArtistId)
         ORDER BY t.TrackId"
    );
    let rows = tracks.clone().fetch_all(db).await?.into_iter();
    let rows = rows.map(
        |row| -> (i64, String, Option<String>, f64, String, Option<String>) {
            (
                row.track_id,
                row.name,
                row.composer,
                row.unit_price,
                row.title,
                row.artist_name,
            )
        },
    );
    same("a three-table join", rows, plain, tracks.sql())?;

    let staff = query!(
        "SELECT e.LastName, e.HireDate, boss.LastName AS Boss
         FROM Employee e LEFT JOIN Employee boss ON boss.EmployeeId = e.ReportsTo ORDER BY e.EmployeeId"
    );
    let rows = staff.clone().fetch_all(db).await?.into_iter();
    let rows = rows.map(|row| -> (String, Option<String>, Option<String>) {
        (row.last_name, row.hire_date, row.boss)
    });
    same("a self LEFT JOIN", rows, plain, staff.sql())
}

async fn transaction_and_stream(db: &Database, plain: &Connection) -> Result {
    let expected =
        "SELECT InvoiceId, InvoiceDate, Total FROM Invoice WHERE CustomerId = 7 ORDER BY 1";
    let mut invoices = stream!(
        (i64, String, f64),
        "SELECT InvoiceId, InvoiceDate, Total FROM Invoice WHERE CustomerId = ? ORDER BY 1",
        7
    )
    .subscribe(db);
    let before = invoices.next().await.ok_or("the stream ended")??;
    same("a stream's first item", before.to_vec(), plain, expected)?;

    let mut tx = db.begin().await?;
    let invoice = query!(
        i64,
        "INSERT INTO Invoice (CustomerId, InvoiceDate, Total) VALUES (7, ?, 0) RETURNING InvoiceId",
        "2026-01-02 00:00:00"
    )
    .fetch_one(&mut tx)
    .await?;
    query!("INSERT INTO InvoiceLine (InvoiceId, TrackId, UnitPrice, Quantity) VALUES (:invoice, 1, 0.5, 3)")
        .execute(&mut tx)
        .await?;
    query!(
        "UPDATE Invoice SET Total = (SELECT total(UnitPrice * Quantity) FROM InvoiceLine WHERE InvoiceId = :invoice)
         WHERE InvoiceId = :invoice"
    )
    .execute(&mut tx)
    .await?;
    same(
        "the file before the commit",
        before.to_vec(),
        plain,
        expected,
    )?;
    tx.commit().await?;

    let after = invoices.next().await.ok_or("the stream ended")??;
    assert_eq!(
        after[before.len()..],
        [(invoice, "2026-01-02 00:00:00".to_owned(), 1.5)]
    );
    same(
        "the stream after the commit",
        after.to_vec(),
        plain,
        expected,
    )
}

async fn tables(db: &Database, plain: &Connection) -> Result {
    let mut artist = Artist {
        artist_id: 1000,
        name: None,
    }
    .insert(db)
    .await?;
    artist.name = Some("Nobody Yet".to_owned());
    artist.update(db).await?;
    assert_eq!(Artist::find(db, 1000).await?, Some(artist));
    let artists = Artist::all(db)
        .await?
        .into_iter()
        .map(|artist| (artist.artist_id, artist.name));
    same(
        "a derived table",
        artists,
        plain,
        "SELECT * FROM Artist ORDER BY 1",
    )?;

    PlaylistTrack::find(db, (1, 1))
        .await?
        .ok_or("no such entry")?
        .delete(db)
        .await?;
    assert_eq!(PlaylistTrack::find(db, (1, 1)).await?, None);
    let entries = PlaylistTrack::all(db)
        .await?
        .into_iter()
        .map(|entry| (entry.playlist_id, entry.track_id));
    same(
        "a composite key",
        entries,
        plain,
        "SELECT * FROM PlaylistTrack ORDER BY 1, 2",
    )
}

async fn nested_rows(db: &Database, plain: &Connection) -> Result {
    let pairs = query!(
        (Artist, Option<Album>),
        "SELECT a.*, b.* FROM Artist a LEFT JOIN Album b ON b.ArtistId = a.ArtistId ORDER BY a.ArtistId, b.AlbumId"
    );
    let rows = pairs.fetch_all(db).await?.into_iter();
    let rows = rows.map(|(artist, album)| (artist.artist_id, album.map(|album| album.title)));
    let expected =
        "SELECT ArtistId, Title FROM Artist LEFT JOIN Album USING (ArtistId) ORDER BY 1, AlbumId";
    same("an optional nested row", rows, plain, expected)?;

    let parents = query!(
        Discography,
        "SELECT a.*, b.* FROM Artist a LEFT JOIN Album b ON b.ArtistId = a.ArtistId ORDER BY a.ArtistId"
    );
    let rows = parents.fetch_all(db).await?.into_iter();
    let rows = rows.map(|parent| (parent.artist.artist_id, parent.albums.len() as i64));
    let expected = "SELECT ArtistId, count(AlbumId) FROM Artist LEFT JOIN Album USING (ArtistId) GROUP BY 1 ORDER BY 1";
    same("parents with their children", rows, plain, expected)
}
