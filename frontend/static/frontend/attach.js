// Picking, pasting and dropping files on a composer. They stay in its file input until the form is sent.

import { on, toast } from "./ui.js";

const chosen = new WeakMap();
const NONE = [];
export const attached = (form) => chosen.get(form) ?? NONE;

export function setAttached(form, files) {
  chosen.set(form, files);
  const transfer = new DataTransfer();
  const chips = files.map((file) => {
    transfer.items.add(file);
    const chip = form.querySelector(".attach template").content.firstElementChild.cloneNode(true);
    chip.querySelector("span").textContent = file.name;
    const remove = chip.querySelector("button");
    remove.ariaLabel = `Remove ${file.name}`;
    remove.onclick = () => {
      setAttached(form, attached(form).filter((each) => each !== file));
      form.querySelector("textarea").focus();
    };
    return chip;
  });
  form.querySelector(".attach input").files = transfer.files;
  form.querySelector(".attach .files").replaceChildren(...chips);
}

function add(form, added) {
  const { maxFiles, maxBytes } = form.querySelector(".attach").dataset;
  const files = [...attached(form), ...added];
  let problem;
  if (files.length > maxFiles) problem = `A message can have ${maxFiles} files. Put them in an archive.`;
  if (files.reduce((sum, file) => sum + file.size, 0) > maxBytes) problem = `A message’s files can total ${maxBytes >> 20} MB.`;
  if (problem) toast(`Not attached. ${problem}`);
  setAttached(form, problem ? attached(form) : files);
}

const FORM = "form:has(.attach)";
on("click", "[data-attach]", (button) => button.form.querySelector(".attach input").click());
on("change", ".attach input", (input) => add(input.form, input.files));

on("paste", FORM, (form, event) => {
  const { files, types } = event.clipboardData;
  // Office programs copy a picture of the text along with the text.
  if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
  event.preventDefault();
  add(form, files);
});

// Anywhere on the page, since a near miss would make the browser leave for the file and lose the message.
on("dragover", "html", (_, event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
on("drop", "html", (_, event) => {
  const form = document.querySelector(FORM);
  if (!form || !event.dataTransfer.files.length) return;
  event.preventDefault();
  if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    toast("Not attached. Put a folder in an archive first.");
  } else add(form, event.dataTransfer.files);
});
