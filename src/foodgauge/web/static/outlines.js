// The canvas of Outlines. A gesture always goes to `shown`, which changes only together with the picture.
import { $, $$, call, inTurn, make, morph, open, pause, refresh, toast } from "./app.js";
import { Stage, shape } from "./stage.js";

const listed = () => JSON.parse($("#order").textContent);
const photos = listed();
const [canvas, scaling] = [$("#canvas"), $("#scaling")];
const [picture, marks, pending] = [shape("g"), shape("g"), shape("g")];
const ahead = new Map(); // the next photo, fetched before it is asked for
const HELPER = {
  no_extra: "Clicks are outlined by colour. The extra “teach” does it far better.",
  no_weights: "Clicks are outlined by colour. A network does it far better.",
  loading: "Getting ready for clicks…",
  ready: "Ready for clicks",
};
let [shown, wanted, clicks, helper, sidebar] = [null, 0, [], Promise.resolve(), 0];

const toolName = () => $("[name=tool]:checked").value;
const colours = () => new Map(JSON.parse($("#parting").dataset.colours));
const box = ([[x1, y1], [x2, y2]]) => ({ x: Math.min(x1, x2), y: Math.min(y1, y2), width: Math.abs(x2 - x1), height: Math.abs(y2 - y1) });
const ends = (points) => [points[0], points.at(-1)];
const radius = () => $("#size").value * stage.unit;

function stroke({ part, radius, points, area }) {
  const colour = colours().get(part) ?? "#000";
  if (area) return shape("polygon", { points: area, style: `stroke: none; fill: ${colour}; fill-rule: evenodd` });
  return shape("polyline", { class: "stroke", points: [...points, points.at(-1)], style: `stroke: ${colour}; stroke-width: ${2 * radius}` });
}

// A box or a point from another tool.
function waiting({ at: [x, y], size }) {
  if (!size) return shape("polyline", { class: "drawn point", points: [[x, y], [x, y]] });
  return shape("rect", { class: "drawn box", x: x - size[0] / 2, y: y - size[1] / 2, width: size[0], height: size[1] });
}

function sketch(points) {
  const tool = toolName();
  const dots = clicks.map(([cx, cy]) => shape("circle", { class: "pending", cx, cy, r: 5 * stage.unit }));
  if (!points.length) return pending.replaceChildren();
  if (tool === "brush") return pending.replaceChildren(stroke({ part: $("#part").value, radius: radius(), points }));
  if (tool === "region") return pending.replaceChildren(shape("rect", { class: "pending", ...box(ends(points)) }), ...dots);
  pending.replaceChildren(shape("polyline", { class: "pending", points: tool === "draw" ? points : ends(points) }), ...dots);
}

function finish(points) {
  const tool = toolName();
  sketch(points);
  clicks = [];
  if (tool === "scale") return askScale(Math.hypot(points[0][0] - points.at(-1)[0], points[0][1] - points.at(-1)[1]));
  const name = tool === "brush" ? $("#part").value : $("#kind").value;
  send({ tool, points: ["draw", "brush"].includes(tool) ? points : ends(points), name, radius: radius(), for_all: $("#for-all").checked });
}

const stage = new Stage(canvas, {
  drags: () => !["add", "remove"].includes(toolName()),
  drag: sketch,
  drop: (points) => shown && finish(points),
  click(point) {
    if (!shown || point.some((value, axis) => value < -0.5 || value > shown.size[axis] - 0.5)) return;
    const isNear = (other) => Math.hypot(point[0] - other[0], point[1] - other[1]) < 12 * stage.unit;
    const isClosed = clicks.length > 2 && ends(clicks).some(isNear);
    clicks.push(point);
    const needed = { join: 2, scale: 2, region: 2, draw: isClosed ? 0 : Infinity }[toolName()] ?? 1;
    clicks.length >= needed ? finish(clicks) : sketch(clicks);
  },
});
canvas.append(picture, marks, pending, stage.crosshair);

function draw(scene, isClick = false) {
  shown = scene;
  const [x, y, width, height] = scene.region ?? [];
  const strokes = shape("g", { opacity: 0.6 });
  strokes.append(...scene.strokes.map(stroke));
  marks.replaceChildren(
    strokes,
    ...(scene.region ? [shape("rect", { class: "region", x: x - 0.5, y: y - 0.5, width, height })] : []),
    ...scene.references.map((points) => shape("polygon", { class: "region", points })),
    ...scene.left_out.map((points) => shape("polygon", { class: "left-out", points })),
    ...scene.items.map((item) => shape("polygon", { class: `item ${item.drawn ? "drawn" : ""} ${item.flags ? "flagged" : ""}`, points: item.outline })),
    ...scene.waiting.map(waiting),
    ...scene.items.slice(0, 500).map(({ at: [x, y], kind }, index) => shape("text", { x, y }, `${index + 1} ${kind}`)),
  );
  if (picture.firstChild.getAttribute("href") !== scene.picture) picture.firstChild.setAttribute("href", scene.picture);
  const facts = () => shown === scene && morph($("#facts"), Object.assign($("#facts").cloneNode(), { innerHTML: scene.panel }));
  [$("#checked").checked, $("#undo").disabled, $("#redo").disabled] = [scene.checked, !scene.undo, !scene.redo];
  // The table takes longer to lay out than the outlines, so after a click it follows them.
  return isClick && !document.hidden ? new Promise(requestAnimationFrame).then(() => pause(0)).then(facts) : facts();
}

function send(gesture) {
  if (!shown) return;
  const { photo } = shown;
  canvas.ariaBusy = "true";
  clearTimeout(sidebar);
  inTurn(async () => {
    if (gesture.tool === "add") await Promise.race([helper, pause(30_000)]);
    const scene = await call("gesture", { photo, ...gesture }).catch((error) => toast(error.message, "error"));
    if (shown?.photo === photo) await draw(scene ?? shown, true);
    if (gesture.for_all && gesture.tool === "region" || ["undo", "redo"].includes(gesture.tool)) ahead.clear();
    ahead.delete(photo);
    if (!clicks.length && !stage.gesture) pending.replaceChildren();
    canvas.ariaBusy = null;
    clearTimeout(sidebar);
    sidebar = setTimeout(refresh, $("#teaching > p") && gesture.tool !== "brush" ? 2000 : 300); // in a pause, so that no click waits for it
  });
}

async function fetched(photo) {
  const scene = await call(`scene?${new URLSearchParams({ photo })}`, undefined, "GET");
  const image = shape("image", { href: scene.picture, x: -0.5, y: -0.5, width: scene.size[0], height: scene.size[1], preserveAspectRatio: "none" });
  await image.decode().catch(() => {});
  return { scene, image };
}

async function go(index) {
  wanted = (index + photos.length) % photos.length;
  const [mine, photo] = [wanted, photos[wanted]];
  canvas.ariaBusy = "true";
  const { scene, image, error } = await (ahead.get(photo) ?? fetched(photo)).catch((error) => ({ error }));
  if (mine !== wanted) return;
  [shown, clicks, stage.gesture, canvas.ariaBusy] = [null, [], null, null];
  for (const layer of [picture, marks, pending]) layer.replaceChildren();
  $("#name").textContent = photo.replace(/^.*?\//, "");
  $("#place").textContent = `${mine + 1} of ${photos.length}`;
  const url = new URL(location);
  url.searchParams.set("photo", photo);
  history.replaceState(null, "", url);
  ahead.clear();
  if (error) return $("#facts").replaceChildren(make("p", { className: "note error", textContent: error.message }));
  picture.append(image);
  stage.fit(scene.size);
  draw(scene);
  const next = photos[(mine + 1) % photos.length];
  if (next !== photo) ahead.set(next, fetched(next)), ahead.get(next).catch(() => ahead.delete(next));
  prepare(photo);
}

// The network reads the photo while the user looks at it. A click meanwhile waits for it to have loaded.
async function prepare(photo, download = false) {
  const status = (text) => ($("#helper").textContent = text);
  let release;
  helper = new Promise((resolve) => (release = resolve));
  status(HELPER.loading);
  if (download) release();
  for (await pause(150); shown?.photo === photo; download = false) {
    const { state, left, error } = await call(`prepare?${new URLSearchParams({ photo, download })}`).catch(() => ({}));
    if (shown?.photo !== photo) break;
    status(HELPER[state] ?? (error ? `${error} Until then, clicks are outlined by colour.` : ""));
    [$("#download").hidden, $("#helper").role] = [!["no_weights", "failed"].includes(state), error ? "alert" : "status"];
    if (state !== "loading") break;
    if (left) release();
    else await pause(250);
  }
  release();
}

function askScale(pixels) {
  const { elements } = $("form", scaling);
  $("form", scaling).reset();
  [elements.photo.value, elements.pixels.value, elements.method.value] = [shown.photo, pixels ? pixels.toFixed(2) : "", pixels ? "points" : "coin"];
  $("[value=points]", scaling).parentNode.hidden = !pixels;
  showMethod();
  open(scaling);
  elements[elements.method.value].focus();
}

function showMethod() {
  const method = $("form", scaling).elements.method.value;
  for (const field of $$("input[inputmode]", scaling)) field.parentNode.hidden = field.name !== method;
  $("#print-marker").hidden = method !== "marker";
}

function showTool() {
  [clicks, $("#help").textContent] = [[], $("[name=tool]:checked").dataset.help];
  pending.replaceChildren();
  for (const option of $$("[data-for]")) option.hidden = !option.dataset.for.includes(toolName());
  if (toolName() === "brush") $("#parting").open = true;
}

function listParts() {
  const [names, chosen] = [[...colours().keys()], $("#part").selectedIndex];
  if (String($$("#part option").map(({ value }) => value)) === String([...names, ""])) return;
  $("#part").replaceChildren(...names.map((name) => new Option(name, name)), new Option("Rub out", ""));
  $("#part").selectedIndex = Math.min(Math.max(chosen, 0), names.length);
}

// A setting may have changed what is found, in this photo and in the next.
document.addEventListener("redrawn", () => {
  if (isMarked) dropRemoved();
  const known = new Set(photos);
  for (const photo of listed()) if (!known.has(photo)) photos.push(photo); // Those that were just added.
  $("#place").textContent = `${wanted + 1} of ${photos.length}`;
  listParts();
  if ($("#setting").dataset.recipe !== shown?.recipe) ahead.clear();
  const photo = shown?.photo;
  if (photo) inTurn(() => call(`scene?${new URLSearchParams({ photo })}`, undefined, "GET").then((scene) => shown?.photo === photo && draw(scene), () => {}));
});

// Taking marks removes their pictures of labels from the photos.
let isMarked = false;
document.addEventListener("marked", () => (ahead.clear(), (isMarked = true)));

function dropRemoved() {
  const [left, photo] = [new Set(listed()), photos[wanted]];
  photos.splice(0, Infinity, ...photos.filter((one) => left.has(one)));
  [isMarked, wanted] = [false, photos.indexOf(photo)];
  if (wanted < 0 && photos.length) go(0);
}

document.addEventListener("keydown", (event) => {
  if ($("dialog[open]") || $("#all").disabled || event.target.matches("input:not([type=radio], [type=checkbox]), select")) return;
  const key = event.key.toLowerCase();
  const isOwn = event.target.matches("[type=radio], .scrolls") && key.startsWith("arrow");
  const buttons = { arrowleft: "previous", pageup: "previous", arrowright: "next", pagedown: "next", "+": "closer", "=": "closer", "-": "further", 0: "fit" };
  const name = event.ctrlKey || event.metaKey ? { z: event.shiftKey ? "redo" : "undo", y: "redo" }[key] : !event.altKey && buttons[key];
  const control = name ? $(`#${name}`) : !event.ctrlKey && !event.metaKey && !event.altKey && $$("[data-key]").find((one) => one.dataset.key === key);
  if (key === "escape") showTool();
  if (key === " " && !event.target.matches("button, input, summary")) (stage.isSpaceDown = true), event.preventDefault();
  if (control && !isOwn) event.preventDefault(), control.click();
});
document.addEventListener("keyup", () => (stage.isSpaceDown = false));

$(".tools").onchange = showTool;
$("#facts").addEventListener("click", ({ target }) => target.id === "clear" && send({ tool: "clear" }));
$("#checked").onchange = ({ target }) => send({ tool: target.checked ? "check" : "uncheck" });
[scaling.onchange, scaling.onclose] = [showMethod, () => pending.replaceChildren()];
const zoom = (factor) => () => stage.zoom(factor, stage.isFitted ? stage.cross : stage.middle);
const actions = {
  previous: () => go(wanted - 1),
  next: () => go(wanted + 1),
  undo: () => send({ tool: "undo" }),
  redo: () => send({ tool: "redo" }),
  closer: zoom(1.5),
  further: zoom(1 / 1.5),
  fit: () => stage.fit(),
  download: () => shown && prepare(shown.photo, true),
  "other-scale": () => shown && askScale(0),
  "no-region": () => send({ tool: "region", for_all: $("#for-all").checked }),
};
for (const [id, action] of Object.entries(actions)) $(`#${id}`).onclick = action;
showTool();
listParts();
go(Math.max(photos.indexOf(new URLSearchParams(location.search).get("photo")), 0));
