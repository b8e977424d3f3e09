// Behaviour shared by every page. Listeners sit on the document, so they also serve HTML that arrives later.

export function on(type, selector, handle, options) {
  document.addEventListener(
    type,
    (event) => {
      const element = event.target.closest?.(selector);
      if (element) handle(element, event);
    },
    options,
  );
}

let toastTimer;
export function toast(text) {
  const box = document.getElementById("toast");
  box.textContent = text;
  box.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (box.hidden = true), 6000);
}

// The server reads the cookie, so a page never flashes in the other theme.
on("click", "[data-theme-toggle]", () => {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next;
  document.cookie = `theme=${next}; path=/; samesite=lax; max-age=${next === system ? 0 : 31536000}`;
});

// On a phone, a strip of links is wider than the screen.
for (const link of document.querySelectorAll(":is(.tabs, .sidebar > nav) > [aria-current]")) {
  const { left, right } = link.getBoundingClientRect();
  if (right > innerWidth - 16) link.parentElement.scrollLeft += (left + right - innerWidth) / 2;
}

// A refused form opens at its first fault, which may be far down the page.
document.querySelector(":is(input, select, textarea)[aria-invalid=true]")?.focus();

let confirmed = null;
on(
  "submit",
  "form",
  (form, event) => {
    const asking = event.submitter?.dataset.confirm ? event.submitter : form;
    if (!asking.dataset.confirm || confirmed === form) return;
    event.preventDefault();
    event.stopPropagation(); // htmx must not send it either
    const dialog = document.getElementById("confirm");
    dialog.querySelector("p").textContent = asking.dataset.confirm;
    dialog.querySelector("[value=yes]").textContent =
      asking.dataset.confirmLabel || event.submitter?.textContent.trim() || "Confirm";
    dialog.returnValue = "";
    dialog.onclose = () => {
      if (dialog.returnValue !== "yes") return;
      confirmed = form;
      form.requestSubmit(event.submitter);
      confirmed = null;
    };
    dialog.showModal();
  },
  { capture: true },
);

// A form on its way shows a spinner and cannot be sent twice.
on("submit", "form[method=post]", (form, event) => {
  if (event.defaultPrevented) return;
  if (form.querySelector("[aria-busy=true]")) event.preventDefault();
  else event.submitter?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll("button[aria-busy]")) button.removeAttribute("aria-busy");
});

// Otherwise a reload would send the form again, and make a second key or void the link that was just copied.
if (document.querySelector("[data-secret]")) {
  history.replaceState(null, "", document.querySelector(".page [aria-current]")?.href);
}

// On a touch keyboard there is no Shift to hold, so Enter stays a new line.
on("keydown", "[data-enter-submits]", (box, event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  box.form.requestSubmit(box.form.querySelector(".primary"));
});

on("click", "[data-fill]", (button) => {
  const box = document.querySelector(button.dataset.fill);
  box.value = button.textContent;
  box.focus();
});

on("htmx:beforeRequest", "[data-poll]", (_, event) => document.hidden && event.preventDefault());

on("click", "[data-copy]", async (button) => {
  const source = button.dataset.copy ? document.querySelector(button.dataset.copy) : button.previousElementSibling;
  const label = button.querySelector("span") ?? button;
  try {
    await navigator.clipboard.writeText(source.textContent);
    label.textContent = "Copied";
    setTimeout(() => (label.textContent = "Copy"), 1500);
  } catch {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    getSelection().selectAllChildren(source);
    label.textContent = "Selected";
  }
});

on("input", "[data-filter]", (input) => {
  const list = document.querySelector(input.dataset.filter);
  const words = input.value.toLowerCase().split(/\s+/);
  const items = [...list.querySelectorAll("[data-filter-item]")];
  for (const item of items) {
    const text = (item.dataset.filterItem || item.textContent).toLowerCase();
    item.hidden = !words.every((word) => text.includes(word));
  }
  const none = list.querySelector("[data-filter-empty]");
  if (none) none.hidden = items.some((item) => !item.hidden);
});

document.addEventListener("click", (event) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(event.target);
});
on("keydown", ".menu[open]", (menu, event) => {
  if (event.key !== "Escape") return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

const UNITS = [["y", 31536000], ["mo", 2592000], ["d", 86400], ["h", 3600], ["m", 60]];
export function refreshTimes() {
  for (const time of document.querySelectorAll("time[data-relative]")) {
    const moment = new Date(time.dateTime);
    const seconds = (Date.now() - moment) / 1000;
    const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    // A link that was made a moment ago, for 7 days, expires "in 7d".
    const span = `${(seconds > 0 ? Math.floor : Math.round)(Math.abs(seconds) / size)}${unit}`;
    time.textContent = !unit ? "just now" : seconds > 0 ? `${span} ago` : `in ${span}`;
    time.title = moment.toLocaleString();
  }
}
refreshTimes();
setInterval(refreshTimes, 30000);
document.addEventListener("htmx:afterSwap", refreshTimes);

document.addEventListener("htmx:sendError", () => toast("The server cannot be reached. Try again in a moment."));
document.addEventListener("htmx:responseError", ({ detail }) =>
  toast(`That did not work (error ${detail.xhr.status}). Reload the page and try again.`),
);
