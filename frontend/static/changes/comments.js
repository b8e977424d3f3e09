// One comment form moves to whichever line is chosen. The server keeps the comments.

import { on } from "../frontend/ui.js";

const form = document.getElementById("comment-form");
const putAway = () => document.getElementById("comment-home").append(form);
let opener;

on("click", ".line > button", (button) => {
  const line = button.parentElement;
  const fields = form.elements;
  fields.path.value = line.closest("[data-path]").dataset.path;
  fields.line.value = button.value;
  fields.removed.value = line.classList.contains("removed");
  fields.quote.value = line.querySelector("pre").textContent;
  document.getElementById("comment-errors").textContent = "";
  line.after(form);
  fields.text.focus();
  opener = { file: line.closest("[data-path]"), label: button.ariaLabel };
});

const backToLine = () => opener.file.querySelector(`[aria-label="${opener.label}"]`)?.focus({ preventScroll: true });

on("reset", "#comment-form", () => {
  putAway();
  backToLine();
});
on("keydown", "#comment-form", (_, event) => event.key === "Escape" && form.reset());
on("htmx:beforeSwap", ".lines", (lines, event) => {
  if (event.target === lines && event.detail.shouldSwap && lines.contains(form)) form.reset();
});
on("htmx:afterSettle", ".lines", () => opener && document.activeElement === document.body && backToLine());

on("click", ".changed-files a", (link) => (document.querySelector(`${link.hash} > details`).open = true));
