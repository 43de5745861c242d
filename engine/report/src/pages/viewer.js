"use strict";
const byId = (id) => document.getElementById(id);
const graph = byId("graph");
const nodes = [...graph.querySelectorAll(".node")];
const arcs = [...graph.querySelectorAll(".arc")];
const templates = document.querySelectorAll("template");
const view = graph.viewBox.baseVal;
const whole = { x: view.x, y: view.y, width: view.width, height: view.height };
const names = nodes.map((node) => node.querySelector("title").textContent.toLowerCase());
const LARGEST_FIT = 1.4;
const SMALLEST_LEGIBLE = 0.6;
const DRAG_PIXELS = 4;

const pixelsPerUnit = () => graph.getScreenCTM().a;
const middle = (box) => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });
const place = (index) => new DOMPoint().matrixTransform(nodes[index].transform.baseVal[0].matrix);

function lookAt({ x, y }, scale) {
  view.width = graph.clientWidth / scale;
  view.height = graph.clientHeight / scale;
  view.x = x - view.width / 2;
  view.y = y - view.height / 2;
}

const fittingScale = () => Math.min(graph.clientWidth / whole.width, graph.clientHeight / whole.height, LARGEST_FIT);
const fit = () => lookAt(middle(whole), fittingScale());

// The point `fixed` stays where it is on the screen.
function zoom(factor, fixed = middle(view)) {
  const scale = Math.min(Math.max(pixelsPerUnit() * factor, fittingScale() / 2), 6);
  const [shrink, centre] = [pixelsPerUnit() / scale, middle(view)];
  lookAt({ x: fixed.x + (centre.x - fixed.x) * shrink, y: fixed.y + (centre.y - fixed.y) * shrink }, scale);
}

// Shows a node's details and its arcs, or with -1 the overview.
function choose(index) {
  const near = new Set([index]);
  for (const arc of arcs) {
    const ends = [Number(arc.dataset.parent), Number(arc.dataset.child)];
    if (arc.classList.toggle("near", ends.includes(index))) ends.forEach((end) => near.add(end));
  }
  nodes.forEach((node, other) => {
    node.classList.toggle("near", near.has(other));
    node.classList.toggle("chosen", other === index);
  });
  byId("overview").hidden = graph.classList.toggle("has-choice", index >= 0);
  byId("details").replaceChildren(index >= 0 ? templates[index].content.cloneNode(true) : "");
}

let matches = [];
function goToNextMatch() {
  if (matches.length === 0) return choose(-1);
  const index = matches.shift();
  matches.push(index);
  lookAt(place(index), Math.max(pixelsPerUnit(), 1));
  choose(index);
}

byId("search").addEventListener("input", ({ target }) => {
  const wanted = target.value.trim().toLowerCase();
  matches = [...nodes.keys()].filter((index) => nodes[index].classList.toggle("found", wanted !== "" && names[index].includes(wanted)));
  matches.sort((a, b) => names[a].length - names[b].length);
  byId("found").textContent = wanted && `${matches.length} found${matches.length > 1 ? "; Enter for the next" : ""}`;
  goToNextMatch();
});
byId("search").addEventListener("keydown", ({ key }) => key === "Enter" && goToNextMatch());
addEventListener("keydown", ({ key }) => key === "Escape" && choose(-1));
byId("zoom-in").addEventListener("click", () => zoom(1.5));
byId("zoom-out").addEventListener("click", () => zoom(1 / 1.5));
byId("fit").addEventListener("click", fit);

graph.addEventListener("wheel", (event) => {
  event.preventDefault();
  const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(graph.getScreenCTM().inverse());
  zoom(Math.exp(-event.deltaY / 400), pointer);
}, { passive: false });

let grip = null;
let wasDragged = false;
graph.addEventListener("pointerdown", ({ clientX, clientY }) => {
  [grip, wasDragged] = [{ clientX, clientY, x: view.x, y: view.y }, false];
});
addEventListener("pointermove", ({ clientX, clientY }) => {
  if (!grip) return;
  const [right, down] = [clientX - grip.clientX, clientY - grip.clientY];
  wasDragged ||= Math.hypot(right, down) > DRAG_PIXELS;
  if (wasDragged) [view.x, view.y] = [grip.x - right / pixelsPerUnit(), grip.y - down / pixelsPerUnit()];
});
addEventListener("pointerup", () => (grip = null));
graph.addEventListener("click", ({ target }) => wasDragged || choose(nodes.indexOf(target.closest(".node"))));

// A graph too large to read whole opens at its busiest variable.
const degrees = nodes.map(() => 0);
arcs.forEach(({ dataset }) => [dataset.parent, dataset.child].forEach((end) => degrees[end]++));
if (fittingScale() >= SMALLEST_LEGIBLE) fit();
else lookAt(place(degrees.reduce((best, degree, index) => (degree > degrees[best] ? index : best), 0)), 0.8);
