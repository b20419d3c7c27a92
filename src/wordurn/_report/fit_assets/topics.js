const ORDERS = {
  number: () => 0,
  share: (a, b) => b.share - a.share,
  stability: (a, b) => b.reliable - a.reliable || b.chains - a.chains || b.overlap - a.overlap,
  coherence: (a, b) => b.npmi - a.npmi,
};
const largestShare = greatest(topics.map((topic) => topic.share));

function orderedTopics() {
  const compare = ORDERS[chosen("order", Object.keys(ORDERS))];
  return allTopics.toSorted((a, b) => compare(topics[a], topics[b]));
}

function sharesFigure() {
  const order = orderedTopics();
  const figures = ["share", "lower", "upper", "overlap", "npmi", "exclusivity"];
  const row = (k) => ({ label: () => captionOf(k), hue: k, estimates: [{ ...topics[k], value: topics[k].share }] });
  return {
    title: () => "Topics",
    variant: `by ${chosen("order", Object.keys(ORDERS))}`,
    caption: `Each topic's share of the tokens, with its ${mass} credible interval.${DOUBTS}`,
    draw: rowChart(order.map(row), [{}]),
    rows: () => [[...TOPIC_HEADS, ...figures], ...order.map((k) => [...topicCells(k), ...figures.map((name) => topics[k][name])])],
  };
}

function listRow(k, current) {
  return html("a", { class: "row", href: address("topics", k), "aria-current": k === current && "true" },
    chip(k),
    html("span", { class: "grow" },
      labelled(k, 4),
      html("span", { class: "meter quiet" },
        html("span", { class: `track ${colour(k)}` }, html("i", { style: `width:${((100 * topics[k].share) / largestShare).toFixed(2)}%` })),
        html("span", { class: "figure" }, percent(topics[k].share)),
        recurrence(k))));
}

function topicsPage(argument) {
  const order = orderedTopics();
  const k = argument ? placeAmong(argument, topics.length) : order[0];
  if (k === null) return notFound(`topic ${argument}: its topics are numbered 0 to ${topics.length - 1}`);
  entitle(argument ? `T${titleOfTopic(k).slice(1)}` : "Topics");
  const related = [nearestSection(k), correlatedSection(k)];
  const byMetadata = [
    ...versionSections(k),
    data.effects && topicEffectsSection(k),
    data.groups.length > 0 && html("section", { id: "prevalence" }, html("h2", {}, "Prevalence"), controls(groupMenus()), prevalenceFigure(k)),
  ].filter(Boolean);
  return html("div", { class: argument ? "split opened" : "split" },
    html("section", { class: "list" },
      controls(choiceMenu("Order by", "order", Object.keys(ORDERS)), saveButtons(sharesFigure())),
      order.map((other) => listRow(other, k))),
    html("div", { class: "detail" },
      html("a", { class: "back", href: "#topics" }, "← All topics"),
      topicFacts(k),
      html("div", { class: "pair" },
        html("div", {}, termsSection(k), topics[k].seeds && seedsSection(k), byMetadata.length ? byMetadata : related),
        html("div", {}, bestSection(k), byMetadata.length > 0 && related))));
}

function stabilityInWords(k) {
  if (data.diagnostics.cut_short) return "Not reliable: the run was cut short.";
  if (data.diagnostics.reliable === null) return "The chains are too few to show whether a fit with another seed would have this topic.";
  const how = topics[k].chains === data.nChains ? "Every chain found this topic on its own." : "Most chains found this topic. Its figures leave out the others.";
  if (topics[k].reliable) return `Reliable: expect a fit with another seed to have it too. ${how}`;
  const found = 2 * topics[k].chains > data.nChains ? how : "Half of the chains or more did not find it.";
  return `Not reliable: a fit with another seed may lack this topic, or word it differently. Treat it as one reading among several. ${found}`;
}

function topicFacts(k) {
  const topic = topics[k];
  const fact = (value, caption) => html("div", {}, html("b", { class: "figure" }, value), html("span", { class: "quiet" }, caption));
  return html("section", {},
    html("div", { class: "controls" }, html("h2", { class: "title" }, chip(k), labelled(k, 5)), nameBox(k)),
    topic.seeds?.failure && warning(topic.seeds.failure),
    html("p", { class: isDoubtful(k) && "warning" }, stabilityInWords(k)),
    html("div", { class: "facts" },
      fact(percent(topic.share), `of all tokens (${mass} interval: ${percent(topic.lower)} to ${percent(topic.upper)})`),
      fact(`${topic.chains} of ${data.nChains}`, "chains found it. A chain is one independent run of the sampler."),
      fact(fixed(topic.overlap, 2), "overlap: how alike the chains' versions are, from 0 to 1"),
      fact(fixed(topic.npmi, 2), "coherence (NPMI): how much its top terms occur together, from −1 to 1"),
      fact(fixed(topic.exclusivity, 2), "exclusivity: how far it has its top terms to itself, up to 1")));
}

function termsSection(k) {
  const weights = data.rankings.filter((ranking) => ranking !== "frex");
  const chosenRanking = () => chosen("ranking", [0.6, ...data.rankings]);
  const chart = live(() => {
    const ranking = chosenRanking();
    const terms = topics[k].rankings[data.rankings.indexOf(ranking)].map((place) => topics[k].terms[place]);
    const how = ranking === "frex" ? "FREX, which asks that a term be both frequent and exclusive" : ranking === 1 ? "probability" : `relevance ${ranking}`;
    return figure({
      variant: `by ${how.split(",")[0]}`,
      title: () => `Terms of ${titleOfTopic(k)}`,
      caption: `Each term's probability in the topic, with its ${mass} credible interval. Ranked by ${how}.`,
      warnings: topics[k].seeds?.failure ? ["The seeds did not take. A high place for one of them is the prior's doing."] : [],
      draw: rowChart(terms.map(([term, value, lower, upper]) => ({ label: term, href: address("term", term, k), estimates: [{ value, lower, upper }] })), [{ hue: k }]),
      rows: () => [[...TOPIC_HEADS, "rank", "term", "probability", "lower", "upper", "relevance"], ...terms.map((term, place) => [...topicCells(k), place + 1, ...term, ranking])],
    });
  });
  const isFrex = chosenRanking() === "frex";
  const frex = html("input", { type: "checkbox", checked: isFrex, onchange: () => { slider.value = slider.max; rank(); } });
  let sliding = false; // One drag is one step in the history.
  const slider = html("input", {
    type: "range", min: 0, max: weights.length - 1, value: weights.indexOf(isFrex ? 1 : chosenRanking()), "aria-label": "Relevance",
    oninput: () => { frex.checked = false; rank(); sliding = true; },
    onchange: () => { sliding = false; },
  });
  function rank() {
    choose({ ranking: frex.checked ? "frex" : weights[slider.value] }, { step: !sliding });
    chart.redraw();
    drawCharts();
  }
  return html("section", { id: "terms" },
    controls(html("h2", {}, "Terms"), html("label", { class: "quiet" }, "distinctive", slider, "probable"), html("label", { class: "quiet" }, frex, "FREX")),
    chart);
}

function seedsSection(k) {
  const { words, topDocuments } = topics[k].seeds;
  const rows = () => [[...TOPIC_HEADS, ...Object.keys(words[0])], ...words.map((word) => [...topicCells(k), ...Object.values(word)])];
  return html("section", { id: "seeds" }, html("h2", {}, "Seed words"),
    table(["Seed", "Tokens", "Held", "Rank", "Documents"], words.map(({ term, count: all, held, rank, top_documents: top }) =>
      [term, count(all), count(Math.round(held)), count(rank), `${top} of ${topDocuments}`])),
    note("Each seed's tokens in the corpus, how many of them the topic holds, its rank here by those alone, and how many of the topic's top documents use it. "
      + "The terms' probabilities also count the prior, which favours seeds."),
    saveButtons({ title: () => `Seeds of topic ${k}`, rows }));
}

function bestSection(k) {
  const [places, proportions] = documents.best[k];
  const proportion = (d) => proportions[places.indexOf(d)];
  return section("Best documents",
    places.map((d) => documentRow(d, topicFocus(k), amount(percent(proportion(d))))),
    note("Copies of one document are listed once."),
    html("p", { class: "more" }, html("a", { href: address("documents", k) }, "More documents with this topic")),
    saveDocuments(`Best documents of ${titleOfTopic(k)}`, places, topicFocus(k), [...TOPIC_HEADS, "proportion"], (d) => [...topicCells(k), proportion(d)]));
}

function nearestSection(k) {
  const rows = () => [[...TOPIC_HEADS, "overlap"], ...topics[k].nearest.map(([other, overlap]) => [...topicCells(other), overlap])];
  return topics.length > 1 && section("Nearest topics",
    topics[k].nearest.map(([other, overlap]) => topicRow(other, amount(fixed(overlap, 2)))),
    note("The overlap of two topics' terms runs from 0, for none shared, to 1."),
    saveButtons({ title: () => `Nearest to ${titleOfTopic(k)}`, rows }));
}
