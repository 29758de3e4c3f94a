// A belt's counting line and region, dragged on its picture. They are the form's own controls, which can be typed too.
import { $, save } from "./app.js";
import { placeOf, shape } from "./stage.js";

const SIDES = ["left", "top", "width", "height"].map((side) => `region.${side}`);
const DEGREES = { right: 0, up: 90, left: 180, down: 270 };
const control = (name) => $("#station").elements[name];
const dot = (a, b) => a[0] * b[0] + a[1] * b[1];
let dragged = null;

function belt() {
  const { width, height } = $("#belt").viewBox.baseVal;
  const typed = SIDES.map((name) => parseInt(control(name).value));
  const [x, y, w, h] = typed.some(isNaN) ? [0, 0, width, height] : typed;
  const angle = ((DEGREES[control("belt.direction").value] ?? (parseFloat(control("degrees")?.value.replace(",", ".")) || 0)) * Math.PI) / 180;
  const along = [Math.cos(angle), -Math.sin(angle)];
  const corners = [[x, y], [x + w, y], [x + w, y + h], [x, y + h]];
  const places = corners.map((corner) => dot(corner, along));
  return { size: [width, height], box: { x, y, width: w, height: h }, corners, along, first: Math.min(...places), last: Math.max(...places) };
}

function draw() {
  if (!$("#belt")) return;
  const { box, corners, along, first, last } = belt();
  const unit = 1 / $("#belt").getScreenCTM().a;
  const share = parseFloat(control("line_pct").value.replace(",", ".")) / 100 || 0.5;
  const centre = [box.x + box.width / 2, box.y + box.height / 2];
  const at = (forward, aside) => centre.map((value, axis) => value + (forward + (share - 0.5) * (last - first)) * along[axis] + aside * [-along[1], along[0]][axis]);
  const reach = Math.abs(along[0]) * box.height / 2 + Math.abs(along[1]) * box.width / 2;
  const line = [at(0, -reach), at(0, reach)];
  $("#marks").replaceChildren(
    shape("rect", { class: "region", ...box }),
    shape("polyline", { class: "counting", points: line }),
    shape("polyline", { class: "counting", points: [at(0, 0), at(44 * unit, 0), at(30 * unit, 10 * unit), at(44 * unit, 0), at(30 * unit, -10 * unit)] }),
    shape("polyline", { class: "grip", points: line }),
    ...corners.map(([cx, cy], corner) => shape("circle", { class: "handle", cx, cy, r: 13 * unit, "data-corner": corner })),
  );
}

function set(name, value) {
  control(name).value = Math.round(value);
  control(name).dataset.typed = "";
  dragged.changed.add(control(name));
}

document.addEventListener("pointerdown", (event) => {
  if (!event.target.closest("#belt")) return;
  const { corner } = event.target.dataset;
  const anchor = corner ? belt().corners[(Number(corner) + 2) % 4] : placeOf($("#belt"), event);
  dragged = { isLine: event.target.matches(".grip"), anchor, changed: new Set() };
  $("#belt").setPointerCapture(event.pointerId);
});

document.addEventListener("pointermove", (event) => {
  if (!dragged) return;
  const { size, along, first, last } = belt();
  const within = (point) => point.map((value, axis) => Math.round(Math.min(Math.max(value, 0), size[axis])));
  const [[x1, y1], [x2, y2]] = [within(dragged.anchor), within(placeOf($("#belt"), event))];
  const region = [Math.min(x1, x2), Math.min(y1, y2), Math.abs(x2 - x1), Math.abs(y2 - y1)];
  if (dragged.isLine) set("line_pct", Math.min(Math.max((100 * (dot([x2, y2], along) - first)) / (last - first), 10), 90));
  else if (Math.min(region[2], region[3]) >= 16) SIDES.forEach((name, index) => set(name, region[index]));
  draw();
});

for (const end of ["pointerup", "pointercancel"]) {
  document.addEventListener(end, () => {
    if (dragged?.changed.size) save(...dragged.changed);
    dragged = null;
  });
}
document.addEventListener("redrawn", draw);
addEventListener("resize", draw);
draw();
