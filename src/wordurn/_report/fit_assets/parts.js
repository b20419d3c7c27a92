"use strict";
// Users' text reaches the page only as text nodes and attribute values, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const { topics, documents } = data;
const choices = { order: "number", relevance: data.relevances.length - 1, column: 0, population: 0 };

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
const percent = (share) => `${(100 * share).toFixed(share < 0.001 ? 3 : share < 0.01 ? 2 : 1)}%`;
const fixed = (number, digits) => (number == null ? "–" : number.toFixed(digits));
const range = (length) => Array.from({ length }, (_, index) => index);
const mass = `${+(100 * data.prob).toFixed(2)}%`;

// The golden angle keeps topics with near numbers far apart in hue.
const colour = (k) => `--hue:${((250 + 137.508 * k) % 360).toFixed(0)};--shade:${[0, 0.05, -0.06, 0.02][k % 4]}`;
const chip = (k, ...more) => html("span", { class: "chip", style: colour(k) }, k, more);
const note = (...children) => html("p", { class: "quiet" }, children);
const section = (title, ...children) => html("section", {}, html("h2", {}, title), children);
const recurrence = (k) => (data.nChains > 1 ? `${topics[k].reliable ? "✓ " : ""}${topics[k].chains} of ${data.nChains} chains` : "one chain");
const isRare = (k) => data.nChains > 1 && 2 * topics[k].chains <= data.nChains;
const rankedTerms = (k) => topics[k].rankings[choices.relevance].map((place) => topics[k].terms[place]);
const searchLink = (text) => `#search/${encodeURIComponent(text.toWellFormed?.() ?? text)}`;

function label(k, length = 8) {
  const words = rankedTerms(k).slice(0, length).map(([term]) => term).join(" · ");
  return topics[k].name ? `${topics[k].name}: ${words}` : words;
}

function topicRow(k, ...after) {
  return html("a", { class: "row", href: `#topics/${k}`, title: label(k, 15) },
    chip(k), html("span", { class: "grow clip" }, label(k)), after);
}

function menu(caption, options, chosen, onChoice) {
  const items = options.map(([value, text]) => html("option", { value, selected: value === chosen }, text));
  const onchange = (event) => onChoice(options[event.target.selectedIndex][0]);
  return html("label", {}, html("span", { class: "quiet" }, caption), html("select", { onchange }, items));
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
  const more = html("button", { onclick: showMore });
  function showMore() {
    rows.append(...items.slice(rows.childElementCount, rows.childElementCount + step).map(row));
    more.hidden = rows.childElementCount === items.length;
    more.textContent = `Show more (${count(items.length - rows.childElementCount)} left)`;
  }
  showMore();
  return [rows, more];
}

