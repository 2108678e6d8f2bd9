// Keeps a tab's list of tasks current.
//
// A browser opens at most six HTTP/1.1 connections to a server, and an event stream keeps one for
// good. So only the tab that holds a lock listens to the server, and it tells the others.

/** The list after a resq `Diff`. Rows that no change names fill the free places, in their order. */
function applyDiff(before, { len, changes }) {
  const after = new Array(len).fill(null);
  const named = new Set();
  for (const { from, to, row } of changes) {
    named.add(from);
    if (to !== undefined) after[to] = row ?? after[to] ?? before[from];
  }
  const unchanged = before.filter((_, from) => !named.has(from)).values();
  return after.map((row) => row ?? unchanged.next().value);
}

/** Calls `show` with `{ tasks, problem }`, now and after each change. */
export function followTasks(show) {
  const tabs = new BroadcastChannel("tasks");
  let state;
  tabs.onmessage = ({ data }) => {
    if (data !== "hello") show(data);
    else if (state) tabs.postMessage(state);
  };
  tabs.postMessage("hello");

  // The promise never settles, so the lock passes to another tab only when this one closes.
  navigator.locks.request("tasks", () => new Promise(() => {
    let tasks = [];
    const publish = (problem) => {
      state = { tasks, problem };
      tabs.postMessage(state);
      show(state);
    };
    const events = new EventSource("/events");
    // A new connection starts from an empty list.
    events.onopen = () => { tasks = []; };
    events.onerror = () => publish("The server does not answer. Trying again…");
    events.addEventListener("failure", ({ data }) => publish(data));
    events.onmessage = ({ data }) => {
      tasks = applyDiff(tasks, JSON.parse(data));
      publish("");
    };
  }));
}
