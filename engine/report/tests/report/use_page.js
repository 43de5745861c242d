// Uses a model's page as a reader would, and writes down what it shows.
{
  const one = (selector) => document.querySelector(selector);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const box = () => one(".node rect").getBoundingClientRect();
  const send = (target, Kind, type, options) => target.dispatchEvent(new Kind(type, { bubbles: true, ...options }));
  const details = () => all("#details :is(h2, h3, th, td)").map((it) => it.textContent).filter(Boolean).join("|");
  const start = box();
  const seen = [];

  send(document.elementFromPoint(start.x + start.width / 2, start.y + start.height / 2), MouseEvent, "click");
  const doFit = all(".node").every((it) => it.querySelector("text").getBBox().width < it.querySelector("rect").getBBox().width);
  seen.push(`${document.title}; ${document.images.length} images; labels fit their boxes: ${doFit}`, details());

  one("#search").value = "RAI";
  send(one("#search"), Event, "input");
  seen.push(`${one("#found").textContent}; ${all(".node.near").length} near; ${details()}`);

  const before = box();
  one("#zoom-in").click();
  const zoomed = box();
  send(one("#graph"), WheelEvent, "wheel", { deltaY: -100, clientX: 300, clientY: 300 });
  const wheeled = box();
  send(one("#graph"), PointerEvent, "pointerdown", { clientX: 100, clientY: 100 });
  send(one("#graph"), PointerEvent, "pointermove", { clientX: 180, clientY: 100 });
  send(one("#graph"), PointerEvent, "pointerup");
  send(one("#graph"), MouseEvent, "click");
  const [dragged, chosen] = [Math.round(box().x - wheeled.x), all(".chosen").length];
  one("#fit").click();
  send(document.body, KeyboardEvent, "keydown", { key: "Escape" });
  seen.push([
    `zoomed ${(zoomed.width / before.width).toFixed(2)}`,
    `wheel enlarges: ${wheeled.width > zoomed.width}`,
    `dragged ${dragged}`,
    `still chosen: ${chosen}`,
    `fit restores: ${Math.abs(box().x - start.x) < 1}`,
    `overview returns: ${!one("#overview").hidden}`,
  ].join("; "));
  document.body.append(Object.assign(document.createElement("pre"), { id: "seen", textContent: seen.join("\n") }));
}
