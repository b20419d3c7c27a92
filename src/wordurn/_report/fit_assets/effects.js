// A regression of the topics' proportions on metadata: contrasts, and expected proportions.

const { effects } = data;
const effectNames = effects?.columns.map(({ name }) => name);
const effectColumn = () => effects.columns[effectNames.indexOf(chosen("effect", effectNames))];
const effectMenu = () => effectNames.length > 1 && choiceMenu("Effect of", "effect", effectNames);
const estimateIn = ([value, lower, upper], place, k) => ({ value: value[place][k], lower: lower[place][k], upper: upper[place][k] });
const effectNotes = () => html("ul", { class: "findings quiet" }, effects.notes.map((text) => html("li", {}, text)));

// What every figure of effects says of itself.
function aboutEffects(what, estimates, more = "") {
  const others = effectNames.length > 1 ? " The formula's other columns are averaged over the documents." : "";
  const { name, leftOut } = effectColumn();
  return {
    caption: `${what}, with ${mass} intervals across ${effects.clusters ? `clusters of ${effects.clusters}` : "documents"}.${more}${others} From ${effects.formula}.`
      + (leftOut ? ` The page leaves out ${counted(leftOut, "rarer level")} of ${name}.` : ""),
    warnings: [...effects.warnings, ...(estimates.some(({ lower }) => lower == null) ? [`Some intervals are missing. ${effects.lone}`] : [])],
    notes: effects.notes,
  };
}

function reversed({ ends, estimates: [value, lower, upper] }) {
  const negated = ([numbers]) => [numbers.map((number) => number && -number)];
  return { ends: ends.toReversed(), estimates: [value, upper, lower].map(negated) };
}

function contrastSection() {
  const { name, contrasts, quartiles } = effectColumn();
  const all = [...contrasts, ...contrasts.map(reversed)];
  const words = all.map(({ ends }) => ends.join(" less "));
  const picked = chosen("contrast", words);
  const { ends, estimates } = all[words.indexOf(picked)];
  const title = () => `Difference by ${name}: ${picked}`;
  const estimate = (k) => estimateIn(estimates, 0, k);
  const order = allTopics.toSorted((a, b) => estimate(b).value - estimate(a).value);
  const about = aboutEffects("The difference in each topic's expected share of a document, in percentage points", order.map(estimate),
    quartiles ? ` The two values are the quartiles of ${name}.` : "");
  const apart = order.filter((k) => estimate(k).lower > 0 || estimate(k).upper < 0).length;
  const chance = ` Intervals that exclude zero: ${apart} of ${topics.length}. With no effect at all, about ${+((1 - data.prob) * topics.length).toPrecision(2)} would.`;
  return html("section", { id: "contrast" },
    controls(html("h2", {}, entitle(title())), choiceMenu("Compare", "contrast", words)),
    figure({
      ...about,
      title,
      caption: about.caption + (estimate(0).lower == null ? "" : chance) + DOUBTS,
      draw: rowChart(order.map((k) => ({ label: () => captionOf(k), href: address("topics", k), estimates: [estimate(k)] })), [{ hue: 0 }], POINTS),
      rows: () => [["column", "level", "baseline", ...TOPIC_HEADS, "difference", "lower", "upper"],
        ...order.map((k) => [name, ...ends, ...topicCells(k), ...Object.values(estimate(k))])],
    }));
}

// Dates come as years, so those of a short span are named by the points' own days and times.
function trendTicks(kind, places, labels) {
  const [first, last] = [least(places), greatest(places)];
  if (kind === "number") return ticks(first, last, 8).map((value) => [value, String(value)]);
  if (last - first > 3) return ticks(first, last, 8).filter(Number.isInteger).map((year) => [year, String(year)]);
  return places.map((value, place) => [value, labels[place].slice(0, last - first > 0.03 ? 10 : 16)]).sort((a, b) => a[0] - b[0]);
}

// A menu, if there is a choice of curves, and the figure.
function expectedProportions(k) {
  const { name, kind, expected } = effectColumn();
  const options = expected.map(({ by }) => (by === null ? "all documents" : `each ${by}`));
  const { by, series, labels, places, estimates } = expected[options.indexOf(chosen("curves", options))];
  const cases = labels.map((label, place) => ({ label, group: series[place], x: places[place], ...estimateIn(estimates, place, k) }));
  const curves = [...new Set(series)].map((group, number) =>
    ({ name: group, hue: by === null ? k : number, points: cases.filter((one) => one.group === group) }));
  const heads = [...TOPIC_HEADS, "proportion", "lower", "upper"];
  const given = (by === null ? [name] : [name, by]).map((column) => (heads.includes(column) ? `metadata_${column}` : column));
  return [
    options.length > 1 && choiceMenu("Curves for", "curves", options),
    figure({
      ...aboutEffects(`The topic's expected share of a document by ${name}`, cases),
      title: () => `Expected share by ${given.length > 1 ? `${name} and ${by}` : name} of ${titleOfTopic(k)}`,
      draw: kind === "levels" ? rowChart(cases.map((one) => ({ label: one.label, estimates: [one] })), [{ hue: k }])
        : lineChart(curves, { xTicks: trendTicks(kind, places, labels) }),
      rows: () => [[...given, ...heads],
        ...cases.map(({ label, group, x, value, lower, upper }) =>
          [kind === "number" ? x : label, ...(by === null ? [] : [group]), ...topicCells(k), value, lower, upper])],
    })];
}

function topicEffectsSection(k) {
  const [curveMenu, chart] = expectedProportions(k);
  return html("section", { id: "expected" }, html("h2", {}, "Effects"), controls(effectMenu(), curveMenu), chart,
    html("p", { class: "quiet more" }, html("a", { href: "#effects" }, "Contrasts of all topics, and how to read them")));
}

function effectsPage() {
  const k = chosen("topic", allTopics);
  const [curveMenu, chart] = expectedProportions(k);
  return html("div", { class: "narrow" },
    html("section", { id: "regression" },
      controls(html("h2", {}, "Effects of ", html("code", {}, effects.formula)), effectMenu()),
      effectNotes()),
    contrastSection(),
    html("section", { id: "expected" },
      controls(html("h2", {}, `Expected share by ${effectColumn().name}`), choiceMenu("Topic", "topic", allTopics, captionOf), curveMenu),
      topicRow(k, recurrence(k)),
      chart));
}
