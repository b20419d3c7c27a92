function track(k, value, scale, interval) {
  const at = (share) => `${((100 * share) / scale).toFixed(2)}%`;
  return html("span", { class: "track", style: colour(k) },
    html("i", { style: `width:${at(value)}` }),
    interval && html("u", { style: `left:${at(interval[0])};width:${at(interval[1] - interval[0])}` }));
}

// Each row is [caption, value, lower, upper, words for its tooltip].
function bars(k, rows) {
  const scale = Math.max(...rows.map(([, value, , upper]) => Math.max(value, upper)));
  return html("div", { class: "bars" }, rows.map(([caption, value, lower, upper, words]) =>
    html("div", { title: `${words}: ${percent(value)} (${percent(lower)} to ${percent(upper)})` },
      html("span", { class: "clip" }, caption),
      track(k, value, scale, [lower, upper]),
      html("span", { class: "figure quiet" }, percent(value)))));
}

function ticks(low, high) {
  const rough = (high - low) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return range(Math.floor(high / step) - first + 1).map((index) => +((first + index) * step).toPrecision(12));
}

// A plot as wide as its place on the page. `draw` gets the two scales, and returns the marks.
function plot({ name, xs, ys, xTicks, yText }, draw) {
  const box = html("div", { style: "height:250px" });
  const [low, high] = ys[0] < ys[1] ? ys : [ys[0] - 1, ys[1] + 1];
  new ResizeObserver(() => {
    const width = box.clientWidth;
    if (!width) return;
    const levels = ticks(low, high);
    const left = 12 + 7 * Math.max(...levels.map((level) => yText(level).length));
    const x = (value) => left + ((width - left - 12) * (value - xs[0])) / (xs[1] - xs[0] || 1);
    const y = (value) => 224 - (214 * (value - low)) / (high - low);
    let free = 0;
    const spaced = xTicks.filter(([value, text]) => {
      const half = 3.6 * text.length;
      const fits = x(value) - half >= free && x(value) + half <= width;
      if (fits) free = x(value) + half + 22;
      return fits;
    });
    box.replaceChildren(svg("svg", { viewBox: `0 0 ${width} 250`, height: 250, role: "img", "aria-label": name },
      levels.map((level) => [
        svg("line", { class: "grid", x1: left, x2: width - 12, y1: y(level), y2: y(level) }),
        svg("text", { x: left - 8, y: y(level) + 4, "text-anchor": "end" }, yText(level))]),
      spaced.map(([value, text]) => svg("text", { x: x(value), y: 244, "text-anchor": "middle" }, text)),
      draw(x, y)));
  }).observe(box);
  return box;
}

function prevalenceChart(k) {
  const { name, labels, places, sizes, means, bounds } = data.groups[choices.column];
  const [lower, upper] = bounds[choices.population].map((table) => table[k]);
  const words = (g) => `${labels[g]}, ${counted(sizes[g], "document")}`;
  const row = (g) => [labels[g], means[k][g], lower[g], upper[g], words(g)];
  const all = range(labels.length);
  if (!places) return bars(k, all.sort((a, b) => means[k][b] - means[k][a]).map(row));

  const placed = all.filter((g) => places[g] != null);
  const frame = {
    name: `Prevalence by ${name}`,
    xs: [places[placed[0]], places[placed.at(-1)]],
    ys: [0, 1.05 * Math.max(...placed.map((g) => Math.max(upper[g], means[k][g])), 1e-4)],
    xTicks: placed.map((g) => [places[g], labels[g].split(/–| to /)[0]]),
    yText: (level) => `${+(100 * level).toPrecision(6)}%`,
  };
  const chart = plot(frame, (x, y) => {
    const along = (values) => placed.map((g) => `${x(places[g])},${y(values[g])}`);
    return svg("g", { style: colour(k) },
      svg("polygon", { class: "band", points: [...along(upper), ...along(lower).reverse()].join(" ") }),
      svg("polyline", { class: "curve", points: along(means[k]).join(" ") }),
      placed.map((g) => svg("circle", { class: "point", cx: x(places[g]), cy: y(means[k][g]), r: 2.5 },
        svg("title", {}, `${words(g)}: ${percent(means[k][g])} (${percent(lower[g])} to ${percent(upper[g])})`))));
  });
  return [chart, all.filter((g) => places[g] == null).map((g) => note(`${words(g)}: ${percent(means[k][g])}`))];
}

function traceChart() {
  const { step, chains } = data.logJoint;
  const last = (chains[0].length - 1) * step;
  const frame = {
    name: "The log joint of each chain",
    xs: [0, last],
    ys: [Math.min(...chains.flat()), Math.max(...chains.flat())],
    xTicks: ticks(0, Math.max(last, 5)).map((draw) => [draw, count(draw)]),
    yText: count,
  };
  return plot(frame, (x, y) => chains.map((values, chain) =>
    svg("polyline", { class: "curve", style: colour(chain), points: values.map((v, i) => `${x(i * step)},${y(v)}`).join(" ") },
      svg("title", {}, `Chain ${chain}`))));
}

function mapChart() {
  const size = Math.max(720, 105 * Math.sqrt(topics.length));
  const circles = topics.map(({ circle }) => circle.map((value) => value * size));
  const [left, top] = [0, 1].map((axis) => Math.min(...circles.map((c) => c[axis] - c[2])) - 8);
  const [right, bottom] = [0, 1].map((axis) => Math.max(...circles.map((c) => c[axis] + c[2])) + 8);
  const links = topics.flatMap(({ nearest }, k) => nearest.slice(0, 2).map(([other]) =>
    svg("line", { x1: circles[k][0], y1: circles[k][1], x2: circles[other][0], y2: circles[other][1] })));
  const bubbles = circles.map(([x, y, r], k) => {
    const words = [topics[k].name, ...rankedTerms(k).map(([term]) => term)].filter(Boolean);
    const lines = words.slice(0, r > 42 ? 3 : r > 30 ? 2 : r > 17 ? 1 : 0);
    const at = (line) => y + 14 * (line - lines.length / 2);
    return svg("a", { href: `#topics/${k}`, style: colour(k), class: isRare(k) ? "rare" : null },
      svg("title", {}, `${k}: ${label(k)}`),
      svg("circle", { cx: x, cy: y, r }),
      svg("text", { x, y: at(0), "font-weight": 700 }, k),
      lines.map((word, line) => svg("text", { x, y: at(line + 1) }, shortened(word, r / 3.3))));
  });
  const width = right - left;
  const style = `min-width:${((topics.length > 50 ? 0.7 : 0.8) * width).toFixed(0)}px;max-width:${(1.1 * width).toFixed(0)}px`;
  return svg("svg", { class: "map", viewBox: `${left} ${top} ${width} ${bottom - top}`, style }, links, bubbles);
}

// About `room` Latin letters wide. East Asian characters take two each.
function shortened(word, room) {
  const characters = [...word];
  const fit = Math.floor(/[\u2e80-\ud7ff]/.test(word) ? room / 1.8 : room);
  return characters.length > fit + 1 ? `${characters.slice(0, fit).join("")}…` : word;
}

