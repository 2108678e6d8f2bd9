//! A query of each shape that is maintained. Each result changes when the probe's amount rises.

use resq::{LiveQuery, Value};

pub type Pair = (Value, Value);

#[derive(Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    pub has_join: bool,
    /// Whether it holds a group for each customer, of which a larger table has more.
    pub has_growing_groups: bool,
    pub live: fn() -> LiveQuery<Pair>,
}

macro_rules! sales {
    ($($input:tt)+) => { resq::stream!(schema = "sales", Pair, $($input)+) };
}

const fn table(name: &'static str, live: fn() -> LiveQuery<Pair>) -> Shape {
    Shape {
        name,
        has_join: false,
        has_growing_groups: false,
        live,
    }
}

const fn joined(name: &'static str, live: fn() -> LiveQuery<Pair>) -> Shape {
    Shape {
        has_join: true,
        ..table(name, live)
    }
}

pub const POINT: Shape = table("keyed point", || {
    sales!("SELECT id, amount FROM sales WHERE id = ?", super::PROBE)
});
pub const TOP: Shape = table("top 50", || {
    sales!("SELECT id, amount FROM sales ORDER BY amount DESC LIMIT 50")
});
pub const COUNT: Shape = table("count", || {
    sales!("SELECT count(*), 0 FROM sales WHERE amount % 2 = 0")
});
pub const JOINED_GROUPS: Shape = joined("joined groups", || {
    sales!(
        "SELECT r.name, sum(s.amount) FROM sales s JOIN customers c ON c.id = s.customer
         JOIN regions r ON r.id = c.region GROUP BY r.id"
    )
});
pub const EXTREMES: Shape = Shape {
    has_growing_groups: true,
    ..table("groups under a limit", || {
        sales!("SELECT customer, max(amount) FROM sales GROUP BY customer ORDER BY 2 DESC LIMIT 10")
    })
};

pub const ALL: [Shape; 14] = [
    table("search", || {
        sales!("SELECT id, amount FROM sales WHERE amount >= 1000 OR title LIKE '%needle%'")
    }),
    TOP,
    COUNT,
    table("sum of reals", || {
        sales!("SELECT sum(price), avg(price) FROM sales")
    }),
    table("groups", || {
        sales!("SELECT status, sum(amount) FROM sales GROUP BY status")
    }),
    EXTREMES,
    table("distinct", || {
        sales!(
            "SELECT DISTINCT status, amount / 100 + amount % 2 * 1000 AS size FROM sales WHERE amount > 900 ORDER BY 2, 1"
        )
    }),
    table("other aggregates", || {
        sales!(
            "SELECT customer, sum(DISTINCT amount) FROM sales GROUP BY customer ORDER BY 2 DESC LIMIT 10"
        )
    }),
    table("view of UNION ALL", || {
        sales!("SELECT id, amount FROM points ORDER BY amount DESC LIMIT 50")
    }),
    JOINED_GROUPS,
    joined("anti-join", || {
        sales!(
            "SELECT s.id, s.amount FROM sales s LEFT JOIN notes n ON n.sale = s.id WHERE n.id IS NULL
             ORDER BY s.amount DESC LIMIT 50"
        )
    }),
    joined("IN (SELECT …)", || {
        sales!(
            "SELECT count(*), sum(amount) FROM sales WHERE customer IN (SELECT id FROM customers WHERE vip)"
        )
    }),
    joined("sorted by a subquery", || {
        sales!(
            "SELECT name, (SELECT sum(amount) FROM sales WHERE customer = c.id) AS n FROM customers c ORDER BY n DESC LIMIT 50"
        )
    }),
    joined("parents with children", || {
        sales!(
            "SELECT c.name, sum(s.amount) FROM customers c LEFT JOIN sales s ON s.customer = c.id
             GROUP BY c.id ORDER BY 2 DESC LIMIT 50"
        )
    }),
];

/// Twenty streams that an update of any sale's amount can affect.
pub fn twenty() -> Vec<LiveQuery<Pair>> {
    let four = |least: i64| {
        [
            sales!("SELECT count(*), sum(amount) FROM sales WHERE amount >= :least"),
            sales!("SELECT status, avg(amount) FROM sales WHERE amount >= :least GROUP BY status"),
            sales!(
                "SELECT id, amount FROM sales WHERE amount >= :least ORDER BY amount DESC LIMIT 10"
            ),
            sales!("SELECT id, amount FROM sales WHERE amount >= :least AND title LIKE '%needle%'"),
        ]
    };
    (0..5).flat_map(|step| four(step * 100)).collect()
}
