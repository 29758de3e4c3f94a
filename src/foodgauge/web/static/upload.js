// Files and whole folders, dropped anywhere or picked.
import { $, ask, call, emit, query, refresh, toast } from "./app.js";

const PIECE = 32e6;
const AT_ONCE = 3;
const JUNK = /(^|\/)(\.|__MACOSX\/|~\$|Thumbs\.db$|desktop\.ini$)|\.overlay\.jpg$/i;
const REPLACING = "A replaced photo keeps its value. It keeps its outlines and its items' values only if it shows the same view.";
let work = Promise.resolve();
let isBusy = false;

const some = (names) => names.slice(0, 5).join(", ") + (names.length > 5 ? `, and ${names.length - 5} more` : "");
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const newTicket = () => crypto.getRandomValues(new Uint32Array(3)).join("").padEnd(8, "0");

async function send({ name, file }, place, clash) {
  const ticket = newTicket();
  for (let offset = 0; ; offset += PIECE) {
    const address = `upload?${new URLSearchParams({ name, size: file.size, ticket, offset, clash, ...place })}`;
    const answer = await call(address, file.slice(offset, offset + PIECE), "PUT");
    if (offset + PIECE >= file.size) return answer;
  }
}

async function sendAll(files, place, clash) {
  const [left, results] = [[...files], []];
  async function next() {
    for (let one; (one = left.shift()); ) {
      $("#adding span").textContent = `Adding ${results.length + 1} of ${files.length}. Keep this page open.`;
      Object.assign($("#adding progress"), { max: files.length, value: results.length });
      results.push({ one, ...(await send(one, place, clash).catch((error) => ({ outcome: "refused", error }))) });
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, next));
  return results;
}

async function add(files, to) {
  files = files.filter(({ name }) => !JUNK.test(name));
  if (!files.length) return toast("There is no file in that.", "warning");
  const place = { to, drop: newTicket() };
  const having = (outcome) => results.filter((result) => result.outcome === outcome);
  const names = (outcome) => some(having(outcome).map(({ one }) => one.name));
  $("#adding").hidden = false;
  let results = await sendAll(files, place, "ask");
  if (having("clash").length) {
    const answer = await ask(`The project has another ${names("clash")}`, REPLACING, ["Keep both", "Replace"]);
    const again = answer ? await sendAll(having("clash").map(({ one }) => one), place, answer === "Replace" ? "replace" : "both") : [];
    results = [...results, ...again];
  }
  const failed = (error) => ({ warn: error.message });
  const marks = having("marks").length ? await call(`dropped-marks?drop=${place.drop}`).catch(failed) : {};
  for (const { one } of having("recipe")) {
    const why = "It takes the place of this project's settings, scale and region.";
    if (await ask(`Load the recipe ${one.name}?`, why, ["Load it"])) results.push(...(await sendAll([one], place, "replace")));
  }
  $("#adding").hidden = true;
  const told = [
    having("added").length && `${counted(having("added").length, "file")} added.`,
    having("replaced").length && `Replaced: ${names("replaced")}.`,
    having("renamed").length && `Kept apart as ${some(having("renamed").map(({ file }) => file.replace(/^.*?\//, "")))}.`,
    having("same").length && `Here already: ${names("same")}.`,
    marks.say,
    ...having("loaded").map(({ say }) => say),
  ].filter(Boolean);
  const refused = having("refused").map(({ one, error }) => (error.isGone ? `${one.name} did not arrive.` : error.message));
  if (marks.say) emit("marked");
  await refresh();
  const [form, last] = [$("[data-shows-added]"), results.findLast(({ file, outcome }) => file?.startsWith(to) && outcome !== "clash")];
  if (form && last) (form.elements[form.dataset.showsAdded].value = last.file), await query(form);
  if (told.length) toast(told.join("\n"));
  if (marks.warn) toast(marks.warn, "error");
  if (refused.length) toast([`${counted(refused.length, "file")} not added:`, ...refused.slice(0, 6)].join("\n"), "error");
}

// An entry of a dropped folder lists its files a hundred at a time.
async function filesIn(entry) {
  if (entry.isFile) return [{ name: entry.fullPath.slice(1), file: await new Promise((ok, fail) => entry.file(ok, fail)) }];
  const [reader, files] = [entry.createReader(), []];
  for (let entries; (entries = await new Promise((ok, fail) => reader.readEntries(ok, fail))).length; ) {
    for (const inner of entries) files.push(...(await filesIn(inner)));
  }
  return files;
}

function take(reading) {
  const to = document.body.dataset.drop;
  work = work.then(async () => {
    isBusy = true;
    await reading.then((files) => add(files, to)).catch((error) => toast(`That can't be read. ${error.message}`, "error"));
    isBusy = false;
  });
}

document.addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.dataTransfer.types.includes("Files"));
});
document.addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file").map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  if (!items.length) return;
  if (!document.body.dataset.project) return toast("Create or open a project first, and drop the files there.", "warning");
  take(Promise.all(items.map(([entry, file]) => (entry ? filesIn(entry) : [{ name: file.name, file }]))).then((lists) => lists.flat()));
});
document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-pick]");
  if (button) Object.assign($(`#${button.dataset.pick}`), { accept: button.dataset.accept ?? "" }).click();
});
for (const picker of [$("#files"), $("#folder")]) {
  picker.onchange = () => {
    take(Promise.resolve([...picker.files].map((file) => ({ name: file.webkitRelativePath || file.name, file }))));
    picker.value = "";
  };
}
addEventListener("beforeunload", (event) => isBusy && !$("#adding").hidden && event.preventDefault());
