// The live transcript. The server renders everything; this puts it in place and keeps the socket open.

import { attached, setAttached } from "./attach.js";
import { on, refreshTimes } from "./ui.js";

const GONE = 4404;
// The server speaks every few seconds. After a sleep or a change of network, a dead socket may never say so.
const SILENCE_MS = 20000;
const byId = (id) => document.getElementById(id);
const scroller = byId("scroller");

// The scroller is laid out from its end, so 0 is the bottom and the browser itself stays there as text arrives.
const toLatest = () => (scroller.scrollTop = 0);
scroller.addEventListener("scroll", () => (byId("latest").hidden = scroller.scrollTop > -200));
on("click", "#latest", toLatest);

// Once the session rests, open failures below the answer must not push it out of view.
function revealAnswer() {
  const answer = document.querySelector(".turn:last-child > .answer");
  if (!answer || !byId("action").hidden) return;
  const above = scroller.getBoundingClientRect().top - answer.getBoundingClientRect().top;
  if (above > 0) answer.scrollIntoView();
}
revealAnswer();

function holdingStill(change) {
  const fromTop = scroller.scrollHeight + scroller.scrollTop;
  change();
  scroller.scrollTop = fromTop - scroller.scrollHeight;
}

// Rows that the reader opened or closed stay that way when the server sends them again.
const opened = new Map();
on("click", "#turns summary, #panels summary", (summary, event) => {
  event.preventDefault();
  const details = summary.parentElement;
  holdingStill(() => (details.open = !details.open));
  opened.set(details.id, details.open);
  if (details.open) details.parentElement.scrollIntoView({ block: "nearest" });
});

let beforeSwap;
on("htmx:beforeSwap", ".step", () => (beforeSwap = scroller.scrollHeight + scroller.scrollTop));
on("htmx:afterSwap", ".step", (step) => {
  scroller.scrollTop = beforeSwap - scroller.scrollHeight;
  if (step.contains(document.activeElement)) step.scrollIntoView({ block: "nearest" });
});

function place(html) {
  if (!html) return;
  const template = document.createElement("template");
  template.innerHTML = html;
  const focused = document.activeElement;
  for (const fragment of [...template.content.children]) {
    for (const details of fragment.querySelectorAll("details[id]")) details.open = opened.get(details.id) ?? details.open;
    // A form that is already shown may hold what someone is typing.
    for (const fresh of fragment.querySelectorAll("[data-keep]")) fresh.replaceWith(byId(fresh.id) ?? fresh);
    const old = byId(fragment.id);
    if (old) old.replaceWith(fragment);
    else byId(fragment.dataset.into)?.append(fragment);
    htmx.process(fragment);
  }
  if (document.activeElement !== focused) (focused.isConnected ? focused : byId(focused.id))?.focus({ preventScroll: true });
  refreshTimes();
}

let resume = { ...byId("session").dataset };
let failures = 0;

function connect() {
  const address = new URL(`socket/?${new URLSearchParams(resume)}`, location.href);
  address.protocol = location.protocol.replace("http", "ws");
  const socket = new WebSocket(address);
  let watchdog;
  const watch = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => socket.onclose({}), SILENCE_MS);
  };
  watch();
  socket.onopen = () => byId("draft").replaceChildren();
  socket.onmessage = ({ data }) => {
    watch();
    const message = JSON.parse(data);
    const wasAtWork = !byId("action").hidden;
    if (scroller.scrollTop > -4) {
      place(message.html);
      if (wasAtWork) revealAnswer();
    } else holdingStill(() => place(message.html));
    resume = message.resume ?? resume;
    failures = 0;
    byId("offline").hidden = true;
  };
  socket.onclose = async ({ code }) => {
    clearTimeout(watchdog);
    socket.onmessage = socket.onclose = null;
    socket.close();
    const gone = code === GONE || (failures > 0 && (await isRefused()));
    byId("gone").hidden = !gone;
    byId("offline").hidden = gone || failures === 0;
    if (!gone) setTimeout(connect, Math.min(250 * 2 ** failures++, 5000));
  };
}

// A refused socket looks just like a lost network, so the page's own address is asked.
async function isRefused() {
  const reply = await fetch(location.href, { method: "HEAD" }).catch(() => null);
  return Boolean(reply?.redirected || reply?.status === 404);
}

connect();

// The key makes sending again safe when only the reply was lost.
let attempt = {};
on(
  "submit",
  "#composer",
  async (form, event) => {
    event.preventDefault();
    const box = form.elements.text;
    const text = box.value;
    const mode = event.submitter.value;
    const files = attached(form);
    if (attempt.text !== text || attempt.mode !== mode || attempt.files !== files) {
      attempt = { text, mode, files, idempotency_key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    }
    const body = new FormData(form);
    body.set("mode", mode);
    body.set("idempotency_key", attempt.idempotency_key);
    if (files.length) event.submitter.ariaBusy = true;
    const reply = await fetch(form.action, { method: "POST", body }).catch(() => null);
    event.submitter.ariaBusy = null;
    byId("refused").textContent = await refusal(reply);
    if (reply?.status !== 204) return;
    if (box.value.startsWith(text)) box.value = box.value.slice(text.length);
    setAttached(form, attached(form).filter((file) => !files.includes(file)));
    attempt = {};
    box.focus();
    toLatest();
  },
  { capture: true },
);

async function refusal(reply) {
  if (!reply) return "Not sent: the server cannot be reached.";
  if (reply.status === 204) return "";
  if (reply.headers.get("content-type")?.startsWith("text/plain")) return reply.text();
  if (reply.status === 413) return "Not sent: the message is too large.";
  if (reply.status >= 500) return "Not sent: the server had a fault. Try again.";
  return "Not sent: you are signed out, or can no longer steer this session. Copy your message and reload the page.";
}

on("click", "#panels-toggle", (button) => (button.ariaExpanded = button.ariaExpanded !== "true"));
