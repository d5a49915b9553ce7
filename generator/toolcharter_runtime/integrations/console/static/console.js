// Shows times in the reader's zone, keeps typed reasons, answers in place, and keeps
// the list of requests fresh. Every page works without this file.
"use strict";

const EVERY_MS = 4000;
const NO_ANSWER = "No answer came, so this may or may not have been saved. Reload the page.";
const all = (selector, part = document) => [...part.querySelectorAll(selector)];

// Times

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const inZone = (moment) => new Date(moment - new Date(moment).getTimezoneOffset() * 60000);

function timeText(exact, style) {
  const moment = Date.parse(exact);
  if (Number.isNaN(moment)) return exact;
  const [day, time] = inZone(moment).toISOString().slice(0, 19).split("T");
  const month = new Date(moment).toLocaleString("en", { month: "short" });
  if (style === "row") return `${month} ${day.slice(-2)} ${time}`;
  if (style === "minute") return `${month} ${day.slice(-2)} ${time.slice(0, 5)}`;
  if (style === "field") return `${day}T${time.slice(0, 5)}`;
  const parts = new Intl.DateTimeFormat("en", { timeZoneName: "short" }).formatToParts(moment);
  return `${day} ${time} ${parts.find((part) => part.type === "timeZoneName").value}`;
}

function showLocalTimes(page) {
  for (const label of all("[data-zone]", page)) label.textContent = zone;
  for (const time of all("time", page)) {
    time.title = timeText(time.dateTime, "full");
    if (time.dataset.style) time.textContent = timeText(time.dateTime, time.dataset.style);
  }
  for (const title of all("[data-begins]", page)) {
    const from = `From ${timeText(title.dataset.begins, "full")}`;
    title.textContent = title.textContent.replace(/.*/, from);
  }
}

showLocalTimes(document);
for (const field of all("input[type=datetime-local]")) {
  const exact = field.dataset.moment;
  if (exact) field.defaultValue = timeText(exact, "field");
  field.form.addEventListener("formdata", ({ formData }) => {
    if (!field.value) return;
    const isEdited = field.value !== field.defaultValue;
    formData.set(field.name, isEdited ? new Date(field.value).toISOString() : exact);
  });
}

// Typed reasons and the place on the page. They last as long as the tab.

const address = new URL(location.href);
const wasDone = address.searchParams.has("done");
if (wasDone) {
  // A reload should not repeat the notice of what was just done.
  for (const name of ["done", "id", "count", "tool"]) address.searchParams.delete(name);
  history.replaceState(null, "", address);
}

const keyOf = (name) => JSON.stringify([document.body.dataset.person, name]);
const reasonsIn = (part) => all("input[name=reason]", part);

function storage(method, ...values) {
  try {
    return sessionStorage[method](...values);
  } catch {
    return null; // The browser may forbid storage.
  }
}

function take(name) {
  const value = storage("getItem", keyOf(name));
  storage("removeItem", keyOf(name));
  return value;
}

function restoreReasons(part) {
  for (const field of reasonsIn(part)) field.value ||= storage("getItem", keyOf(field.id)) ?? "";
}

document.addEventListener("input", ({ target }) => {
  if (target.name === "reason") storage("setItem", keyOf(target.id), target.value);
});

const sentReason = take("sent");
if (wasDone && sentReason) take(sentReason);
restoreReasons(document);

// The sign-in page is not the person's, so their place is kept until they are back.
if (document.querySelector("[data-in-place]")) {
  const [path, id, top] = JSON.parse(take("place")) ?? [];
  const card = path === address.pathname && !wasDone && document.getElementById(id);
  if (card) scrollBy(0, card.getBoundingClientRect().top - top);
}

function keepPlace() {
  const isInView = (card) => card.getBoundingClientRect().bottom > 0;
  const card = all("article:not(.gone, .answered)").find(isInView);
  const place = card && [address.pathname, card.id, card.getBoundingClientRect().top];
  if (place) storage("setItem", keyOf("place"), JSON.stringify(place));
}

let isSignedOut = false;
addEventListener("pagehide", () => isSignedOut && keepPlace());

// Answers

async function load(url, options) {
  const reply = await fetch(url, { signal: AbortSignal.timeout(30000), ...options });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  showLocalTimes(page);
  isSignedOut = reply.status === 401;
  return { reply, page };
}

function signInLink() {
  const link = document.createElement("a");
  link.href = address.pathname + address.search;
  link.textContent = "Sign in again";
  return link;
}

function showProblem(actions, ...words) {
  const problem = Object.assign(document.createElement("p"), { role: "alert" });
  problem.className = "notice failed problem";
  problem.append(...words);
  actions.querySelector(".problem")?.remove();
  actions.append(problem);
}

// The card keeps its place and its size, so no other button comes under the pointer.
async function answerInPlace(form, button) {
  const card = form.closest("article");
  const actions = form.closest(".actions");
  const body = new URLSearchParams(new FormData(form, button));
  if (card.ariaBusy) return;
  card.ariaBusy = "true";
  try {
    const { reply, page } = await load(form.action, { method: "POST", body });
    const notice = page.getElementById("notice");
    if (isSignedOut) {
      showProblem(actions, "You are signed out, so nothing was changed. ", signInLink(), ".");
    } else if (!notice) {
      // The page that follows a saved answer can fail too, and then has no problem to name.
      showProblem(actions, page.getElementById("problem")?.textContent ?? NO_ANSWER);
    } else {
      for (const earlier of all(".notice[role=status]")) earlier.removeAttribute("role");
      for (const field of reasonsIn(form)) if (reply.ok) take(field.id);
      for (const box of all("[type=checkbox]", card)) Object.assign(box, { checked: false, disabled: true });
      Object.assign(notice, { id: "", tabIndex: -1 });
      actions.style.minHeight = `${actions.offsetHeight}px`;
      actions.replaceChildren(notice);
      notice.focus({ preventScroll: true });
      card.classList.add("answered");
      if (reply.ok) update(page);
    }
  } catch {
    showProblem(actions, NO_ANSWER);
  }
  card.ariaBusy = null;
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter: button } = event;
  if (button?.name === "tick") {
    event.preventDefault();
    const ticks = button.value === "all";
    for (const box of all("[type=checkbox]:enabled")) box.checked = ticks;
    button.value = ticks ? "none" : "all";
    button.textContent = `Tick ${button.value}`;
  } else if (form.closest("[data-in-place]")) {
    event.preventDefault();
    answerInPlace(form, button);
  } else if (form.matches(".sign-out")) {
    storage("clear");
  } else if (form.method === "post" && document.body.dataset.person) {
    storage("setItem", keyOf("sent"), reasonsIn(form)[0]?.id ?? "");
    if (button?.dataset.busy) button.textContent = button.dataset.busy;
  }
});

document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

// The list of requests

const queue = document.getElementById("queue");
const statusLine = document.getElementById("refresh-status");
const usualStatus = statusLine?.textContent;
const cardsOf = (list) => all(":scope > article", list);

function update(page) {
  document.title = page.title;
  for (const part of all("[data-live]")) {
    const newer = page.getElementById(part.id);
    if (newer && !part.isEqualNode(newer)) part.replaceWith(newer);
  }
  const fresh = page.getElementById("queue");
  if (queue && fresh) merge(fresh);
}

// Nothing may move under the pointer: a request that is gone keeps its place, and a
// new one goes to the end.
function merge(fresh) {
  const open = new Set(fresh.dataset.open.split(" "));
  for (const card of cardsOf(queue)) {
    if (card.ariaBusy || fresh.hasAttribute("data-incomplete")) continue;
    const isGone = !open.has(card.id);
    if (!card.matches(".answered")) {
      card.classList.toggle("gone", isGone);
      for (const button of all("button", card)) button.disabled = isGone;
    }
    const holdsText = reasonsIn(card).some((field) => field.value);
    if (document.hidden && card.matches(".gone") && !holdsText) card.remove();
  }
  const empty = fresh.querySelector(".empty");
  if (!empty) queue.querySelector(".empty")?.remove();
  else if (!queue.querySelector(".empty")) queue.append(empty);
  for (const card of cardsOf(fresh)) {
    const shown = document.getElementById(card.id);
    if (shown) {
      const times = all(".facts time", card);
      all(".facts time", shown).forEach((time, n) => times[n] && time.replaceWith(times[n]));
    } else {
      queue.append(card);
      restoreReasons(card);
      card.classList.add("new");
    }
  }
}

async function refresh() {
  let trouble = "";
  try {
    const { reply, page } = await load(address);
    if (reply.ok) update(page);
    if (isSignedOut) trouble = "you are signed out";
    else if (!reply.ok) trouble = reply.status === 503 ? "the ledger is unavailable" : "the console has a fault";
    else if (page.querySelector("[data-incomplete]")) trouble = "a ledger is unavailable";
  } catch {
    trouble = "the console does not answer";
  }
  const status = trouble ? `Out of date: ${trouble}. ` : usualStatus;
  if (statusLine.firstChild.textContent !== status) {
    statusLine.style.minHeight = `${statusLine.offsetHeight}px`;
    statusLine.replaceChildren(status, isSignedOut ? signInLink() : "");
    statusLine.classList.toggle("warning", Boolean(trouble));
  }
  setTimeout(refresh, EVERY_MS);
}

if (queue) setTimeout(refresh, EVERY_MS);
