// A chart is a function from a width to { height, marks }, so it suits a phone, paper and a saved file.

const CHART_FONT = "Helvetica, Arial, sans-serif";
const PRINTED_WIDTH = 680;
const ruler = Object.assign(html("canvas").getContext("2d"), { font: `12px ${CHART_FONT}` });
const textWidth = (text) => ruler.measureText(text).width;

// Lines that end between words. Only a word that is wider than the room is broken.
function wrapped(text, room, { breakWords = true } = {}) {
  if (textWidth(text) <= room) return [text];
  const lines = [""];
  for (const { segment } of new Intl.Segmenter("en", { granularity: "word" }).segment(text)) {
    for (const piece of breakWords && textWidth(segment) > room ? [...segment] : [segment]) {
      if (/[\p{L}\p{N}]/u.test(piece) && lines.at(-1) && textWidth(lines.at(-1) + piece) > room - 8) lines.push("");
      lines[lines.length - 1] += piece;
    }
  }
  return lines;
}

// An item has a `title()`, a `caption`, any `warnings`, its chart `draw` and its table's `rows()`.
// The page shows its `notes` once for all figures, but a saved one takes them along.
function figure(item) {
  const box = html("div", { class: "chart" });
  box.drawAt = (width) => {
    if (!width || width === box.drawnAt) return;
    box.drawnAt = width;
    const { height, marks } = item.draw(width);
    box.replaceChildren(svg("svg", { viewBox: `0 0 ${width} ${height}`, "font-family": CHART_FONT, role: "group", "aria-label": item.title() }, marks));
  };
  return html("figure", {}, item.warnings?.map((text) => warning(text)), box, html("figcaption", { class: "quiet" }, item.caption), saveButtons(item));
}

function drawCharts(width) {
  for (const box of main.querySelectorAll(".chart")) box.drawAt(width ?? box.clientWidth);
}

function ticks(low, high, most = 5) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return range(Math.floor(high / step) - first + 1).map((index) => +((first + index) * step).toPrecision(12));
}

const percentTick = (level) => `${+(100 * level).toPrecision(6)}%`;
const withInterval = ({ value, lower, upper }, { digits, unit } = SHARES) =>
  `${digits(value)}${unit} (${lower == null ? "no interval" : `${digits(lower)} to ${digits(upper)}`})`;

// How each kind of number is written.
const SHARES = { digits: hundredths, unit: "%", tick: percentTick };
const POINTS = { digits: hundredths, unit: "", tick: (level) => percentTick(level).slice(0, -1) };
const CORRELATIONS = { digits: (value) => fixed(value, 2), unit: "", tick: String };

function legend(series, width) {
  if (series.length < 2) return { height: 0, marks: [] };
  let [x, y] = [0, 12];
  const marks = series.map(({ name, hue }, number) => {
    if (x && x + textWidth(name) + 16 > width) [x, y] = [0, y + 18];
    const lines = wrapped(name, width - 20);
    const entry = svg("g", { class: colour(hue) }, symbol(x + 5, y - 4, number), lines.map((text, line) => svg("text", { x: x + 14, y: y + 15 * line }, text)));
    [x, y] = [x + textWidth(name) + 32, y + 15 * (lines.length - 1)];
    return entry;
  });
  return { height: y + 10, marks };
}

// Series differ in shape too, for print and for readers who confuse colours.
function symbol(x, y, number) {
  const outlines = ["m-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0", "m-3-3h6v6h-6z", "m0-4.5l4.5 4.5l-4.5 4.5l-4.5-4.5z", "m0-4.5l4 7.5h-8z"];
  return svg("path", { class: "symbol", d: `M${x} ${y}${outlines[number % 4]}` });
}

// A row has a `label`, any `href` and `reference` value, and an estimate for each series: { value, lower, upper }.
// One series of shares is drawn as bars. Several, or other numbers, are drawn as dots.
function rowChart(rows, series, kind = SHARES) {
  const all = rows.flatMap((row) => [row.reference ?? 0, ...row.estimates.flatMap(({ value, lower, upper }) => [value, lower, upper])]);
  const [low, high] = [Math.min(least(all), 0), Math.max(greatest(all), 1e-6)];
  const asBars = series.length === 1 && kind === SHARES;
  return (width) => {
    const labels = rows.map((row) => (typeof row.label === "function" ? row.label() : row.label));
    const longest = greatest(labels.map(textWidth)) + 10;
    const stacked = longest > 0.45 * width;
    const left = stacked ? 6 : longest;
    const figures = rows.map((row) => row.estimates.map((estimate) => withInterval(estimate, kind)));
    const right = width - greatest(figures.flat().map(textWidth)) - 14;
    const x = (value) => left + ((right - left) * (value - low)) / (high - low);
    const key = legend(series, width);
    const line = series.length > 1 ? 15 : 20;
    const step = line * series.length + (series.length > 1 ? 8 : 0);
    const top = key.height + 20;
    const levels = ticks(low, high, Math.min(Math.max((right - left) / 45, 2), 10));
    let bottom = top;
    const marks = rows.map((row, r) => {
      const above = stacked ? wrapped(labels[r], width) : [];
      const start = bottom;
      const from = stacked ? start + 15 * above.length + 3 : start;
      const to = (bottom = from + step);
      const first = (from + to - line * (series.length - 1)) / 2;
      const name = stacked ? above.map((text, place) => svg("text", { x: 0, y: start + 14 + 15 * place }, text))
        : svg("text", { x: 0, y: (from + to) / 2 + 4 }, labels[r]);
      return svg("g", { class: "entry" },
        svg("title", {}, `${labels[r]}: ${figures[r].join("; ")}`),
        (series.length > 1 || stacked || width > 520) && r % 2 === 0 && svg("rect", { class: "stripe", y: start, width, height: to - start }),
        levels.map((level) => svg("line", { class: level ? "grid" : "zero", x1: x(level), x2: x(level), y1: from, y2: to })),
        row.href ? svg("a", { href: row.href }, name) : name,
        row.estimates.map(({ value, lower, upper }, s) => {
          const y = first + s * line;
          return svg("g", { class: colour(series[s].hue ?? row.hue) },
            asBars && svg("rect", { class: "bar", x: x(0), y: y - 7, width: x(value) - x(0), height: 14 }),
            lower != null && svg("path", { class: asBars ? "interval" : "curve", d: `M${x(lower)} ${y - 3}v6m0-3H${x(upper)}m0-3v6` }),
            !asBars && symbol(x(value), y, s),
            svg("text", { class: "faint end", x: width, y: y + 4 }, figures[r][s]));
        }),
        row.reference != null && svg("path", { class: "reference", d: `M${x(row.reference)} ${first + 5}l4 6h-8z` }));
    });
    const axis = levels.map((level) => svg("text", { class: x(level) < 10 ? "faint" : "faint middle", x: x(level) < 10 ? 0 : x(level), y: top - 6 },
      kind.tick(level)));
    return { height: bottom + 4, marks: [key.marks, axis, marks] };
  };
}

// A band must not bridge a point that has no interval.
function runsWithIntervals(points) {
  const runs = [[]];
  for (const point of points) {
    if (point.lower == null) runs.push([]);
    else runs.at(-1).push(point);
  }
  return runs.filter((run) => run.length);
}

// A series has a `name`, a `hue` and `points`: { x, value }, with any `lower`, `upper` and `title`.
function lineChart(series, { xTicks, yText = percentTick, fromZero = true, height = 250 }) {
  const points = series.flatMap((one) => one.points);
  const [first, last] = [least, greatest].map((end) => end(points.map((point) => point.x)));
  const values = points.flatMap(({ value, lower, upper }) => [value, lower ?? value, upper ?? value]);
  let [low, high] = fromZero ? [Math.min(least(values), 0), Math.max(1.05 * greatest(values), 1e-4)] : [least(values), greatest(values)];
  if (low === high) [low, high] = [low - 1, high + 1];
  const levels = ticks(low, high, height > 150 ? 5 : 3);
  return (width) => {
    const key = legend(series, width);
    const left = 10 + greatest(levels.map((level) => textWidth(yText(level))));
    const x = (value) => left + ((width - left - 12) * (value - first)) / (last - first || 1);
    const y = (value) => key.height + height - 26 - ((height - 36) * (value - low)) / (high - low);
    let free = 0;
    const spaced = xTicks.filter(([value, text]) => {
      const half = textWidth(text) / 2;
      const fits = value <= last && x(value) - half >= free && x(value) + half <= width;
      if (fits) free = x(value) + half + 22;
      return fits;
    });
    const along = (name, some) => some.map((point) => `${x(point.x)},${y(point[name])}`);
    const bands = series.map(({ points, hue }) => svg("g", { class: `${colour(hue)}${series.length > 1 ? " overlaid" : ""}` },
      runsWithIntervals(points).map((run) =>
        svg("polygon", { class: run.length > 1 ? "band" : "curve", points: [...along("upper", run), ...along("lower", run).reverse()].join(" ") }))));
    const curves = series.map(({ points, hue }, number) => {
      const marked = series.length > 1 ? [0.1, 0.5, 0.9].map((share) => points[Math.floor(share * points.length)]) : [];
      return svg("g", { class: colour(hue) },
        svg("polyline", { class: "curve", points: along("value", points).join(" ") }),
        marked.map((point) => symbol(x(point.x), y(point.value), number)),
        points.map((point) => point.title && svg("circle", { class: "point", cx: x(point.x), cy: y(point.value), r: 2.5 }, svg("title", {}, point.title))));
    });
    const grid = levels.map((level) => [
      svg("line", { class: "grid", x1: left, x2: width - 12, y1: y(level), y2: y(level) }),
      svg("text", { class: "faint end", x: left - 8, y: y(level) + 4 }, yText(level))]);
    const axis = spaced.map(([value, text]) => svg("text", { class: "faint middle", x: x(value), y: key.height + height - 6 }, text));
    return { height: key.height + height, marks: [key.marks, grid, axis, bands, curves] };
  };
}

// Small charts side by side. A panel has a `label()`, an `href` and its chart `draw`.
function panelChart(panels) {
  return (width) => {
    const columns = Math.max(Math.floor(width / 220), 1);
    const room = (width + 16) / columns - 16;
    let [top, bottom] = [0, 0];
    const marks = panels.map(({ label, href, draw }, place) => {
      if (place % columns === 0) top = bottom;
      const [lines, chart] = [wrapped(label(), room), draw(room)];
      const below = 15 * lines.length + 4;
      bottom = Math.max(bottom, top + below + chart.height + 12);
      return svg("g", { class: "panel", transform: `translate(${(place % columns) * (room + 16)} ${top})` },
        svg("a", { href }, lines.map((text, line) => svg("text", { y: 13 + 15 * line }, text))),
        svg("g", { transform: `translate(0 ${below})` }, chart.marks));
    });
    return { height: bottom, marks };
  };
}
