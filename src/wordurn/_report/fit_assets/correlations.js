// Which topics share documents.

const SHOWN_PAIRS = 20;
const pairs = data.correlations
  .map(([topic, other, value, lower, upper, unrelated]) => ({ topic, other, value, lower, upper, unrelated }))
  .sort((a, b) => b.value - a.value);
const pairsOf = (k) => pairs.filter(({ topic, other }) => topic === k || other === k).map((pair) => ({ ...pair, topic: k, other: pair.topic + pair.other - k }));
const correlationRows = (some) => [[...TOPIC_HEADS, ...TOPIC_HEADS.map((head) => (head === "topic" ? "other" : `other_${head}`)), "correlation", "lower", "upper", "unrelated"],
  ...some.map(({ topic, other, value, lower, upper, unrelated }) => [...topicCells(topic), ...topicCells(other), value, lower, upper, unrelated])];

function correlatedSection(k) {
  const some = pairsOf(k).slice(0, 3);
  return some.length > 0 && html("section", { id: "correlated" }, html("h2", {}, "Most correlated topics"),
    some.map(({ other, value }) => topicRow(other, amount(fixed(value, 2)))),
    html("p", { class: "more" }, html("a", { href: address("correlations", k) }, "All its correlations, and how to read them")),
    saveButtons({ title: () => `Topics most correlated with ${titleOfTopic(k)}`, rows: () => correlationRows(some) }));
}

function correlationsPage(argument) {
  const k = argument ? placeAmong(argument, topics.length) : null;
  if (argument && k === null) return notFound(`topic ${argument}`);
  const ends = ["highest", "lowest"];
  const all = k === null ? pairs : pairsOf(k);
  const end = chosen("pairs", ends);
  const ordered = end === "highest" ? all : all.toReversed();
  const drawn = ordered.slice(0, SHOWN_PAIRS);
  const title = () => `The ${end} correlations ${k === null ? "between topics" : `of ${titleOfTopic(k)}`}`;
  const intervals = (drawn.some(({ lower }) => lower !== null) ? `, with its ${mass} interval, which takes the documents as independent.` : ".")
    + (drawn.some(({ lower }) => lower === null) ? " For the intervals that the page has too few draws for, run wordurn topics FIT --correlations." : "");
  const row = (pair) => ({
    label: () => (k === null ? `${captionOf(pair.topic)} and ${captionOf(pair.other)}` : captionOf(pair.other)),
    href: address("correlations", k === null ? pair.topic : pair.other),
    estimates: [pair],
    reference: pair.unrelated,
  });
  return html("section", { class: "narrow", id: "correlations" },
    controls(html("h2", {}, entitle(title())), topicMenu("correlations", k, "all"), choiceMenu("First", "pairs", ends)),
    figure({
      title,
      caption: `The correlation over documents between two topics' proportions${intervals} Proportions add up to 1, so even topics that have `
        + "nothing to do with each other are negatively correlated, by as much as ▲\u00a0marks."
        + (drawn.length < all.length ? ` These are ${drawn.length} of the ${count(all.length)} pairs, and the CSV file has all.` : "") + DOUBTS,
      draw: rowChart(drawn.map(row), [{ hue: 0 }], CORRELATIONS),
      rows: () => correlationRows(ordered),
    }));
}
