import { followTasks } from "/feed.js";

const lanes = ["todo", "doing", "done"];
const cards = new Map();
const byId = (id) => document.getElementById(id);

/** The response, or `null` after the reason has been shown. That stays until it is dismissed. */
async function send(method, url, body) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => null);
  if (response?.ok) return response;
  byId("reason").textContent = await response?.text() ?? "The server does not answer.";
  byId("failure").hidden = false;
  return null;
}

/** Sends a form once, however often it is submitted meanwhile. */
function onSubmit(form, save) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    await save();
    form.ariaBusy = null;
  };
}

function newCard(id) {
  const card = byId("card").content.firstElementChild.cloneNode(true);
  const [title, editor, back, forward, remove] = card.children;
  const input = editor.firstElementChild;
  const url = `/tasks/${id}`;
  card.dataset.id = id;

  const setEditing = (isEditing) => {
    [title.hidden, editor.hidden] = [isEditing, !isEditing];
    (isEditing ? input : title).focus();
  };
  title.onclick = () => {
    input.value = title.textContent;
    setEditing(true);
    input.select();
  };
  input.onkeydown = ({ key }) => { if (key === "Escape") setEditing(false); };
  // Each edit sends only its own field, so it cannot undo another tab's.
  onSubmit(editor, async () => await send("PATCH", url, { title: input.value }) && setEditing(false));

  // The second click of a double click lands on the card that has taken this one's place.
  const onClick = (button, act) => { button.onclick = ({ detail }) => detail < 2 && act(); };
  const move = (step) => send("PATCH", url, { lane: lanes[lanes.indexOf(card.parentElement.id) + step] });
  onClick(back, () => move(-1));
  onClick(forward, () => move(1));
  onClick(remove, () => send("DELETE", url));
  return card;
}

/** Cards are changed in place, so that the focus and a title that is being typed survive. */
function show({ tasks, problem }) {
  const focused = document.activeElement;
  const focusedCard = focused.closest("li");
  const neighbour = focusedCard?.nextElementSibling ?? focusedCard?.previousElementSibling;

  const isReadable = (task) => task.title !== null && task.lane !== null;
  const readable = new Map(tasks.filter(isReadable).map((task) => [task.id, task]));
  for (const [id, card] of cards) {
    if (!readable.has(id)) {
      card.remove();
      cards.delete(id);
    }
  }
  for (const { id, title, lane } of readable.values()) {
    if (!cards.has(id)) cards.set(id, newCard(id));
    const [card, list] = [cards.get(id), byId(lane)];
    card.firstElementChild.textContent = title; // Never innerHTML: a title is text.
    if (card.parentElement !== list) {
      list.insertBefore(card, [...list.children].find((other) => other.dataset.id > id) ?? null);
    }
  }
  if (focusedCard) {
    const choices = [focused, focusedCard.firstElementChild, neighbour?.firstElementChild, byId("new")];
    choices.find((element) => element?.checkVisibility())?.focus();
  }

  const unreadable = tasks.filter((task) => !isReadable(task)).map((task) => task.id);
  const notice = `Not shown, since the file holds a value that the board cannot read: task ${unreadable.join(", ")}.`;
  byId("notice").textContent = problem || (unreadable.length ? notice : "");
  filter();
}

let latestSearch = 0;
async function filter() {
  const search = ++latestSearch;
  const q = byId("search").value.trim();
  const response = q && await send("GET", `/search?${new URLSearchParams({ q })}`);
  const found = response && new Set((await response.json()).map((task) => task.id));
  if (search !== latestSearch) return;
  for (const [id, card] of cards) card.hidden = Boolean(found) && !found.has(id);
}

byId("search").oninput = filter;
byId("dismiss").onclick = () => { byId("failure").hidden = true; };
onSubmit(byId("add"), async () => {
  const title = byId("new").value;
  // What has been typed since is the next task.
  if (await send("POST", "/tasks", { title }) && byId("new").value === title) byId("add").reset();
});
followTasks(show);
