//! Puts together the statements of the two ways to patch a part: reading rows again, and folding.

use resq_base::patch::{self as plan, Columns, KEY_LIST, Slot, SortOrder, position_in};

use super::explain::Explained;
use super::link::{Linker, Planned};
use super::program::{Feeds, Fold, GroupRow, Method, Reread, Whole};
use super::{Attempt, refuse, ties};

/// A method, the columns of the rows that it gives, and those of them that break ties.
type Linked = (Method, Columns, Vec<(usize, SortOrder)>);

impl Linker<'_> {
    pub(super) fn reread(
        &mut self,
        planned @ Planned { part, block, loops }: &Planned<'_>,
        select: &plan::Select,
    ) -> Attempt<Linked> {
        let (input, mut columns) = (&part.inputs[0], select.columns.clone());
        let is_grouped = !part.keys.is_empty();
        let is_one_group = !is_grouped && !select.is_by_root;
        let ties = match block {
            _ if is_one_group => Vec::new(),
            Some(block) if is_grouped => (ties::of_groups(part, block, loops).keys.into_iter())
                .map(|(key, order)| (columns.keys[key], order))
                .collect(),
            _ => (ties::of_rows(input, loops).into_iter())
                .map(|(sql, order)| (columns.position(sql), order))
                .collect(),
        };
        let ties = ties::without_repeats(ties, &columns, &self.plan.order);
        let owner = if select.is_by_root {
            (input.root_key.iter())
                .map(|(sql, collation)| (columns.position(sql.clone()), *collation))
                .collect()
        } else {
            let collations = part.keys.iter().map(|key| key.order.collation);
            columns.keys.iter().copied().zip(collations).collect()
        };

        // A group of which `doubt` is true is given with that as a last column, whatever HAVING says.
        let over = |from: &str, doubt: Option<&String>| {
            let shown = Vec::from_iter(columns.sql.iter().chain(doubt).map(String::as_str));
            let mut sql = format!("SELECT {} {from}", shown.join(", "));
            if is_grouped {
                let positions = columns.keys.iter().map(|key| (key + 1).to_string());
                sql += &format!(" GROUP BY {}", Vec::from_iter(positions).join(", "));
            }
            if let Some(having) = &columns.having {
                sql += &format!(" HAVING {having}");
                sql.extend(doubt.map(|doubt| format!(" OR {doubt}")));
            }
            sql
        };
        let terms = (columns.sort.iter().zip(&self.plan.order))
            .map(|(position, order)| order_term(&(position + 1).to_string(), *order));
        let tie_terms = ties.iter().map(|(position, order)| {
            order_term(
                &format!("{} COLLATE {}", position + 1, order.collation.name()),
                *order,
            )
        });
        let terms = Vec::from_iter(terms.chain(tie_terms));
        let seed = |linker: &Self, terms: &[String]| {
            let mut sql = over(&input.whole, None);
            if !terms.is_empty() {
                sql += &format!(" ORDER BY {}", terms.join(", "));
            }
            if linker.plan.limit.is_some() {
                sql += &format!(" LIMIT ?{}", linker.plan.arguments + 1);
            }
            linker.source(&sql)
        };
        let as_written = seed(self, &terms[..columns.sort.len()]);
        self.seeds_in_order = block.is_some()
            && self.plan.parts.len() == 1
            && !is_grouped
            && (self.explain(&as_written)?).has_loops_of(self.original, &input.tables);
        let seed = if self.seeds_in_order {
            as_written
        } else {
            seed(self, &terms)
        };

        let from = if select.is_by_root {
            &input.of_roots
        } else if is_one_group {
            let exception = "a change to a row that it aggregates reads all such rows again";
            position_in(&mut self.exceptions, exception.into());
            &input.whole
        } else {
            &input.of_group
        };
        let mut of_owners = self.source(&over(from, None));
        let explained = self.explain(&of_owners)?;
        if is_grouped
            && !select.is_by_root
            && let Some(reason) = self.missing_group_index(part, input, &explained)
        {
            return refuse(reason);
        }
        let mut has_doubt = false;
        if select.needs_row_order || select.order_matters.is_some() {
            let mut is_same = true;
            for explained in [explained, self.explain(&seed)?] {
                is_same &= self.meets_rows_alike(&explained, planned, select)?;
            }
            has_doubt = !is_same;
        }
        if has_doubt {
            let Some(doubt) = &select.order_matters else {
                return refuse(ties::OTHER_ROW_ORDER);
            };
            of_owners = self.source(&over(from, Some(doubt)));
        }
        let groups_of_roots = (!select.is_by_root).then(|| {
            let keys = columns.keys.iter().map(|key| &*columns.sql[*key]);
            let keys = Vec::from_iter(keys.chain(is_one_group.then_some("1")));
            self.source(&format!("SELECT {} {}", keys.join(", "), input.of_roots))
        });
        let reread = Reread {
            seed,
            of_owners,
            has_doubt,
            owner,
            groups_of_roots,
        };
        Ok((Method::Reread(reread), columns, ties))
    }

    /// Whether a statement is sure to meet each group's rows in the order of the user's statement.
    fn meets_rows_alike(
        &self,
        explained: &Explained,
        Planned { part, block, loops }: &Planned<'_>,
        select: &plan::Select,
    ) -> Attempt<bool> {
        let input = &part.inputs[0];
        // The loop over the bound keys stands still while one root's rows are read.
        let mut own_loops = explained.blocks().swap_remove(0).loops;
        own_loops.retain(|line| line.split(' ').nth(1) != Some(KEY_LIST));
        let tables = (&input.tables[..], input.root);
        let order = explained.loop_order(self.connection, &own_loops, tables, |t| &t.alias)?;
        let is_one_group = part.keys.is_empty() && !select.is_by_root;
        let has_same_plan =
            is_one_group && block.is_some() && explained.has_loops_of(self.original, &input.tables);
        Ok(has_same_plan || ties::is_same_row_order(loops, &order, &select.constants))
    }

    pub(super) fn fold(
        &mut self,
        Planned { part, block, loops }: &Planned<'_>,
        fold: &plan::Fold,
    ) -> Attempt<Linked> {
        let (mut columns, mut slots) = (fold.columns.clone(), fold.slots.clone());
        let group_ties = block.map_or_else(Default::default, |block| {
            ties::of_groups(part, block, loops)
        });
        let keys = group_ties.keys.into_iter();
        let mut ties = Vec::from_iter(keys.map(|(key, order)| (columns.keys[key], order)));
        let can_tie = !columns.keys.iter().all(|key| columns.sort.contains(key));
        let first_seen = group_ties.first_seen.filter(|_| can_tie);
        if let Some((_, order)) = first_seen {
            slots.push(Slot::First(part.inputs[0].fed.len(), order));
            let number = self.plan.arguments + part.keys.len() + slots.len();
            ties.push((columns.position(format!("?{number}")), order));
        }
        let can_lose = slots.iter().any(|slot| matches!(slot, Slot::First(..)));

        let mut feeds = Vec::new();
        for input in &part.inputs {
            let fed = input
                .fed
                .iter()
                .chain(first_seen.iter().map(|(sql, _)| sql));
            let call = format!(
                "SELECT resq_feed({})",
                Vec::from_iter(fed.cloned()).join(", ")
            );
            let feed = |from: &str| self.source(&format!("{call} {from}"));
            let whole = match (&part.keys[..], &slots[..]) {
                ([], [Slot::Rows]) => {
                    Whole::Counted(self.source(&format!("SELECT count(*) {}", input.whole)))
                }
                _ => Whole::Fed(feed(&input.whole)),
            };
            let (of_roots, of_group) = (feed(&input.of_roots), feed(&input.of_group));
            let mut of_group = Ok(of_group);
            if let (true, Ok(source)) = (can_lose, &of_group) {
                let explained = self.explain(source)?;
                if let Some(reason) = self.missing_group_index(part, input, &explained) {
                    let lost = if fold.is_distinct {
                        "first row"
                    } else {
                        "`min` or `max`"
                    };
                    let exception = format!("the loss of a group's {lost} runs it again: {reason}");
                    position_in(&mut self.exceptions, exception.clone());
                    of_group = Err(exception);
                }
            }
            feeds.push(Feeds {
                whole,
                of_roots,
                of_group,
            });
        }
        let fold = Fold {
            collations: part.keys.iter().map(|key| key.order.collation).collect(),
            slots,
            feeds,
            row: self.group_row(&columns),
        };
        Ok((Method::Fold(fold), columns, ties))
    }

    fn group_row(&self, columns: &Columns) -> GroupRow {
        let pick = |sql: &String| {
            let number = sql.trim_matches(['(', ')']).strip_prefix('?')?;
            (number.parse::<usize>().ok()?).checked_sub(self.plan.arguments + 1)
        };
        let row = format!("SELECT {}", columns.sql.join(", "));
        match (columns.sql.iter().map(pick).collect(), &columns.having) {
            (Some(picks), None) => GroupRow::Picked(picks),
            (None, None) => GroupRow::Evaluated(self.source(&row)),
            (_, Some(having)) => GroupRow::Evaluated(self.source(&format!("{row} WHERE {having}"))),
        }
    }

    /// Why reading one group would take the whole table, if it would.
    fn missing_group_index(
        &self,
        part: &plan::Part,
        input: &plan::Input,
        of_group: &Explained,
    ) -> Option<String> {
        let root = input.tables.get(input.root);
        if self.may_scan || root.is_some_and(|root| !of_group.scans(&root.alias)) {
            return None;
        }
        let name = |key: &plan::GroupKey| {
            let (table, column) = key.column.as_ref()?;
            Some(format!("`{}.{column}`", input.tables[*table].table))
        };
        Some(
            match part.keys.iter().map(name).collect::<Option<Vec<_>>>() {
                Some(names) if names.is_empty() => "its one group is the whole table".into(),
                Some(names) => format!("no index finds a group's rows by {}", names.join(", ")),
                None => "no index finds a group's rows by the GROUP BY expressions".into(),
            },
        )
    }
}

fn order_term(key: &str, order: SortOrder) -> String {
    let direction = if order.descending { " DESC" } else { "" };
    let nulls = match (order.descending, order.nulls_first) {
        (true, true) => " NULLS FIRST",
        (false, false) => " NULLS LAST",
        _ => "",
    };
    format!("{key}{direction}{nulls}")
}
