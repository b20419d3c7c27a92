// Figures as SVG and PNG, and tables as CSV.

function download(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// A file is named for what it shows. A name takes at most 255 bytes.
function fileName(title, suffix) {
  const words = `${REPORT_TITLE.slice(0, 40)} ${title}`.toLowerCase().match(/[\p{L}\p{M}\p{N}]+(?:\.\d+)?/gu) ?? [];
  const { read } = new TextEncoder().encodeInto(words.join("-"), new Uint8Array(200));
  return `${words.join("-").slice(0, read)}.${suffix}`;
}

// A spreadsheet set to another separator also starts a cell after a semicolon, tab or line end.
const FORMULA = /(^|[;\t\r\n])([ "\u00a0\u3000]*[=+\-@＝＋－＠])/g;

function csvCell(value) {
  if (typeof value === "string") return `"${value.replace(FORMULA, "$1'$2").replaceAll('"', '""')}"`;
  return String(value ?? "");
}

// Excel needs the byte-order mark to read UTF-8.
const csv = (rows) => `\ufeff${rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("")}`;

// What every saved table says of a topic.
const TOPIC_HEADS = ["topic", "name", "label", "chains", "reliable"];
const topicCells = (k) => [k, shownName(k), topics[k].label.join(" "), topics[k].chains, topics[k].reliable];

// The page's header says this, and whatever is saved takes it along.
const CUT_SHORT = data.diagnostics.cut_short ? [data.diagnostics.findings[0]] : [];

const SAVED_WIDTH = 720;
const PAINTS = ["fill", "fill-opacity", "stroke", "stroke-opacity", "stroke-width", "stroke-dasharray", "font-size", "font-weight", "text-anchor"];

// A figure that stands alone: on white, with its title, warnings and caption, and no style sheet.
function standalone({ title, caption, warnings, notes = [], draw }) {
  const inner = SAVED_WIDTH - 32;
  const { height, marks } = draw(inner);
  let y = 10;
  const lines = (text, kind, room = inner) => wrapped(text, room).map((line) => svg("text", { class: kind, x: 16, y: (y += 17) }, line));
  const heading = lines(title(), "heading", 0.75 * inner);
  const body = svg("g", { transform: `translate(16 ${y + 10})` }, marks);
  y += height + 14;
  const below = [warnings.map((text) => lines(text, "warning")), [caption, ...notes].map((text) => lines(text, "faint"))];
  const size = { width: SAVED_WIDTH, height: Math.ceil(y + 16) };
  const picture = svg("svg", { class: "paper" }, svg("rect", { ...size, fill: "white" }), heading, body, below);
  document.body.append(picture);
  const painted = [...picture.querySelectorAll("rect, line, circle, path, polygon, polyline, text")].map((mark) => {
    const style = getComputedStyle(mark);
    return [mark, Object.fromEntries(PAINTS.map((name) => [name, style.getPropertyValue(name)]))];
  });
  picture.remove();
  for (const [mark, paints] of painted) fill(mark, paints, []);
  for (const link of picture.querySelectorAll("a")) link.replaceWith(svg("g", {}, [...link.childNodes]));
  fill(picture, { ...size, viewBox: `0 0 ${size.width} ${size.height}`, "font-family": CHART_FONT }, []);
  // XML cannot hold these characters, even escaped.
  const markup = new XMLSerializer().serializeToString(picture).replace(/[\0-\b\v\f\x0e-\x1f\ufffe\uffff]/g, "\ufffd");
  return { ...size, markup: markup.toWellFormed() };
}

async function asPng({ width, height, markup }) {
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(markup)}` });
  await image.decode();
  const scale = Math.min(3, 16_000 / height); // Browsers limit a canvas's sides.
  const canvas = html("canvas", { width: Math.round(scale * width), height: Math.round(scale * height) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

// `rows` gives the table, heads first. With `draw` there is a picture too.
// The `title()`, and any `variant` that it leaves unsaid, name the files.
function saveButtons(given) {
  const item = { ...given, warnings: [...CUT_SHORT, ...(given.warnings ?? [])] };
  const button = (kind, type, content) => html("button", {
    onclick: async () => download(fileName(`${item.title()} ${item.variant ?? ""}`, kind.toLowerCase()), await content(), type),
  }, kind);
  const rows = () => {
    const warned = [...item.warnings, ...(item.notes ?? [])].join(" ");
    return item.rows().map((row, number) => (warned ? [...row, number ? warned : "note"] : row));
  };
  return html("div", { class: "save quiet" }, "Save",
    item.draw && [
      button("SVG", "image/svg+xml", () => standalone(item).markup),
      button("PNG", "image/png", () => asPng(standalone(item)))],
    button("CSV", "text/csv", () => csv(rows())));
}
