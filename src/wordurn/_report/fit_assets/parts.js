// Users' text reaches the page only as text nodes and attribute values, never as markup.

async function unpack(name) {
  const element = document.getElementById(`packed-${name}`);
  const letters = atob(element.textContent);
  const bytes = new Uint8Array(letters.length);
  for (let place = 0; place < bytes.length; place++) bytes[place] = letters.charCodeAt(place);
  const buffer = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
  return new { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[element.dataset.width](buffer);
}

const data = JSON.parse(document.getElementById("data").textContent);
const { topics } = data;
const documents = JSON.parse(new TextDecoder().decode(await unpack("documents")));
const tokens = { terms: await unpack("terms"), topics: await unpack("topics") };
const main = document.querySelector("main");

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const hundredths = (share) => (Math.abs(share) < 5e-6 ? "0.0" : (100 * share).toFixed(Math.abs(share) < 0.001 ? 3 : Math.abs(share) < 0.00995 ? 2 : 1));
const percent = (share) => `${hundredths(share)}%`;
const fixed = (number, digits) => (number == null ? "–" : number.toFixed(digits).replace(/^-(?=[0.]*$)/, ""));
const range = (length) => Array.from({ length }, (_, index) => index);
const greatest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const least = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const mass = `${+(100 * data.prob).toFixed(2)}%`;
const allTopics = range(topics.length);

// More colours than these could not be told apart.
const COLOURS = 8;
const colour = (number) => `c${number % COLOURS}`;
const note = (...children) => html("p", { class: "quiet" }, children);
const warning = (...children) => html("p", { class: "warning" }, children);
const amount = (text) => html("span", { class: "figure quiet" }, text);
const section = (title, ...children) => html("section", {}, html("h2", {}, title), children);
const controls = (...children) => html("div", { class: "controls" }, children);

// Wherever a topic stands, ? says that it is not reliable, and † that its seeds did not take.
const isDoubtful = (k) => data.diagnostics.reliable !== null && !topics[k].reliable;
const numberOf = (k) => `${k}${isDoubtful(k) ? "?" : ""}${topics[k].seeds?.failure ? "†" : ""}`;

function chip(k, hue = k) {
  return html("span", { class: `chip ${colour(hue)}${isDoubtful(k) ? " doubtful" : ""}`, title: titleOfTopic(k) }, numberOf(k));
}

function recurrence(k) {
  if (isDoubtful(k)) return html("span", { class: "figure quiet warning" }, "not reliable");
  if (topics[k].reliable) return amount(`✓ ${topics[k].chains} of ${data.nChains} chains`);
  return amount(data.nChains > 1 ? `${topics[k].chains} of ${data.nChains} chains` : "one chain");
}

function topicRow(k, ...after) {
  return html("a", { class: "row", href: address("topics", k) }, chip(k), labelled(k, 5, "grow"), after);
}

// A menu of [value, text] pairs.
function menu(caption, options, chosen, onChoice) {
  const items = options.map(([value, text]) => html("option", { selected: value === chosen }, text));
  const onchange = (event) => onChoice(options[event.target.selectedIndex][0]);
  return html("label", {}, html("span", { class: "quiet" }, caption), html("select", { onchange, "data-control": caption }, items),
    html("span", { class: "printed" }, options.find(([value]) => value === chosen)?.[1]));
}

// For a view whose address may end in a topic's number.
function topicMenu(view, k, none) {
  const go = (topic) => { location.hash = topic === null ? address(view) : address(view, topic); };
  return menu("Topic", [[null, none], ...allTopics.map((topic) => [topic, captionOf(topic)])], k, go);
}

// A part of the page that `draw` fills now, and again at each call of its `redraw`.
function live(draw, attributes = {}) {
  const box = html("div", attributes);
  box.redraw = () => { box.replaceChildren(); fill(box, {}, [draw()]); };
  box.redraw();
  return box;
}

// A long list, a screenful at a time.
function paged(items, row, step = 30) {
  const rows = html("div", { class: "rows" });
  const more = html("button", { class: "more", onclick: () => rows.showUpTo(rows.childElementCount + step) });
  rows.showUpTo = (length) => {
    fill(rows, {}, items.slice(rows.childElementCount, length).map(row));
    more.hidden = rows.childElementCount === items.length;
    more.textContent = `Show more (${count(items.length - rows.childElementCount)} left)`;
  };
  rows.showUpTo(step);
  return [rows, more];
}

// On a narrow page each row wraps, and each cell repeats its column's name.
function table(names, rows, heads = names) {
  const cell = (content, column) => fill(content?.tagName === "TD" ? content : html("td", {}, content), { "data-column": names[column + 1] }, []);
  const widest = greatest(names.slice(1).flatMap((name) => name.split(/(?<=-)| /)).map((word) => textWidth(word)));
  return html("div", { class: "scroll" }, html("table", { style: `--cell:${Math.max(1.1 * widest + 10, 76)}px` },
    html("thead", {}, html("tr", {}, heads.map((head) => (head.tagName ? head : html("th", {}, head))))),
    html("tbody", {}, rows.map(([first, ...cells]) => html("tr", {}, html("th", { scope: "row" }, first), cells.map(cell))))));
}

function notFound(what) {
  return html("section", { class: "narrow" }, html("h2", {}, entitle("Not found")),
    html("p", {}, `This report has no ${what}. `, html("a", { href: "#topics" }, "See all topics.")));
}
