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
    let _column = query!(schema = "rows_mapped", mapped::OrderId, "SELECT buyer FROM buyers");
}
