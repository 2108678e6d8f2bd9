//! Finding and editing products.

use resq::{Database, Executor, Sql, Table, query, sql};

use crate::model::{Cents, Product, ShopError, Sku};

/// What the shop's front page asks for.
#[derive(Default)]
pub struct Search {
    pub at_most: Option<Cents>,
    pub only_for_sale: bool,
    /// The last product of the page before.
    pub after: Option<Sku>,
}

/// `{for_sale}` is a fragment in `resq.toml`, which `orders::place` uses too.
pub async fn search(
    on: impl Executor<'_>,
    search: &Search,
    size: u32,
) -> resq::Result<Vec<Product>> {
    query!(
        schema = "shop",
        Product,
        "SELECT * FROM products
         WHERE {price <= :at_most} AND {{for_sale} IF :only_for_sale} AND {sku > :after}
         ORDER BY sku LIMIT :size",
        at_most = search.at_most,
        only_for_sale = search.only_for_sale,
        after = search.after,
    )
    .fetch_all(on)
    .await
}

/// Loads a supplier's list, whole or not at all.
pub async fn import(db: &Database, list: &[(&str, &str, u32, i64)]) -> resq::Result<u64> {
    let products = list.iter().map(|&(sku, name, cents, stock)| Product {
        sku: Sku(sku.into()),
        name: name.into(),
        price: Cents(cents),
        stock,
        discontinued: false,
    });
    Product::upsert_all(db, products).await?;
    Product::count(db).await
}

/// Changes whichever of the two is given.
pub async fn revise(
    db: &Database,
    sku: &Sku,
    price: Option<Cents>,
    discontinued: Option<bool>,
) -> resq::Result<()> {
    let update = query!(
        schema = "shop",
        "UPDATE products SET {price = :price}, {discontinued = :discontinued} WHERE sku = :sku"
    );
    update.execute(db).await.map(drop)
}

/// The staff's own report, as JSON: they choose the columns, and the text that some must contain.
pub async fn report(
    db: &Database,
    columns: &[&str],
    filters: &[(&str, &str)],
) -> Result<String, ShopError> {
    let column = |name: &str| match name {
        "sku" | "name" | "price" | "stock" => Ok(Sql::identifier(name)),
        _ => Err(ShopError::UnknownColumn(name.to_owned())),
    };
    let contains = |&(name, text): &(&str, &str)| {
        Ok(sql("instr(").push(column(name)?).push(", ?)").bind(text))
    };
    let columns: Result<Vec<_>, _> = columns.iter().copied().map(column).collect();
    let filters: Result<Vec<_>, ShopError> = filters.iter().map(contains).collect();
    let select = sql("SELECT")
        .push(Sql::join(",", columns?))
        .push("FROM products WHERE")
        .push(Sql::all(filters?));
    Ok(String::from_utf8_lossy(&select.fetch_json(db).await?).into_owned())
}
