// Completes /name in the composer with the session's skills.

const SHOWN = 8;
const list = document.getElementById("skill-completion");
const box = list.closest("form").querySelector("textarea");
let skills;
let offered = [];
let current = 0;

function typed() {
  return /(?:^|\s)\/([^\s/]*)$/.exec(box.value.slice(0, box.selectionStart))?.[1];
}

async function suggest() {
  if (typed() === undefined) return show([]);
  skills ??= fetch(list.dataset.url)
    .then((reply) => reply.json())
    .then((body) => body.skills);
  const known = await skills.catch(() => void (skills = undefined));
  const word = typed()?.toLowerCase();
  const matching = word === undefined ? [] : (known ?? []).filter((skill) => skill.name.includes(word));
  show(matching.sort((a, b) => b.name.startsWith(word) - a.name.startsWith(word)).slice(0, SHOWN));
}

function show(matching, selected = 0) {
  offered = matching;
  current = selected;
  list.replaceChildren(...offered.map(option));
  list.hidden = !offered.length;
  list.classList.toggle("below", box.form.getBoundingClientRect().top < list.offsetHeight + 8);
  if (offered.length) {
    box.setAttribute("aria-controls", list.id);
    box.setAttribute("aria-activedescendant", list.children[current].id);
  } else {
    box.removeAttribute("aria-controls");
    box.removeAttribute("aria-activedescendant");
  }
}

function option(skill, number) {
  const row = Object.assign(document.createElement("div"), { id: `${list.id}-${number}`, role: "option" });
  row.setAttribute("aria-selected", number === current);
  row.append(
    Object.assign(document.createElement("strong"), { textContent: `/${skill.name}` }),
    Object.assign(document.createElement("span"), { textContent: skill.description, className: "muted truncate" }),
  );
  row.addEventListener("mousedown", (event) => {
    event.preventDefault(); // the composer keeps the focus
    accept(skill);
  });
  return row;
}

function accept(skill) {
  const word = typed();
  if (word !== undefined) box.setRangeText(`${skill.name} `, box.selectionStart - word.length, box.selectionStart, "end");
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

box.addEventListener("input", suggest);
box.addEventListener("click", suggest);
box.addEventListener("blur", () => show([]));
// Captured, so that Enter completes the name before the composer can take it for "send".
document.addEventListener(
  "keydown",
  (event) => {
    if (event.target !== box || !offered.length || event.isComposing) return;
    if (event.shiftKey || event.ctrlKey || event.metaKey) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) show(offered, (current + step + offered.length) % offered.length);
    else if (event.key === "Enter" || event.key === "Tab") accept(offered[current]);
    else if (event.key === "Escape") show([]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
