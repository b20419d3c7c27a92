const ORDERS = {
  number: () => 0,
  share: (a, b) => b.share - a.share,
  stability: (a, b) => b.reliable - a.reliable || b.chains - a.chains || b.overlap - a.overlap,
  coherence: (a, b) => b.npmi - a.npmi,
};
const largestShare = Math.max(...topics.map((topic) => topic.share));
const orderedTopics = () => range(topics.length).sort((a, b) => ORDERS[choices.order](topics[a], topics[b]));

function orderMenu(changed) {
  const options = Object.keys(ORDERS).map((name) => [name, name]);
  return menu("Order by", options, choices.order, (name) => { choices.order = name; changed(); });
}

function columnMenu(changed) {
  const options = data.groups.map(({ name }, place) => [place, name]);
  return menu("By", options, choices.column, (place) => { choices.column = place; changed(); });
}

function listRow(k, chosen) {
  return html("a", { class: "row", href: `#topics/${k}`, "aria-current": k === chosen && "true" },
    chip(k),
    html("span", { class: "grow" },
      html("span", { class: "clip" }, label(k)),
      html("span", { class: "meter quiet" },
        track(k, topics[k].share, largestShare),
        html("span", { class: "figure" }, percent(topics[k].share)),
        html("span", { class: isRare(k) ? "figure warning" : "figure" }, recurrence(k)))));
}

function topicsPage(argument) {
  const chosen = topics[+argument] ? +argument : 0;
  const rows = live(() => orderedTopics().map((k) => listRow(k, chosen)));
  return html("div", { class: argument ? "split opened" : "split" },
    html("section", { class: "list" }, html("div", { class: "controls" }, orderMenu(rows.redraw)), rows),
    html("div", { class: "detail" },
      html("a", { class: "back", href: "#topics" }, "← All topics"),
      topicFacts(chosen),
      html("div", { class: "pair" },
        html("div", {}, termsSection(chosen, rows.redraw), nearestSection(chosen)),
        html("div", {}, data.groups.length > 0 && prevalenceSection(chosen), bestSection(chosen)))));
}

function stabilityInWords(k) {
  if (data.nChains === 1) return "One chain cannot show whether another run would find this topic.";
  const found = topics[k].chains === data.nChains ? "Every chain found this topic on its own." : "Most chains found this topic. Its figures leave out the others.";
  if (topics[k].reliable) return `Reliable: expect a fit with another seed to have it too. ${found}`;
  if (isRare(k)) return "Half of the chains or more did not find this topic. Treat it as one reading among several.";
  return `${found} But a fit with another seed may lack it, or word it differently.`;
}

function topicFacts(k) {
  const topic = topics[k];
  const fact = (figure, caption) => html("div", {}, html("b", { class: "figure" }, figure), html("span", { class: "quiet" }, caption));
  return html("section", {},
    html("h2", { class: "title" }, chip(k), html("span", {}, label(k, 5))),
    html("div", { class: "facts" },
      fact(percent(topic.share), `of tokens (${percent(topic.lower)} to ${percent(topic.upper)})`),
      fact(`${topic.chains} of ${data.nChains}`, "chains found it"),
      fact(fixed(topic.overlap, 2), "overlap across chains"),
      fact(fixed(topic.npmi, 2), "coherence (NPMI)"),
      fact(fixed(topic.exclusivity, 2), "exclusivity")),
    html("p", { class: isRare(k) && "warning" }, stabilityInWords(k)));
}

function termsSection(k, changed) {
  const chart = live(() => [
    bars(k, rankedTerms(k).map(([term, ...figures]) => [html("a", { href: searchLink(term) }, term), ...figures, term])),
    note(`Each term's probability in the topic, with its ${mass} credible interval. `,
      `Ranked by relevance ${data.relevances[choices.relevance]}.`)]);
  const oninput = (event) => { choices.relevance = +event.target.value; chart.redraw(); changed(); };
  const slider = html("input", { type: "range", min: 0, max: data.relevances.length - 1, value: choices.relevance, "aria-label": "Relevance", oninput });
  return html("section", { id: "terms" },
    html("div", { class: "controls" }, html("h2", {}, "Terms"), html("label", { class: "quiet" }, "distinctive", slider, "probable")),
    chart);
}

function prevalenceSection(k) {
  const meanings = [
    "the mean over these very documents.",
    "the mean in a population that these documents were drawn from. It is too narrow for a group of only a few.",
  ];
  const chart = live(() => [
    prevalenceChart(k),
    note(`The topic's mean proportion of a document. The ${mass} credible intervals are of ${meanings[choices.population]}`)]);
  const scopes = [[0, "these documents"], [1, "their population"]];
  return html("section", { id: "prevalence" },
    html("h2", {}, "Prevalence"),
    html("div", { class: "controls" },
      columnMenu(chart.redraw),
      menu("Intervals of", scopes, choices.population, (scope) => { choices.population = scope; chart.redraw(); })),
    chart);
}

function bestSection(k) {
  const [places, proportions] = documents.best[k];
  return section("Best documents",
    places.map((d, rank) => documentRow(d, html("span", { class: "figure quiet" }, percent(proportions[rank])))),
    html("p", {}, html("a", { href: `#documents/${k}` }, "More documents with this topic")));
}

function nearestSection(k) {
  return topics.length > 1 && section("Nearest topics",
    topics[k].nearest.map(([other, overlap]) => topicRow(other, html("span", { class: "figure quiet" }, fixed(overlap, 2)))),
    note("The overlap of two topics' terms runs from 0, for none shared, to 1."));
}

function mapPage() {
  return section("Topic map",
    note("A circle's area is the topic's share, and lines join each topic to the two that are most like it. ",
      "Long distances mean little. A dashed circle was found by half of the chains or fewer."),
    html("div", { class: "scroll", style: "max-height:none" }, mapChart()));
}

function groupsPage() {
  const table = live(() => {
    const { labels, sizes, means, bounds } = data.groups[choices.column];
    const cells = (k) => {
      const most = Math.max(...means[k], 1e-9);
      return means[k].map((mean, g) => html("td", {
        style: `background:color-mix(in srgb, var(--accent) ${((55 * mean) / most).toFixed(0)}%, transparent)`,
        title: `${labels[g]}: ${percent(mean)} (${bounds[choices.population].map((bound) => percent(bound[k][g])).join(" to ")})`,
      }, (100 * mean).toFixed(topics.length > 50 ? 1 : 0)));
    };
    const heads = labels.map((text, g) =>
      html("th", { title: `${text}, ${counted(sizes[g], "document")}` }, html("span", { class: "clip" }, text)));
    return html("table", { class: "heat" },
      html("thead", {}, html("tr", {}, html("th"), heads)),
      html("tbody", {}, orderedTopics().map((k) => html("tr", {}, html("th", {}, topicRow(k, html("span", { class: isRare(k) ? "figure warning" : "figure quiet" }, recurrence(k)))), cells(k)))));
  }, { class: "scroll" });
  return html("section", {},
    html("div", { class: "controls" }, html("h2", {}, "Prevalence"), columnMenu(table.redraw), orderMenu(table.redraw)),
    note("Each topic's mean percentage of a document, shaded within its row. Open a topic for the intervals."),
    table);
}

