//! The FROM clauses, columns and subqueries that queries are generated from.

/// A FROM clause, with any WITH clause that it needs, and the aliases that it has.
#[derive(Clone, Copy)]
pub struct From(
    pub &'static str,
    pub &'static str,
    pub &'static [&'static str],
);

/// Orders of the sales, each of which starts with its column.
pub const RANKINGS: [&str; 4] = ["amount", "amount DESC", "price", "price DESC"];

pub const SALES: From = From("", "sales s", &["s"]);
pub const CUSTOMERS: From = From("", "customers c", &["c"]);
pub const TABLES: &[From] = &[
    SALES,
    SALES,
    SALES,
    CUSTOMERS,
    From("", "notes n", &["n"]),
    From("", "tags t", &["t"]),
];
pub const JOINS: &[From] = &[
    From(
        "",
        "sales s JOIN customers c ON c.id = s.customer",
        &["s", "c"],
    ),
    From(
        "",
        "sales s LEFT JOIN customers c ON c.id = s.customer AND c.vip",
        &["s", "c"],
    ),
    From(
        "",
        "customers c LEFT JOIN sales s ON s.customer = c.id",
        &["c", "s"],
    ),
    From(
        "",
        "sales s LEFT JOIN notes n ON n.sale = s.id AND n.stars > 1",
        &["s", "n"],
    ),
    From(
        "",
        "regions r JOIN customers c ON c.region = r.id JOIN sales s ON s.customer = c.id",
        &["r", "c", "s"],
    ),
    From(
        "",
        "sales s LEFT JOIN customers c ON c.id = s.customer LEFT JOIN regions r ON r.id = c.region",
        &["s", "c", "r"],
    ),
    From(
        "",
        "customers c LEFT JOIN sales s ON s.customer = c.id LEFT JOIN notes n ON n.sale = s.id",
        &["c", "s", "n"],
    ),
    From(
        "",
        "customers c JOIN customers b ON b.id = c.boss",
        &["c", "b"],
    ),
    From(
        "",
        "customers c LEFT JOIN customers b ON b.boss = c.id",
        &["c", "b"],
    ),
    From(
        "",
        "customers c LEFT JOIN sales s ON s.customer = c.id LEFT JOIN customers b ON b.boss IS s.amount AND b.id < 5",
        &["c", "s", "b"],
    ),
    From("", "notes n JOIN tags t USING (sale)", &["n", "t"]),
    From("", "tags t JOIN sales s ON s.id = t.sale", &["t", "s"]),
    From(
        "",
        "customers c CROSS JOIN sales s ON s.customer = c.id",
        &["c", "s"],
    ),
    From(
        "",
        "regions r JOIN customers c ON c.name = r.name",
        &["r", "c"],
    ),
    From(
        "",
        "regions r JOIN sales s ON s.amount BETWEEN r.id AND r.id + 1",
        &["r", "s"],
    ),
    From(
        "",
        "customers c JOIN sales s ON s.extra = c.code",
        &["c", "s"],
    ),
];
pub const DERIVED: &[From] = &[
    From("", "paid p", &["p"]),
    From(
        "",
        "paid p JOIN customers c ON c.id = p.customer",
        &["p", "c"],
    ),
    From(
        "",
        "customers c LEFT JOIN paid p ON p.customer = c.id",
        &["c", "p"],
    ),
    From(
        "",
        "customers c JOIN totals o ON o.customer = c.id",
        &["c", "o"],
    ),
    From(
        "",
        "customers c LEFT JOIN totals o ON o.customer = c.id",
        &["c", "o"],
    ),
    From(
        "WITH o AS (SELECT customer, group_concat(id) AS sales, sum(price) AS amount FROM sales GROUP BY 1) ",
        "customers c LEFT JOIN o ON o.customer = c.id",
        &["c", "o"],
    ),
    From("", "points u", &["u"]),
    From("", "points u JOIN sales s ON s.id = u.sale", &["u", "s"]),
    From(
        "WITH big AS (SELECT * FROM sales WHERE amount > 2) ",
        "big s",
        &["s"],
    ),
    From(
        "WITH vips AS (SELECT * FROM customers WHERE vip) ",
        "sales s LEFT JOIN vips c ON c.id = s.customer",
        &["s", "c"],
    ),
    From(
        "",
        "(SELECT sales.*, name FROM sales LEFT JOIN customers ON customers.id = customer) s",
        &["s"],
    ),
];

pub fn columns_of(alias: &str) -> &'static [&'static str] {
    match alias {
        "s" => &[
            "s.id",
            "s.customer",
            "s.customer",
            "s.amount",
            "s.amount",
            "s.price",
            "s.status",
            "s.status",
            "s.extra",
            "s.doubled",
            "s.amount % 3",
            "s.amount * s.price",
            "date(s.day)",
            "s.status COLLATE NOCASE",
            "s.doc ->> 'k'",
        ],
        "c" => &[
            "c.id",
            "c.id",
            "c.region",
            "c.name",
            "c.email",
            "c.vip",
            "c.code",
            "lower(c.name)",
            "c.name COLLATE BINARY",
        ],
        "b" => &["b.id", "b.name", "b.vip"],
        "r" => &["r.id", "r.name"],
        "n" => &["n.sale", "n.body", "n.stars", "n.rowid"],
        "t" => &["t.sale", "t.tag", "t.weight"],
        "p" => &["p.id", "p.customer", "p.amount", "p.worth"],
        "o" => &["o.customer", "o.sales", "o.amount"],
        _ => &["u.sale", "u.points", "u.source"],
    }
}

/// Conditions that one of the indexes can serve.
pub fn searches_of(alias: &str) -> &'static [&'static str] {
    match alias {
        "s" => &[
            "s.id IN (70, 3, 41)",
            "s.id BETWEEN 20 AND 35",
            "s.customer = ?1",
            "s.customer IN (9, 2, 17)",
            "s.customer = 5 AND s.amount > 2",
            "s.customer IS NULL",
            "s.amount = 2",
            "s.amount BETWEEN 6 AND 7",
            "s.status = 'paid'",
            "s.status = 'open' AND s.amount < 4",
            "s.extra = 1",
        ],
        "c" => &[
            "c.id = ?1",
            "c.region = 2",
            "c.name = 'a'",
            "c.vip = 1",
            "c.boss IN (4, 1, 20)",
        ],
        "n" => &["n.sale BETWEEN 10 AND 40", "n.stars = 2", "n.rowid = 7"],
        _ => &["t.sale IN (50, 8, 9)", "t.tag = 'a'", "t.weight = 1"],
    }
}

pub fn subqueries_of(alias: &str) -> &'static [&'static str] {
    match alias {
        "s" => &[
            "EXISTS (SELECT 1 FROM notes WHERE sale = s.id AND stars > 1)",
            "NOT EXISTS (SELECT 1 FROM notes WHERE sale = s.id)",
            "NOT EXISTS (SELECT 1 FROM sales later WHERE later.customer = s.customer AND later.id > s.id)",
            "(SELECT count(*) FROM tags WHERE tags.sale = s.id)",
            "(SELECT group_concat(body) FROM notes WHERE sale = s.id)",
            "(SELECT name FROM customers WHERE id = customer)",
            "(SELECT count(*) FROM sales x WHERE x.amount > s.amount + 5)",
            "s.customer IN (SELECT id FROM customers WHERE vip)",
            "s.customer NOT IN (SELECT id FROM customers WHERE vip)",
            "s.customer NOT IN (SELECT boss FROM customers WHERE region = 1 AND vip)",
            "s.id NOT IN (SELECT sale FROM notes)",
            "s.id IN (SELECT sale FROM notes GROUP BY sale HAVING count(*) > 1)",
            "s.customer IN (SELECT k.id FROM customers k JOIN regions g ON g.id = k.region WHERE g.name < 'b')",
            "s.amount > (SELECT avg(id) FROM regions)",
            "EXISTS (SELECT 1 FROM json_each(s.doc) WHERE value > 1)",
        ],
        "c" => &[
            "EXISTS (SELECT 1 FROM sales WHERE customer = c.id AND status = 'paid')",
            "EXISTS (SELECT 1 FROM paid WHERE paid.customer = c.id)",
            "EXISTS (SELECT 1 FROM sales x WHERE x.customer = c.id AND NOT EXISTS (SELECT 1 FROM notes WHERE sale = x.id))",
            "(SELECT sum(price) FROM sales WHERE customer = c.id)",
            "(SELECT amount FROM sales WHERE customer = c.id ORDER BY day DESC LIMIT 1)",
            "(SELECT json_group_array(amount) FROM (SELECT amount FROM sales WHERE customer = c.id ORDER BY price LIMIT 2))",
            "(SELECT count(*) FROM sales x LEFT JOIN notes y ON y.sale = x.id WHERE x.customer = c.id AND y.sale IS NULL)",
            "c.id IN (SELECT customer FROM sales WHERE amount > 6)",
            "c.boss NOT IN (SELECT customer FROM sales WHERE amount > 7)",
            "c.name IN (SELECT name FROM regions)",
        ],
        _ => &["1"],
    }
}
