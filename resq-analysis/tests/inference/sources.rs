//! Which FROM item each column is read from, for splitting a row into several.

use crate::shop::Database;

#[test]
fn columns_name_their_source_and_whether_they_show_that_it_matched() {
    // A digit is the source, `!` marks a column that is present with it, `-` an expression.
    let cases = [
        (
            "SELECT c.id, c.age, o.id, o.tip, o.id + 1 FROM customers c LEFT JOIN orders o ON 0",
            "0! 0 1! 1 -",
        ),
        (
            "SELECT k.* FROM orders o LEFT JOIN coupons k ON k.code = o.code",
            "1! 1! 1",
        ),
        (
            "SELECT o.code, k.code, code FROM orders o LEFT JOIN coupons k USING (code)",
            "0 1! 0",
        ),
        (
            "SELECT o.code, k.code, code FROM orders o RIGHT JOIN coupons k USING (code)",
            "0! 1 1",
        ),
        (
            "SELECT o.code, k.code, code FROM orders o FULL JOIN coupons k USING (code)",
            "0 1 -",
        ),
        (
            "SELECT k.code FROM orders o LEFT JOIN coupons k ON k.code = o.code OR o.tip",
            "1",
        ),
        (
            "SELECT * FROM names a LEFT JOIN (names b JOIN names c ON 1) ON 0, names d",
            "0! 0! 1! 1! 2! 2! 3! 3!",
        ),
        (
            "SELECT v.name, v.order_id FROM files LEFT JOIN customer_orders v ON 0",
            "1! 1",
        ),
        (
            "SELECT b.id FROM (SELECT 1 FROM names, files), names b",
            "1!",
        ),
        (
            "SELECT (SELECT id FROM files), id AS renamed FROM names",
            "- 0!",
        ),
        (
            "SELECT id, name, 1 FROM names UNION SELECT id, kind, id FROM files",
            "0! 0 -",
        ),
        ("DELETE FROM files RETURNING id, kind, id + 1", "0! 0 -"),
    ];
    let shop = Database::shop();
    for (sql, expected) in cases {
        let columns = shop.infer(sql).columns.into_iter().map(|column| {
            let source = column
                .source
                .map_or("-".to_owned(), |source| source.to_string());
            source + if column.present_with_source { "!" } else { "" }
        });
        assert_eq!(columns.collect::<Vec<_>>().join(" "), expected, "{sql}");
    }
}
