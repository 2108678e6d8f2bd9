//! `x IN (SELECT max(v) … GROUP BY k)`, which picks the latest or the best row of each group.
//!
//! A changed row can alter only the value of its own group, and only the groups that hold `x` can
//! give `x`.

use super::Planned;
use super::flat::Flat;
use super::membership::{Membership, add_condition};
use super::render::is_aggregate;
use crate::bind::*;

impl Flat<'_> {
    /// The column whose `min` or `max` an uncorrelated subquery gives for each group, and the
    /// columns of the same table that it is grouped by.
    pub(super) fn extreme_of_groups(&self, query: &Query) -> Option<(ColumnRef, Vec<ColumnRef>)> {
        let is_plain = query.limit.is_none() && query.outer_references.is_empty();
        let select = query.as_select().filter(|_| is_plain)?;
        let output = &*select.outputs.first()?.expr;
        let ExprKind::Call(call) = &output.kind else {
            return None;
        };
        let value = match (&*call.name, &call.arguments[..], &call.filter) {
            ("min" | "max", [argument], None) if is_aggregate(output) => argument.column()?,
            _ => return None,
        };
        let keys = select.group_by.iter().map(Expr::column);
        let keys: Vec<_> = keys.collect::<Option<_>>()?;
        let is_fit = self.table(value.source).is_some()
            && !self.survey.outer_joined.contains(&value.source)
            && !keys.is_empty()
            && keys.iter().all(|key| key.source == value.source)
            && !self.groups_heed_row_order(select);
        is_fit.then_some((value, keys))
    }

    /// A condition for the subquery that keeps the groups which have a row with the value `probe`.
    pub(super) fn groups_holding(
        &self,
        membership: &Membership<'_>,
        probe: &str,
    ) -> Planned<String> {
        let source = membership.value.source;
        let rows = format!(
            "FROM {} WHERE {} = {probe}",
            self.table_sql(source, false),
            self.column_sql(membership.value)?
        );
        let is_one_row = self.tree.sources[source].rowid == Some(membership.value.index);
        let term = |(written, column): (&Expr, &ColumnRef)| {
            let key = self.tree.sql(written.unaliased().span);
            let found = format!("(SELECT {} {rows})", self.column_sql(*column)?);
            Ok(if is_one_row {
                format!("{key} IS {found}")
            } else if self.may_be_null(*column) {
                format!("({key} IN {found} OR {key} IS NULL)")
            } else {
                format!("{key} IN {found}")
            })
        };
        let terms = (membership
            .select
            .group_by
            .iter()
            .zip(&membership.group_keys))
        .map(term);
        Ok(terms.collect::<Planned<Vec<_>>>()?.join(" AND "))
    }

    /// The subquery, for the one group whose keys are bound.
    pub(super) fn of_bound_group(&self, membership: &Membership<'_>) -> Planned<String> {
        let keys = membership.select.group_by.iter().zip(self.arguments + 1..);
        let terms = keys
            .map(|(key, number)| format!("{} IS ?{number}", self.tree.sql(key.unaliased().span)));
        let condition = Vec::from_iter(terms).join(" AND ");
        self.subquery_sql(
            membership.subquery.span,
            membership.query,
            add_condition(self.tree, membership.select, &condition),
        )
    }
}
