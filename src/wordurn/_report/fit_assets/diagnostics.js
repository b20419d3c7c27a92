const GLOSSARY = {
  Chain: "One run of the sampler, independent of the others. A topic that many chains find is not an accident of the random seed.",
  Draw: "One state of a chain that was kept. Estimates and intervals come from the draws.",
  Sweep: "One pass of a chain, in which every word gets a topic anew.",
  Token: "One occurrence of a word. The distinct words that the model counts are its terms.",
  "Credible interval": `The range that holds a quantity with probability ${mass}, if the model is right.`,
  Reliable: "A topic that a fit with another seed can be expected to have too.",
  Overlap: "How alike two topics' terms are, from 0, for none shared, to 1.",
  "NPMI (coherence)": "Normalised pointwise mutual information: whether a topic's top ten terms occur in the same documents. It is 0 if they meet by chance alone, and 1 if they always do.",
  "Log joint": "How well a chain's present topics account for the words. Higher is better.",
  "R-hat": "The spread between chains, or between the halves of one, against the spread within them. Near 1, they agree.",
  "Nested R-hat": "The shift of all the chains together, from the first half of the draws to the second, against their spread. Near 1, they have settled.",
  "Effective draws": "How many independent draws a chain's are worth.",
};

function traceFigure() {
  const { step, chains } = data.logJoint;
  const series = chains.map((values, chain) => ({ name: `Chain ${chain}`, hue: chain, points: values.map((value, place) => ({ x: place * step, value })) }));
  const xTicks = ticks(0, Math.max((chains[0].length - 1) * step, 5)).map((draw) => [draw, count(draw)]);
  return figure({
    title: () => "The log joint of each chain, draw by draw",
    caption: "A settled chain is level. Chains at different levels have found different sets of topics.",
    draw: lineChart(series, { xTicks, yText: count, fromZero: false }),
    rows: () => [["chain", "draw", "log_joint"], ...series.flatMap(({ points }, chain) => points.map(({ x, value }) => [chain, x, value]))],
  });
}

function diagnosticsPage() {
  const { findings: [answer, ...findings], chains } = data.diagnostics;
  const tallies = [...new Set(topics.map((topic) => topic.chains))].sort((a, b) => b - a);
  const link = (k) => html("a", { href: address("topics", k) }, chip(k));
  const saveMethods = () => download(fileName("methods", "txt"), `${data.methods}\n`, "text/plain");
  entitle("Diagnostics");
  return html("div", { class: "narrow" },
    section("Can these topics be trusted?",
      html("p", { class: "answer" }, answer),
      note("A chain is one independent run of the sampler. The other technical words are explained below."),
      html("ul", { class: "findings" }, findings.map((finding) => html("li", {}, finding)))),
    data.nChains > 1 && section("Which topics recur",
      tallies.map((tally) => [note(`In ${tally} of ${data.nChains} chains`), html("div", { class: "chips" }, allTopics.filter((k) => topics[k].chains === tally).map(link))]),
      note(DOUBTS)),
    section("What the words mean", html("dl", {}, Object.entries(GLOSSARY).map(([word, meaning]) => [html("dt", {}, word), html("dd", {}, meaning)]))),
    section("The log joint of each chain, draw by draw",
      traceFigure(),
      table(["Chain", "Tuning sweeps", "Mean", "Change between halves", "Effective draws", "Settled"],
        chains.map((row) => [`Chain ${row.chain}`, count(row.tuning), count(Math.round(row.log_joint)), fixed(row.change, 1),
          fixed(row.ess, 0), row.settled == null ? "unknown" : row.settled ? "yes" : "no"])),
      saveButtons({ title: () => "Chains", rows: () => [Object.keys(chains[0]), ...chains.map(Object.values)] })),
    section("How this fit was made",
      html("p", { id: "methods" }, data.methods),
      html("p", {}, html("code", {}, data.model)),
      note(data.contents),
      html("div", { class: "save quiet" }, "Save", html("button", { onclick: saveMethods }, "Text"))));
}
