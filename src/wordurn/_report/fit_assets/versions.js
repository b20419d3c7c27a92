// Topics that have versions: how each group words one, and its terms over time.

// A ratio is drawn by its logarithm. A group may all but lack a term, so the axis ends at 1,000 times.
const LONGEST_RATIO = 3;
const asRatio = (log) => (Math.abs(log) === LONGEST_RATIO ? `${log > 0 ? "over" : "under"} ${10 ** log}` : String(+(10 ** log).toPrecision(2)));
const RATIOS = { digits: asRatio, unit: "×", tick: (log) => `${+(10 ** log).toPrecision(2)}×` };

function wordingSection({ name, cluster, topics: byTopic }, k) {
  const rows = byTopic[k];
  const log = (ratio) => (ratio == null ? null : Math.max(Math.min(Math.log10(ratio), LONGEST_RATIO), -LONGEST_RATIO));
  const groups = [...new Set(rows.map(([group]) => group))];
  const entry = ([group, term, value, lower, upper, clear, users, units]) => ({
    label: `${group}: ${term}${clear ? "" : "?"} (${count(users)} of ${count(units)})`,
    href: address("term", term, k),
    hue: groups.indexOf(group),
    estimates: [{ value: log(value), lower: log(lower), upper: log(upper) }],
  });
  return rows.length > 0 && section(`Wording by ${name}`, figure({
    title: () => `Wording by ${name} of ${titleOfTopic(k)}`,
    caption: `Each term's rate among the group's tokens of the topic against the other groups', with its ${mass} interval. `
      + `A term with ? may lead by chance. Brackets count the group's ${cluster ? `clusters of ${cluster}` : "documents"} that use it.`,
    draw: rowChart(rows.map(entry), [{}], RATIOS),
    rows: () => [[...TOPIC_HEADS, "group", "term", "ratio", "lower", "upper", "clear", "used_by", "out_of"], ...rows.map((row) => [...topicCells(k), ...row])],
  }));
}

function trendsSection({ name, labels, places, topics: byTopic }, k) {
  const panel = ([term, direction, figures, clear]) => {
    const points = figures.map(([value, lower, upper], p) =>
      ({ x: places[p], value, lower, upper, title: `${labels[p]}: ${withInterval({ value, lower, upper })}` }));
    return {
      label: () => `${direction === "rising" ? "↗" : "↘"} ${term}${clear ? "" : "?"}`,
      href: address("term", term, k),
      draw: lineChart([{ hue: k, points }], { xTicks: places.map((place, p) => [place, labels[p]]), height: 110 }),
    };
  };
  return byTopic[k].length > 0 && section("Rising and falling terms", figure({
    title: () => `Terms by ${name} of ${titleOfTopic(k)}`,
    caption: `Each term's share of the topic by ${name}, with its ${mass} credible interval and a scale of its own. `
      + "A term with ? may lead by chance.",
    draw: panelChart(byTopic[k].map(panel)),
    rows: () => [[...TOPIC_HEADS, "term", "direction", "period", "probability", "lower", "upper"],
      ...byTopic[k].flatMap(([term, direction, figures]) => figures.map((own, p) => [...topicCells(k), term, direction, labels[p], ...own]))],
  }));
}

const versionSections = (k) =>
  [data.versions.trends && trendsSection(data.versions.trends, k), ...data.versions.wording.map((column) => wordingSection(column, k))];
