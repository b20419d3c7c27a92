// Prevalence: the mean share of a document that a topic has in each group.

const SCOPES = {
  "these documents": "the mean over these very documents, so they say nothing of others.",
  "their population": "the mean in a population that these documents were drawn from.",
};
const MOST_SIDE_BY_SIDE = 4;
const GROUP_HEADS = ["documents", ...TOPIC_HEADS, "prevalence", "lower", "upper", "interval_of"];

const columnNames = data.groups.map(({ name }) => name);
const chosenColumn = () => data.groups[columnNames.indexOf(chosen("column", columnNames))];

// Where documents cluster, the intervals that allow for it come first, whatever was chosen for other columns.
const scopesOf = ({ clusters }) =>
  (clusters ? ["clusteredScope", [`clusters of ${clusters.column}`, ...Object.keys(SCOPES)]] : ["scope", Object.keys(SCOPES)]);
const groupMenus = () => [choiceMenu("By", "column", columnNames), choiceMenu("Intervals of", ...scopesOf(chosenColumn()))];

function clusterWarnings({ name, labels, clusters }, allowedFor) {
  if (!clusters) return [];
  if (!allowedFor) return [`These intervals ignore clusters, so they are no finding about ${name}. ${clusters.words}`];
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
  const intervals = isClustered ? `intervals are of the mean in a population of ${scope}.` : `credible intervals are of ${SCOPES[scope]}`;
  const estimate = (k, g) => ({ value: column.means[k][g], lower: lower[k][g], upper: upper[k][g] });
  const everyGroup = range(column.labels.length);
  return {
    ...column,
    everyGroup,
    estimate,
    described: (g) => `${column.labels[g]} (${count(column.sizes[g])})`,
    caption: `Mean share of a document. Each group has its number of documents in brackets. The ${mass} ${intervals}`,
    warnings: clusterWarnings(column, isClustered),
    rows: (some, groups = everyGroup) => [[GROUP_HEADS.includes(column.name) ? `metadata_${column.name}` : column.name, ...GROUP_HEADS],
      ...groups.flatMap((g) => some.map((k) => [column.labels[g], column.sizes[g], ...topicCells(k), ...Object.values(estimate(k, g)), scope]))],
  };
}

function prevalenceFigure(k) {
  const { name, labels, places, everyGroup, estimate, described, caption, warnings, rows } = grouping();
  const item = { file: `topic ${k} by ${name}`, title: () => `Prevalence by ${name} of ${titleOfTopic(k)}`, caption, warnings, rows: () => rows([k]) };
  if (!places) {
    const sorted = everyGroup.toSorted((a, b) => estimate(k, b).value - estimate(k, a).value);
    return figure({ ...item, draw: rowChart(sorted.map((g) => ({ label: described(g), estimates: [estimate(k, g)] })), [{ hue: k }]) });
  }
  const words = (g) => `${described(g)}: ${withInterval(estimate(k, g))}`;
  const placed = everyGroup.filter((g) => places[g] != null);
  const points = placed.map((g) => ({ x: places[g], ...estimate(k, g), title: words(g) }));
  return figure({
    ...item,
    caption: [caption.replace(/Each group .*?\. /, ""), ...everyGroup.filter((g) => places[g] == null).map(words)].join(" "),
    draw: lineChart([{ hue: k, points }], { xTicks: placed.map((g) => [places[g], labels[g].split(/–| to /)[0]]) }),
  });
}

function groupsPage() {
  const { name, labels, sizes, means, everyGroup, estimate, described, caption, warnings, rows } = grouping();
  const sortedBy = choices.sortedColumn === name ? labels.indexOf(choices.sortedGroup) : -1;
  const order = sortedBy < 0 ? allTopics : allTopics.toSorted((a, b) => (means[b][sortedBy] - means[a][sortedBy]) * (choices.ascending ? -1 : 1));
  const sortBy = (g, ascending = false) => chooseAndShow({ sortedColumn: name, sortedGroup: labels[g] ?? null, ascending });

  const alone = labels.length > MOST_SIDE_BY_SIDE;
  const drawn = alone ? [Math.max(sortedBy, 0)] : everyGroup;
  const overall = (k) => everyGroup.reduce((sum, g) => sum + means[k][g] * sizes[g], 0) / data.nDocuments;
  const entries = order.map((k) =>
    ({ label: () => captionOf(k), href: address("topics", k), hue: k, estimates: drawn.map((g) => estimate(k, g)), reference: alone ? overall(k) : null }));
  const heading = alone ? `Topics where ${name} is ${described(drawn[0])}` : `Topics by ${name}`;
  const chart = figure({
    file: `topics by ${name}`,
    title: () => heading,
    caption: `${caption}${alone ? " ▲\u00a0marks the mean of all documents." : ""}${DOUBTS}`,
    warnings,
    draw: rowChart(entries, alone ? [{}] : drawn.map((g) => ({ name: described(g), hue: g }))),
    rows: () => rows(order, drawn),
  });

  const darkest = greatest(means.flat());
  const span = ({ lower, upper }) => (lower == null ? "no interval" : `${hundredths(lower)}–${hundredths(upper)}`);
  const cell = (k, g) => html("td", { style: `background:color-mix(in srgb, var(--accent) ${((40 * means[k][g]) / darkest).toFixed(0)}%, transparent)` },
    percent(means[k][g]), html("small", {}, span(estimate(k, g))));
  const head = (text, g) => html("th", { "aria-sort": g === sortedBy && (g < 0 || choices.ascending ? "ascending" : "descending") },
    html("button", { "data-control": `sort ${g}`, title: `Sort by ${text}`, onclick: () => sortBy(g, g === sortedBy && !choices.ascending) }, text));
  const body = order.map((k) => [topicRow(k, html("span", { class: isRare(k) ? "figure warning" : "figure quiet" }, recurrence(k))), ...everyGroup.map((g) => cell(k, g))]);
  const sortOptions = [...(alone ? [] : [[-1, "topic number"]]), ...everyGroup.map((g) => [g, described(g)])];
  return html("div", {},
    html("section", { id: "group-chart" },
      controls(html("h2", {}, heading), groupMenus(), menu(alone ? "Group" : "Sort by", sortOptions, sortedBy, sortBy)),
      chart),
    html("section", { id: "group-table" },
      controls(html("h2", {}, "Every group"), saveButtons({ file: `prevalence by ${name}`, warnings, rows: () => rows(order) })),
      warnings.map((text) => warning(text)),
      note("Each mean has its interval below it, and all are shaded on one scale. Choose a group's name to sort by it."),
      table(["Topic", ...labels], body, [head("Topic", -1), ...everyGroup.map((g) => head(described(g), g))])));
}
