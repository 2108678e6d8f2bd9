//! Queries with their right types. Both sets are model-labelled and checked by running them.

use resq_analysis::{SqlType, Type};
use rusqlite::types::Value;
use serde_json::Value as Json;

use crate::shop::{Database, contradiction, spell};

fn rust_name(ty: &Type) -> String {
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

/// NULL where it is allowed, so that it shows in the results.
fn sample_argument(ty: &Type) -> Value {
    match ty.base {
        _ if ty.nullable => Value::Null,
        SqlType::Text => Value::Text("1".to_owned()),
        SqlType::Blob => Value::Blob(Vec::new()),
        _ => Value::Integer(1),
    }
}

fn check_hard_case(shop: &Database, sql: &str, label: &str) -> Result<(), String> {
    let described = shop.describe(sql);
    if described != label.replace('~', "") {
        return Err(format!("want {label}, got {described}"));
    }
    let types = shop.infer(sql);
    let arguments: Vec<_> = types.parameters.iter().map(sample_argument).collect();
    let rows = shop
        .run(sql, &arguments)
        .map_err(|error| error.to_string())?;
    for (index, ty) in label.split(' ').take(types.columns.len()).enumerate() {
        if ty.ends_with('?') && rows.iter().all(|row| row[index] != Value::Null) {
            return Err(format!("column {index} is never NULL"));
        }
    }
    contradiction(&types, &rows).map_or(Ok(()), Err)
}

#[test]
fn the_hard_cases_get_their_labelled_types() {
    let shop = Database::shop();
    let lines = include_str!("hard_cases.txt").lines();
    let cases = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let misses = cases.filter_map(|line| {
        let (sql, label) = line.split_once(" => ").unwrap();
        let miss = check_hard_case(&shop, sql, label).err()?;
        Some(format!("{sql}\n  {miss}"))
    });
    let misses: Vec<_> = misses.collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}
