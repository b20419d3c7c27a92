// Prevalence: the mean share of a document that a topic has in each group.

const SCOPES = {
  "their population": "the mean in a population that these documents were drawn from.",
  "these documents": "the mean over these very documents, so they say nothing of others.",
};
const MOST_SIDE_BY_SIDE = 4;
const GROUP_HEADS = ["documents", ...TOPIC_HEADS, "prevalence", "lower", "upper", "interval_of"];

const columnNames = data.groups.map(({ name }) => name);
const chosenColumn = () => data.groups[columnNames.indexOf(chosen("by", columnNames))];

// Where documents cluster, the intervals that allow for it come first, whatever was chosen for other columns.
const scopesOf = ({ clusters }) =>
  (clusters ? ["clustered", [`clusters of ${clusters.column}`, ...Object.keys(SCOPES)]] : ["intervals", Object.keys(SCOPES)]);
const groupMenus = () => [choiceMenu("By", "by", columnNames), choiceMenu("Intervals of", ...scopesOf(chosenColumn()))];

function clusterWarnings({ name, labels, clusters }, allowedFor) {
  if (!clusters) return [];
  if (!allowedFor) return [`These intervals ignore clusters, so they are no finding about ${name}. Documents with the same ${clusters.column} resemble each other.`];
  const lone = labels.filter((_, g) => clusters.counts[g] === 1);
  return [
    `One ${clusters.column} seldom or never has more than one ${name}, and its documents resemble each other. `
      + "So these intervals take the clusters as the sample, and not the documents."
      + (lone.length ? ` A group of one cluster has no interval: ${lone.slice(0, 8).join(", ")}${lone.length > 8 ? " and others" : ""}.` : ""),
  ];
}

// The chosen column, with the chosen kind of interval.
function grouping() {
  const column = chosenColumn();
  const scope = chosen(...scopesOf(column));
  const isClustered = !Object.hasOwn(SCOPES, scope);
  const [lower, upper] = isClustered ? column.clusters.bounds : column.bounds[Object.keys(SCOPES).indexOf(scope)];
  const intervals = isClustered ? `intervals are of the mean in a population of ${scope}.` : `intervals are of ${SCOPES[scope]}`;
  const estimate = (k, g) => ({ value: column.means[k][g], lower: lower[k][g], upper: upper[k][g] });
  const everyGroup = range(column.labels.length);
  return {
    ...column,
    everyGroup,
    estimate,
    variant: `intervals of ${scope}`,
    described: (g) => `${column.labels[g]} (${count(column.sizes[g])})`,
    caption: `Mean share of a document. Each group has its number of documents in brackets. The ${mass} ${intervals}`,
    warnings: clusterWarnings(column, isClustered),
    rows: (some, groups = everyGroup) => [[GROUP_HEADS.includes(column.name) ? `metadata_${column.name}` : column.name, ...GROUP_HEADS],
      ...groups.flatMap((g) => some.map((k) => [column.labels[g], column.sizes[g], ...topicCells(k), ...Object.values(estimate(k, g)), scope]))],
  };
}

// For a column whose groups lie along an axis.
function trend({ labels, places, everyGroup, estimate, described, caption }, k, height) {
  const words = (g) => `${described(g)}: ${withInterval(estimate(k, g))}`;
  const placed = everyGroup.filter((g) => places[g] != null);
  const points = placed.map((g) => ({ x: places[g], ...estimate(k, g), title: words(g) }));
  return {
    caption: caption.replace(/Each group .*?\. /, ""),
    unplaced: everyGroup.filter((g) => places[g] == null).map(words),
    draw: lineChart([{ hue: k, points }], { xTicks: placed.map((g) => [places[g], labels[g].replace("week of ", "").split(/–| to /)[0]]), height }),
  };
}

function prevalenceFigure(k) {
  const column = grouping();
  const { name, places, everyGroup, estimate, described, caption, warnings, variant, rows } = column;
  const item = { title: () => `Prevalence by ${name} of ${titleOfTopic(k)}`, variant, caption, warnings, rows: () => rows([k]) };
  if (places) {
    const line = trend(column, k);
    return figure({ ...item, caption: [line.caption, ...line.unplaced].join(" "), draw: line.draw });
  }
  const sorted = everyGroup.toSorted((a, b) => estimate(k, b).value - estimate(k, a).value);
  return figure({ ...item, draw: rowChart(sorted.map((g) => ({ label: described(g), estimates: [estimate(k, g)] })), [{ hue: k }]) });
}

// One group's topics, or else all groups: as trends, or side by side if they are few.
function groupsChart(column, g, order) {
  const { name, places, sizes, means, everyGroup, estimate, described, caption, rows } = column;
  const about = (k) => ({ label: () => captionOf(k), href: address("topics", k), hue: k });
  if (g >= 0) {
    const overall = (k) => everyGroup.reduce((sum, other) => sum + means[k][other] * sizes[other], 0) / data.nDocuments;
    const largest = allTopics.toSorted((a, b) => means[b][g] - means[a][g]);
    return {
      title: () => `Topics where ${name} is ${described(g)}`,
      caption: `${caption} ▲\u00a0marks the mean of all documents.${DOUBTS}`,
      draw: rowChart(largest.map((k) => ({ ...about(k), estimates: [estimate(k, g)], reference: overall(k) })), [{}]),
      rows: () => rows(largest, [g]),
    };
  }
  const all = { title: () => `Topics by ${name}`, rows: () => rows(order) };
  if (places) {
    const panels = order.map((k) => ({ ...about(k), ...trend(column, k, 110) }));
    return { ...all, caption: `${panels[0].caption} Each topic has a scale of its own.${DOUBTS}`, draw: panelChart(panels) };
  }
  const entries = order.map((k) => ({ ...about(k), estimates: everyGroup.map((other) => estimate(k, other)) }));
  return { ...all, caption: caption + DOUBTS, draw: rowChart(entries, everyGroup.map((other) => ({ name: described(other), hue: other }))) };
}

function groupsPage() {
  const column = grouping();
  const { name, labels, places, sizes, means, everyGroup, estimate, described, warnings, variant, rows } = column;
  const sortedBy = labels.indexOf(chosen("sort", [null, ...labels]));
  const ascending = choices().has("ascending");
  const order = sortedBy < 0 ? allTopics : allTopics.toSorted((a, b) => (means[b][sortedBy] - means[a][sortedBy]) * (ascending ? -1 : 1));
  const sortBy = (g, upwards = false) => chooseAndShow({ sort: labels[g] ?? null, ascending: upwards ? "yes" : null });
  const groupOptions = everyGroup.map((g) => [g, described(g)]);
  const showsAll = places || labels.length <= MOST_SIDE_BY_SIDE;
  const drawn = labels.indexOf(chosen("group", [showsAll ? null : labels[sizes.indexOf(greatest(sizes))], ...labels]));
  const chart = groupsChart(column, drawn, order);

  const darkest = greatest(means.flat());
  const span = ({ lower, upper }) => (lower == null ? "no interval" : `${hundredths(lower)}–${hundredths(upper)}`);
  const cell = (k, g) => html("td", { style: `background:color-mix(in srgb, var(--accent) ${((40 * means[k][g]) / darkest).toFixed(0)}%, transparent)` },
    percent(means[k][g]), html("small", {}, span(estimate(k, g))));
  const head = (text, g) => html("th", { "aria-sort": g === sortedBy && (g < 0 || ascending ? "ascending" : "descending") },
    html("button", { "data-control": `sort ${g}`, title: `Sort by ${text}`, onclick: () => sortBy(g, g === sortedBy && !ascending) }, text));
  const body = order.map((k) => [topicRow(k, recurrence(k)), ...everyGroup.map((g) => cell(k, g))]);
  return html("div", {},
    html("section", { id: "group-chart" },
      controls(html("h2", {}, entitle(chart.title())), groupMenus(),
        menu("Group", showsAll ? [[-1, "all"], ...groupOptions] : groupOptions, drawn, (g) => chooseAndShow({ group: labels[g] ?? null }))),
      figure({ ...chart, warnings, variant })),
    html("section", { id: "group-table" },
      controls(html("h2", {}, "Every group"), menu("Sort by", [[-1, "topic number"], ...groupOptions], sortedBy, sortBy),
        saveButtons({ title: () => `Prevalence by ${name}`, variant, warnings, rows: () => rows(order) })),
      warnings.map((text) => warning(text)),
      note("Each mean has its interval below it, and all are shaded on one scale."),
      table(["Topic", ...labels], body, [head("Topic", -1), ...everyGroup.map((g) => head(described(g), g))])));
}
