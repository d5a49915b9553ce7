// Keeps the list of requests fresh. Every page works without this file.
"use strict";

const EVERY_MS = 4000;
const queue = document.getElementById("queue");
const statusLine = document.getElementById("refresh-status");
const usualStatus = statusLine?.textContent;

// The second click of a double click would land on the next request's button.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
});

// A reload should not repeat the notice of what was just done.
const address = new URL(location.href);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}

const cardsOf = (list) => [...list.querySelectorAll(":scope > article")];
const holdsText = (part) =>
  [...part.querySelectorAll("input[name=reason]")].some((field) => field.value);

// Nothing may move under the pointer: a request that is gone keeps its place, and a
// new one goes to the end.
function merge(fresh) {
  const open = new Set(cardsOf(fresh).map((card) => card.id));
  for (const card of cardsOf(queue)) {
    if (open.has(card.id) || fresh.hasAttribute("data-incomplete")) continue;
    card.classList.add("gone");
    for (const button of card.querySelectorAll("button")) button.disabled = true;
    if (document.hidden && !holdsText(card)) card.remove();
  }
  if (!open.size && !holdsText(queue)) {
    if (!queue.querySelector(".empty")) queue.replaceChildren(...fresh.children);
    return;
  }
  for (const card of cardsOf(fresh)) {
    const shown = document.getElementById(card.id);
    if (shown) {
      const times = card.querySelectorAll("time");
      shown.querySelectorAll("time").forEach((time, n) => time.replaceWith(times[n]));
      continue;
    }
    queue.querySelector(".empty")?.remove();
    queue.append(card);
    const buttons = card.querySelectorAll("button");
    for (const button of buttons) button.disabled = true;
    setTimeout(() => buttons.forEach((button) => (button.disabled = false)), 800);
  }
}

async function refresh() {
  let trouble = "";
  try {
    const reply = await fetch(address, { signal: AbortSignal.timeout(30000) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const fresh = page.getElementById("queue");
    if (fresh) {
      if (fresh.hasAttribute("data-incomplete")) trouble = "a ledger is unavailable";
      document.title = page.title;
      for (const part of document.querySelectorAll("[data-live]")) {
        const newer = page.getElementById(part.id);
        if (!part.isEqualNode(newer)) part.replaceWith(newer);
      }
      merge(fresh);
    } else {
      trouble = reply.status === 503 ? "the ledger is unavailable" : "sign in again";
    }
  } catch {
    trouble = "the console does not answer";
  }
  const status = trouble ? `Out of date: ${trouble}.` : usualStatus;
  if (statusLine.textContent !== status) {
    statusLine.style.minHeight = `${statusLine.offsetHeight}px`;
    statusLine.textContent = status;
    statusLine.classList.toggle("warning", Boolean(trouble));
  }
  setTimeout(refresh, EVERY_MS);
}

if (queue) setTimeout(refresh, EVERY_MS);
