// What every page does. The server draws the pages; this sends what was done, and shows the page as it then is.
//
//   data-save=URL      Each named control within is sent there when it changes; with data-as-typed, while it is typed.
//   data-post=URL      A form sends its controls there. A button sends data-send, or with data-with-form its form's.
//   data-ask=TEXT      It asks first, with data-why and data-yes. With data-name, it asks for a name.
//   data-query         A form whose controls are the page's query.
//   data-continue=URL  The page is not complete: that is called until it is.
//   data-keep          A script owns what is within.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const emit = (name, detail) => document.dispatchEvent(new CustomEvent(name, { detail }));
export const make = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);

const GONE = "The app does not answer, so this was not done.";
const mistakes = new Map(); // for a control that the server refused: why
const timers = new Map();
let queue = Promise.resolve();
let isContinuing = false;

// One thing at a time, so that no answer overtakes a later change.
export function inTurn(work) {
  const result = queue.then(work);
  queue = result.catch(() => {});
  return result;
}

export async function call(url, body, method = "POST") {
  const isJson = body !== undefined && !(body instanceof Blob);
  const request = { method, body: isJson ? JSON.stringify(body) : body, headers: isJson ? { "Content-Type": "application/json" } : {} };
  const lost = () => {
    emit("silent");
    throw Object.assign(new Error(GONE), { isGone: true });
  };
  const response = await fetch(url, request).catch(lost);
  const answer = await response.json().catch(response.ok ? lost : () => ({})); // An answer that was cut is none.
  if (response.ok) return answer;
  const text = typeof answer.detail === "string" ? answer.detail : "That failed. The window that runs the app says why.";
  throw Object.assign(new Error(text), { control: answer.control });
}

export function toast(text, tone = "info") {
  const note = make("div", { className: `note ${tone}`, role: tone === "error" ? "alert" : "status" });
  const close = make("button", { className: "quiet", textContent: "Close", type: "button", onclick: () => note.remove() });
  note.append(make("div", { className: "lines", textContent: text }), close);
  $("#toasts").replaceChildren(...$$("#toasts > *").filter((old) => old.firstChild.textContent !== text).slice(-2), note);
  setTimeout(() => (note.hidden = true), 4000 + text.length * (tone === "info" ? 40 : 120));
}

// A modal dialog blocks all that is outside it, so the bar with STOP moves in.
export function open(dialog) {
  dialog.append($("#bar"));
  dialog.showModal();
  dialog.addEventListener("close", () => ($("dialog[open]") ?? document.body).append($("#bar")), { once: true });
}

// Resolves to the chosen answer, or to the typed name; and to nothing for Cancel.
export function ask(question, why, answers, name) {
  const dialog = $("#question");
  const field = name === undefined ? null : make("input", { value: name, ariaLabel: "Name" });
  $("h2", dialog).textContent = question;
  $("p", dialog).replaceChildren(field ?? why ?? "");
  const button = (text, index) => make("button", { textContent: text, className: index ? "" : "main", onclick: () => dialog.close(text) });
  const cancel = make("button", { textContent: "Cancel", className: "quiet", autofocus: !field, onclick: () => dialog.close() });
  $(".row", dialog).replaceChildren(...answers.map(button), cancel);
  field?.addEventListener("keydown", (event) => event.key === "Enter" && (event.preventDefault(), dialog.close(answers[0])));
  dialog.returnValue = "";
  open(dialog);
  const answer = () => (dialog.returnValue ? (field ? field.value : dialog.returnValue) : undefined);
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(answer()), { once: true }));
}

// Make `old` like `fresh`, and leave the focus, the scrolling and what is being typed as they are.
export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue === fresh.nodeValue || (old.nodeValue = fresh.nodeValue));
  if (old.hasAttribute("data-keep")) return;
  const isOurs = (name) => ["data-typed", "aria-busy", "open"].includes(name) || (name === "disabled" && old.id === "all");
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name) && !isOurs(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value && !isOurs(name)) old.setAttribute(name, value);
  const { value, checked } = fresh;
  let place = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let match = place;
    while (match && (match.nodeName !== child.nodeName || (match.id ?? "") !== (child.id ?? ""))) match = child.id ? match.nextSibling : null;
    while (match && place !== match) place = [place.nextSibling, place.remove()][0];
    if (match) [place] = [match.nextSibling, morph(match, child)];
    else if (place && !place.id && !child.id) place = [place.nextSibling, place.replaceWith(child)][0];
    else old.insertBefore(child, place);
  }
  while (place) place = [place.nextSibling, place.remove()][0];
  if (!old.matches("input, select") || old.hasAttribute("data-typed") || old.type === "file") return;
  if (old.value !== value && !(old === document.activeElement && old.value.trim() === value)) old.value = value;
  old.checked = checked;
}

async function redraw() {
  const html = await fetch(location.href, { headers: { Accept: "text/html" } }).then((response) => response.text()).catch(() => null);
  if (html === null) return void emit("silent");
  const page = new DOMParser().parseFromString(html, "text/html");
  if (!$("#all", page)) return;
  const scripts = (within) => String($$("script[src]", within).map((script) => script.getAttribute("src")));
  if (scripts(page) !== scripts(document)) return location.reload(); // It has become a page of another kind.
  morph($("#all"), $("#all", page));
  document.body.dataset.drop = page.body.dataset.drop;
  mistakes.forEach((text, control) => (control.isConnected ? mark(control, text) : mistakes.delete(control)));
  emit("redrawn");
  complete();
}

export const refresh = () => inTurn(redraw);

async function complete() {
  const url = $("#all").dataset.continue;
  if (!url || isContinuing) return;
  isContinuing = true;
  const inView = $$("main img").filter((image) => image.getBoundingClientRect().top < innerHeight);
  await Promise.race([Promise.allSettled(inView.map((image) => image.decode())), pause(3000)]); // These come first.
  await call(url).catch(() => pause(2000));
  isContinuing = false;
  refresh();
}

function mark(control, text) {
  const note = $(".mistake", control.closest(".control") ?? control);
  if (text) mistakes.set(control, text);
  else mistakes.delete(control);
  control.ariaInvalid = text ? "true" : null;
  if (note) note.textContent = text;
}

export function complain(error, within) {
  const control = error.control && within && $$("[name]", within).find((one) => one.name === error.control);
  if (!control?.closest(".control")) return toast(error.message, "error");
  mark(control, error.message);
  control.closest("details")?.setAttribute("open", "");
  return control;
}

function valuesOf(within) {
  const values = {};
  for (const control of $$("input[name], select[name]", within)) {
    if ("several" in control.dataset) values[control.name] = [...(values[control.name] ?? []), ...(control.checked ? [control.value] : [])];
    else if (control.type === "checkbox") values[control.name] = control.checked;
    else if (control.type !== "radio" || control.checked) values[control.name] = control.value;
  }
  return values;
}

const namesakes = (control, within) => $$("[name]", within).filter((other) => other.name === control.name);

// What was typed counts as saved only once the server has said so. Until then it stays, and is sent again later.
export function save(...controls) {
  const within = controls[0].closest("[data-save]");
  const now = () => Object.fromEntries(controls.map(({ name }) => [name, valuesOf(within)[name]]));
  const [url, values] = [within.dataset.save, now()];
  controls.forEach((control) => clearTimeout(timers.get(control)));
  return inTurn(async () => {
    try {
      const answer = await call(url, values);
      if (JSON.stringify(now()) === JSON.stringify(values)) {
        for (const control of controls.flatMap((one) => namesakes(one, within))) mark(control, ""), delete control.dataset.typed;
      }
      if (answer.job) emit("started", answer.job);
    } catch (error) {
      if (error.isGone) return;
      if (!complain(error, within)?.matches("input:not([type])")) {
        for (const control of controls.flatMap((one) => namesakes(one, within))) delete control.dataset.typed;
      }
    }
    await redraw();
  });
}

export function saveAll() {
  return Promise.all($$("[data-save] [data-typed]").filter((control) => !mistakes.has(control)).map((control) => save(control)));
}

function follow(url) {
  history.replaceState(null, "", url);
  return refresh();
}

export function query(form) {
  const [url, values] = [new URL(location), valuesOf(form)];
  url.searchParams.delete("page");
  for (const [name, value] of Object.entries(values)) value ? url.searchParams.set(name, value) : url.searchParams.delete(name);
  return follow(url).then(() => {
    if (JSON.stringify(valuesOf(form)) === JSON.stringify(values)) $$("[data-typed]", form).forEach((one) => delete one.dataset.typed);
  });
}

async function post(button, url, values, form) {
  const { ask: question, why, yes, name, go } = button.dataset;
  if (button.hasAttribute("aria-busy") && !button.hasAttribute("aria-pressed")) return;
  if (question) {
    const answer = await ask(question, why, [yes], name);
    if (answer === undefined) return;
    if (name !== undefined) values = { name: answer };
  }
  button.ariaBusy = "true";
  await inTurn(async () => {
    try {
      const answer = await call(url, values);
      if (form) $$("[name]", form).forEach((control) => (mark(control, ""), delete control.dataset.typed));
      if (answer.go ?? go) return location.assign(answer.go ?? go);
      if (!answer.stay) form?.closest("dialog")?.close();
      if (answer.job) emit("started", answer.job);
      if (answer.marked) emit("marked");
      if (answer.download) make("a", { href: answer.download, download: "" }).click();
      if (answer.say) toast(answer.say);
      if (answer.warn) toast(answer.warn, "warning");
      await redraw();
    } catch (error) {
      complain(error, form)?.focus();
    } finally {
      button.ariaBusy = null;
    }
  });
}

document.addEventListener("input", ({ target }) => {
  const within = target.name && target.closest("[data-save], [data-query], form");
  if (!within) return;
  namesakes(target, within).forEach((control) => (control.dataset.typed = ""));
  if (mistakes.has(target)) mark(target, "");
  clearTimeout(timers.get(target));
  if ("asTyped" in within.dataset) timers.set(target, setTimeout(() => save(target), 600));
  if ("query" in within.dataset) timers.set(target, setTimeout(() => query(within), target.matches("select, [type=checkbox]") ? 0 : 250));
});

document.addEventListener("change", ({ target }) => target.name && target.closest("[data-save]") && save(target));

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.hasAttribute("action")) return;
  event.preventDefault();
  const values = { ...valuesOf(form), ...(submitter?.name ? { [submitter.name]: submitter.value } : {}) };
  if (form.dataset.post && submitter) post(submitter, form.dataset.post, values, form);
});

document.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-post], [data-close], a[data-within]");
  if (!button) return;
  event.preventDefault();
  if ("close" in button.dataset) return button.closest("dialog").close();
  if (button.href) return follow(button.href);
  const form = "withForm" in button.dataset ? button.form : undefined;
  post(button, button.dataset.post, form ? valuesOf(form) : JSON.parse(button.dataset.send ?? "{}"), form);
});

// Enter goes on to the next value, as in a spreadsheet. In a form that saves itself it starts nothing.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("[data-save] input")) return;
  event.preventDefault();
  const fields = $$("[data-as-typed] input");
  const next = fields.includes(event.target) && fields[fields.indexOf(event.target) + 1];
  if (next) next.focus(), next.select();
  else if ("typed" in event.target.dataset) save(event.target);
});

// A link waits for what was typed last. Leaving in another way asks first.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([download], [target], [data-within])");
  if (!link || event.ctrlKey || event.metaKey || !$("[data-save] [data-typed]")) return;
  event.preventDefault();
  saveAll().then(() => location.assign(link.href));
});
addEventListener("beforeunload", (event) => $$("[data-save] [data-typed]").some((one) => !mistakes.has(one)) && event.preventDefault());
// The controls come locked, since what is done before every script listens would be lost.
document.addEventListener("DOMContentLoaded", () => ($("#all").disabled = false));
addEventListener("pageshow", (event) => event.persisted && refresh());
complete();
