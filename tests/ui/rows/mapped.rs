use resq::query;

mod mapped {
    #[derive(resq::Value)]
    pub struct CustomerId(pub i64);

    #[derive(resq::Value)]
    pub struct OrderId(pub i64);
}

fn main() {
    let order = mapped::OrderId(1);
    let _argument = query!(schema = "rows_mapped", "DELETE FROM orders WHERE customer = :order");
}

struct Id<T>(std::marker::PhantomData<T>);

impl<T> resq::SqlType for Id<T> {
    type Stored = i64;
}

impl<T> resq::Decode for Id<T> {
    fn decode(_: resq::ValueRef<'_>) -> Result<Self, resq::BoxError> {
        Ok(Self(std::marker::PhantomData))
    }
}

#[derive(resq::Row)]
struct Keyed<T> {
    id: T,
}

fn columns() {
    let _column = query!(schema = "rows_mapped", mapped::OrderId, "SELECT buyer FROM buyers");
    let _plain = query!(schema = "rows_mapped", Keyed<i64>, "SELECT id FROM orders");
    let _swapped = query!(
        schema = "rows_mapped",
        (Keyed<mapped::OrderId>, Keyed<mapped::CustomerId>),
        "SELECT c.id, o.id FROM customers c JOIN orders o ON o.customer = c.id"
    );
    let _other_parameter = query!((Id<u8>, Id<char>), r#"SELECT 1 AS "a: Id<char>", 2 AS "b: Id<u8>""#);
}
