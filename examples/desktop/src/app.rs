//! The window. Each frame draws the newest items of two subscriptions.

use std::thread::JoinHandle;

use eframe::egui;
use resq::{Database, Done, LiveQuery, Row, Rows, Started, Subscription, query, stream};

/// How many more rows are read when the end of the list comes into view.
const PAGE: usize = 200;
const ROW_HEIGHT: f32 = 22.0;

#[derive(Row, PartialEq)]
struct Issue {
    id: i64,
    title: String,
    is_closed: bool,
    votes: i64,
}

fn issues(search: &str, limit: usize) -> LiveQuery<Issue> {
    if search.trim().is_empty() {
        return stream!(Issue, "SELECT * FROM issues ORDER BY id LIMIT :limit");
    }
    stream!(
        Issue,
        "SELECT i.* FROM issue_search s JOIN issues i ON i.id = s.rowid
         WHERE issue_search MATCH :words ORDER BY s.rowid LIMIT :limit",
        words = resq::fts5_query(search),
    )
}

pub struct App {
    db: Database,
    list: Subscription<Rows<Issue>>,
    /// All issues, and the closed ones.
    totals: Subscription<(i64, i64)>,
    /// Stays on the screen after a switch, until the new query has answered.
    shown: Option<Rows<Issue>>,
    search: String,
    limit: usize,
    /// The title that is being typed, which is ahead of the stored one.
    draft: Option<(i64, String)>,
    saving: Vec<Started<Done>>,
    sync: Option<JoinHandle<resq::Result<()>>>,
    problem: Option<String>,
}

impl App {
    pub fn new(db: Database, window: &egui::Context, sync: JoinHandle<resq::Result<()>>) -> Self {
        let repaint = || {
            let window = window.clone();
            move || window.request_repaint()
        };
        let mut list = issues("", PAGE).subscribe(&db);
        list.on_change(repaint());
        let totals = stream!(
            (i64, i64),
            "SELECT count(*), count(*) FILTER (WHERE is_closed) FROM issues"
        );
        let mut totals = totals.one().subscribe(&db);
        totals.on_change(repaint());
        Self {
            db,
            list,
            totals,
            shown: None,
            search: String::new(),
            limit: PAGE,
            draft: None,
            saving: Vec::new(),
            sync: Some(sync),
            problem: None,
        }
    }

    /// Takes in what has happened since the last frame.
    fn catch_up(&mut self) {
        let mut failure = None;
        match self.list.latest() {
            Some(Ok(rows)) => self.shown = Some(rows),
            Some(Err(error)) => failure = Some(error),
            None => {}
        }
        self.saving.retain_mut(|save| match save.finished() {
            Some(result) => {
                failure = result.err().or(failure.take());
                false
            }
            None => true,
        });
        if let Some(Ok(Err(error))) = self
            .sync
            .take_if(|sync| sync.is_finished())
            .map(JoinHandle::join)
        {
            failure = Some(error);
        }
        if let Some(error) = failure {
            self.problem = Some(error.to_string());
        }
    }

    /// Returns whether the search has changed.
    fn header(&mut self, ui: &mut egui::Ui) -> bool {
        let search = egui::TextEdit::singleline(&mut self.search).hint_text("Search");
        let has_changed = ui.add(search).changed();
        if let Some(Ok((all, closed))) = self.totals.latest() {
            ui.label(format!("{all} issues, {closed} closed"));
            if all < crate::sync::ISSUES {
                ui.spinner();
            }
        }
        if let Some(problem) = &self.problem {
            ui.colored_label(ui.visuals().error_fg_color, problem);
            if ui.button("Dismiss").clicked() {
                self.problem = None;
            }
        }
        has_changed
    }

    fn row(&mut self, ui: &mut egui::Ui, issue: &Issue) {
        let Issue {
            id, mut is_closed, ..
        } = *issue;
        let was_toggled = ui.checkbox(&mut is_closed, format!("{id:06}")).changed();
        ui.add_sized(
            [70.0, ROW_HEIGHT],
            egui::Label::new(format!("{} votes", issue.votes)),
        );

        let draft = self.draft.take_if(|(editing, _)| *editing == id);
        let mut title = draft.map_or_else(|| issue.title.clone(), |(_, title)| title);
        let field = egui::TextEdit::singleline(&mut title).id(egui::Id::unique(("title", id)));
        let field = ui.add(field.desired_width(f32::INFINITY));
        if was_toggled || field.changed() {
            // Only what was edited is written, so the sync's changes stay.
            let save = query!(
                "UPDATE issues SET {title = :title}, {is_closed = :is_closed} WHERE id = :id",
                title = field.changed().then_some(&title),
                is_closed = was_toggled.then_some(is_closed),
            );
            self.saving.push(save.execute(&self.db).start());
        }
        if field.has_focus() {
            self.draft = Some((id, title));
        }
    }
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        self.catch_up();
        let mut scroll = egui::ScrollArea::vertical().auto_shrink(false);
        let header =
            egui::Panel::top("header").show(ui, |ui| ui.horizontal(|ui| self.header(ui)).inner);
        if header.inner {
            self.limit = PAGE;
            self.list.switch(issues(&self.search, self.limit));
            scroll = scroll.vertical_scroll_offset(0.0);
        }
        egui::CentralPanel::default().show(ui, |ui| {
            let Some(rows) = self.shown.clone() else {
                return;
            };
            scroll.show_rows(ui, ROW_HEIGHT, rows.len(), |ui, visible| {
                if rows.len() == self.limit && visible.end + PAGE / 2 > self.limit {
                    self.limit += PAGE;
                    self.list.switch(issues(&self.search, self.limit));
                }
                for issue in &rows[visible] {
                    ui.horizontal(|ui| self.row(ui, issue));
                }
            });
        });
        // A save that fails changes no stream, so nothing else would ask for the frame that shows it.
        if !self.saving.is_empty() {
            ui.ctx().request_repaint_after_secs(0.1);
        }
    }
}
