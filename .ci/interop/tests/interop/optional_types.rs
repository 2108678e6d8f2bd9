//! The features `rust_decimal` and `url`, which the workspace's own tests do not build.

use resq::{Database, ErrorKind, query, sql};
use rust_decimal::Decimal;

fn database() -> resq::Result<Database> {
    Database::builder()
        .migrations(resq::migrations!())
        .open_temporary()
        .wait()
}

#[test]
fn a_decimal_is_kept_exactly_or_refused() -> anyhow::Result<()> {
    let db = database()?;
    // Whether a real holds it, and whether an integer does.
    let cases = [
        ("19.90", true, false),
        ("-0.1", true, false),
        ("5.00", true, true),
        ("999999999999.999", true, false),
        ("9007199254740993", false, true),
        ("0.1234567890123456789012345678", false, false),
        ("79228162514264337593543950335", false, false),
    ];
    for (text, is_real, is_integer) in cases {
        let price: Decimal = text.parse()?;
        let exact = query!(
            Option<Decimal>,
            "INSERT INTO prices (exact) VALUES (:price) RETURNING exact"
        );
        assert_eq!(exact.fetch_one(&db).wait()?.unwrap().to_string(), text);
        let number = query!(
            Option<Decimal>,
            "INSERT INTO prices (number) VALUES (:price) RETURNING number"
        );
        let whole = query!(
            Option<Decimal>,
            "INSERT INTO prices (whole) VALUES (:price) RETURNING whole"
        );
        for (insert, fits) in [(number, is_real), (whole, is_integer)] {
            let expected = if fits {
                Ok(Some(price))
            } else {
                Err(ErrorKind::Encode)
            };
            assert_eq!(
                insert.fetch_one(&db).wait().map_err(|error| error.kind()),
                expected,
                "{text}"
            );
        }
    }
    let five = Decimal::from(5);
    let sorted = query!(
        Decimal,
        "SELECT number FROM prices WHERE number >= :five ORDER BY number"
    );
    let expected: Vec<Decimal> = vec![five, "19.9".parse()?, "999999999999.999".parse()?];
    assert_eq!(sorted.fetch_all(&db).wait()?, expected);
    assert!(
        sql("SELECT 'five'")
            .fetch_one::<Decimal>(&db)
            .wait()
            .is_err()
    );
    Ok(())
}

#[test]
fn a_url_is_text_and_its_mapping_comes_from_the_library() -> anyhow::Result<()> {
    let (db, url) = (
        database()?,
        interop::Homepage("https://example.org/é?a=1".parse()?),
    );
    query!("INSERT INTO links VALUES (:url)")
        .execute(&db)
        .wait()?;
    assert_eq!(
        query!("SELECT url FROM links WHERE url = :url")
            .fetch_one(&db)
            .wait()?
            .url,
        url
    );
    let error = sql("SELECT 'no scheme'")
        .fetch_one::<url::Url>(&db)
        .wait()
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Decode);
    Ok(())
}
