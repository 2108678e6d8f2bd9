//! Queries with their right types. Both sets are model-labelled and checked by running them.

use rusqlite::types::Value;
use serde_json::Value as Json;

use crate::shop::{Database, contradiction, spell};

fn rust_name(ty: &resq_analysis::Type) -> String {
    let name = spell(ty);
    (name.strip_suffix('?')).map_or(name.clone(), |inner| format!("Option<{inner}>"))
}

fn argument(json: &Json) -> Value {
    match json {
        Json::Bool(value) => Value::from(*value),
        Json::Number(number) => number.as_i64().map_or(number.as_f64().into(), Value::from),
        Json::String(text) => Value::from(text.clone()),
        Json::Array(_) => Value::Blob(serde_json::from_value(json.clone()).unwrap()),
        _ => Value::Null,
    }
}

#[test]
fn the_sample_cases_get_their_labelled_types() {
    let shop = Database::shop();
    let mut misses = Vec::new();
    let cases: Vec<_> = include_str!("cases.jsonl").lines().collect();
    for line in &cases {
        let case: Json = serde_json::from_str(line).unwrap();
        let sql = case["sql"].as_str().unwrap();
        let types = shop.infer(sql);
        let columns = types
            .columns
            .iter()
            .map(|c| vec![c.name.clone(), rust_name(&c.ty)]);
        let columns = Json::from_iter(columns);
        let parameters = Json::from_iter(types.parameters.iter().map(rust_name));
        if columns != case["columns"] || parameters != case["params"] {
            misses.push(format!("{sql}\n  got {columns} <- {parameters}"));
        }
        let arguments: Vec<_> = case["args"]
            .as_array()
            .unwrap()
            .iter()
            .map(argument)
            .collect();
        misses.extend(contradiction(&types, &shop.run(sql, &arguments).unwrap()));
    }
    assert_eq!(cases.len(), 132);
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}
