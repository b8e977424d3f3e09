// The list of scanned skills. It can hold thousands, so only a page of the matching rows is laid out.
import { on } from "../frontend/ui.js";

const PAGE = 100;
const form = document.getElementById("choose");
if (form) start();

function start() {
  const [all, filter, submit, count, more] = ["all", "filter", "import", "count", "more"].map((part) =>
    document.getElementById(`choose-${part}`),
  );
  const ticked = new Set(form.chosen.value.split(" "));
  const rows = [...form.querySelectorAll(".choices > li")].map((item, number) => {
    const box = item.querySelector("input");
    box.checked = !box.disabled && ticked.has(String(number));
    return { item, box, number, text: item.querySelector(".grow").textContent.toLowerCase() };
  });
  let shown = PAGE;
  let matching = [];

  // Of the rows that share a name only one can be imported: the suggested one, unless the filter hides it.
  function selectable() {
    const byName = new Map();
    for (const row of matching) {
      const name = row.item.dataset.name;
      if (name && !byName.has(name)) byName.set(name, row);
    }
    return [...byName.values()];
  }

  function update() {
    const words = filter.value.toLowerCase().split(/\s+/);
    matching = rows.filter((row) => words.every((word) => row.text.includes(word)));
    const visible = new Set(matching.slice(0, shown));
    for (const row of rows) row.item.hidden = !visible.has(row);
    more.hidden = matching.length <= shown;

    const chosen = rows.filter((row) => row.box.checked);
    const candidates = selectable();
    all.disabled = !candidates.length;
    all.checked = candidates.length > 0 && candidates.every((row) => row.box.checked);
    all.indeterminate = !all.checked && matching.some((row) => row.box.checked);
    form.chosen.value = chosen.map((row) => row.number).join(" ");
    submit.disabled = !chosen.length;
    submit.textContent = chosen.length ? `Import ${chosen.length} skill${chosen.length > 1 ? "s" : ""}` : "Import";
    const filtered = matching.length < rows.length ? ` that match, out of ${rows.length}` : "";
    count.textContent = matching.length ? `Showing ${visible.size} of ${matching.length}${filtered}` : "No skill matches.";
  }

  all.addEventListener("change", () => {
    for (const row of matching) row.box.checked = false;
    if (all.checked) for (const row of selectable()) row.box.checked = true;
  });
  form.addEventListener("change", update);
  filter.addEventListener("input", () => {
    shown = PAGE;
    update();
  });
  filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  more.addEventListener("click", () => {
    shown += PAGE;
    update();
  });
  update();
}

on("click", "[data-preview]", async (button) => {
  const open = button.parentElement.querySelector(".preview");
  button.setAttribute("aria-expanded", !open);
  if (open) return open.remove();
  const panel = Object.assign(document.createElement("div"), { className: "preview stack", tabIndex: 0 });
  panel.innerHTML = '<p class="muted"><span class="spinner"></span> Loading from GitHub</p>';
  button.after(panel);
  await htmx.ajax("GET", button.dataset.preview, { source: panel, target: panel });
});
