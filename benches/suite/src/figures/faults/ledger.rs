//! Transfers between accounts, each way of writing one, and the audit of a file that holds them.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use resq::{Database, Query, query};
use rusqlite::{Connection, OpenFlags};

pub const ACCOUNTS: i64 = 2000;
pub const BRANCHES: i64 = 20;

pub fn create(path: &Path) -> Result<()> {
    Ok(Connection::open(path)?.execute_batch(&format!(
        "{}
         WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT {ACCOUNTS})
         INSERT INTO accounts SELECT i, i % {BRANCHES}, 0 FROM n;",
        include_str!("schema.sql")
    ))?)
}

#[derive(PartialEq)]
struct Entry {
    id: i64,
    transfer: i64,
    account: i64,
    amount: i64,
    memo: String,
}

/// The content of a transfer follows from its number, so the audit needs only the numbers.
fn entries(transfer: i64) -> [Entry; 2] {
    let mut random = fastrand::Rng::with_seed(transfer as u64);
    let amount = random.i64(1..1000);
    [(0, amount), (1, -amount)].map(|(side, amount)| Entry {
        id: transfer * 2 + side,
        transfer,
        account: random.i64(1..=ACCOUNTS),
        amount,
        // A few take several pages.
        memo: (transfer.to_string()).repeat(if random.u8(..50) == 0 { 3000 } else { 5 }),
    })
}

fn insert(entry: Entry) -> Query<()> {
    let Entry {
        id,
        transfer,
        account,
        amount,
        memo,
    } = entry;
    query!(
        schema = "ledger",
        "INSERT INTO entries VALUES (:id, :transfer, :account, :amount, :memo)"
    )
}

/// Writes a transfer, in a way that is picked at random.
pub async fn write(db: &Database, transfer: i64) -> resq::Result<()> {
    let both = entries(transfer);
    let values = |e: &Entry| {
        let (id, account, amount, memo) = (e.id, e.account, e.amount, &e.memo);
        format!("({id}, {transfer}, {account}, {amount}, '{memo}')")
    };
    let [a, b] = both.each_ref().map(values);
    let statement = format!("INSERT INTO entries VALUES {a}, {b}");
    let [credit, debit] = both.map(insert);
    match fastrand::u8(..12) {
        0 => db.batch([credit, debit]).await.map(drop),
        1 => db
            .background()
            .batch([credit, debit])
            .start()
            .await
            .map(drop),
        2 => {
            let mut tx = db.begin().await?;
            credit.execute(&mut tx).await?;
            let mut nested = tx.begin().await?;
            debit.execute(&mut nested).await?;
            nested.commit().await?;
            tx.commit().await
        }
        3 => {
            let transaction = db.transaction(async move |mut tx| {
                credit.execute(&mut tx).await?;
                debit.execute(&mut tx).await.map(drop)
            });
            transaction.await
        }
        4 => {
            let insert = "INSERT INTO entries VALUES";
            let script = format!("BEGIN; {insert} {a}; {insert} {b}; COMMIT");
            db.execute_script(script).await
        }
        5 => {
            let returning = resq::sql(statement + " RETURNING id");
            returning.fetch_all::<i64>(db).await.map(drop)
        }
        6 => (db.with_connection(move |raw| raw.execute_batch(&statement))).await,
        // The commonest, so that several are often queued together and share a commit.
        _ => {
            let [a, b] = entries(transfer);
            let both = query!(
                schema = "ledger",
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?), (?, ?, ?, ?, ?)",
                a.id,
                transfer,
                a.account,
                a.amount,
                a.memo,
                b.id,
                transfer,
                b.account,
                b.amount,
                b.memo
            );
            both.execute(db).await.map(drop)
        }
    }
}

/// The transfers in a file, which must be intact and hold each of them whole. It does not use resq.
pub fn audit(path: &Path) -> Result<BTreeSet<i64>> {
    let file = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let report: String = file.query_row("PRAGMA integrity_check", [], |row| row.get(0))?;
    ensure!(report == "ok", "`integrity_check` says: {report}");

    let unbalanced = "SELECT count(*) FROM accounts a
        WHERE balance != (SELECT total(amount) FROM entries WHERE account = a.id)";
    let unbalanced: i64 = file.query_row(unbalanced, [], |row| row.get(0))?;
    ensure!(unbalanced == 0, "{unbalanced} balances are wrong");

    let mut all = file.prepare("SELECT * FROM entries ORDER BY id")?;
    let all = all.query_map([], |row| {
        let (id, transfer, account, amount, memo) = row.try_into()?;
        Ok(Entry {
            id,
            transfer,
            account,
            amount,
            memo,
        })
    })?;
    let all: Vec<_> = all.collect::<Result<_, _>>()?;
    let whole = |pair: &[Entry]| {
        let transfer = pair[0].transfer;
        let whole = (pair == entries(transfer)).then_some(transfer);
        whole.with_context(|| format!("transfer {transfer} is not whole"))
    };
    all.chunks(2).map(whole).collect()
}

/// What the writers were told of their transfers.
#[derive(Default)]
pub struct Answers {
    pub acknowledged: BTreeSet<i64>,
    pub refused: BTreeSet<i64>,
}

impl Answers {
    pub fn extend(&mut self, mut other: Self) {
        self.acknowledged.append(&mut other.acknowledged);
        self.refused.append(&mut other.refused);
    }

    /// Fails if the file lacks an acknowledged transfer. Returns the refused ones that it has.
    pub fn verify(&self, path: &Path) -> Result<Vec<i64>> {
        let stored = audit(path)?;
        let lost = self.acknowledged.difference(&stored).count();
        ensure!(lost == 0, "{lost} acknowledged writes are lost");
        let others: Vec<_> = stored.difference(&self.acknowledged).copied().collect();
        ensure!(
            others.iter().all(|other| self.refused.contains(other)),
            "the file has a transfer that nobody wrote"
        );
        Ok(others)
    }
}
