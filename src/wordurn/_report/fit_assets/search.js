// Documents by the words of their text, and by the terms that the model counted in them.

let haystacks, foldedTerms;
const termNumbers = new Map(data.vocabulary.map(([term], number) => [term, number]));

// Chinese has no spaces, so one run of it may be several words.
function wordsIn(text) {
  return text.split(/[\s_]+/).filter(Boolean).flatMap((run) => {
    if (!/\p{sc=Han}/u.test(run)) return run;
    const words = [...new Intl.Segmenter("zh", { granularity: "word" }).segment(run)].map(({ segment }) => segment);
    return words.some((word) => word.length < 2) ? run : words;
  });
}

// Every part must match. A part is a word, or the words between quotation marks.
function searchFocus(query) {
  const pieces = fold(query).split(/["“”„«»]/);
  const words = pieces.flatMap(wordsIn);
  const isQuoted = (place) => place % 2 && documents.hasWordOrder;
  const parts = pieces.flatMap((piece, place) => (isQuoted(place) ? [wordsIn(piece)] : wordsIn(piece).map((word) => [word]))).filter((part) => part.length);
  const finders = parts.map(finder);
  const phrase = parts.length > 1 && pieces.length === 1 && documents.hasWordOrder && finder(words);
  const spans = (d) => {
    const together = phrase ? spansIn(documents.texts[d], [phrase]) : [];
    return together.length ? together : spansIn(documents.texts[d], finders);
  };
  return words.length > 0 && { address: ["search", query], words, finders, phrase, spans };
}

function termFocus(term) {
  const number = termNumbers.get(term);
  return number !== undefined && { address: ["term", term], spans: (d) => tokenSpans(d).filter(([, , token]) => tokens.terms[token] === number) };
}

// Those that are the query or one of its words, and then those that hold it or one of its parts.
function matchingTerms({ words, finders }) {
  foldedTerms ??= data.vocabulary.map(([term]) => fold(term));
  const whole = finder(words);
  const closeness = (term) => (whole(term).length ? 2 : +finders.some((find) => find(term).length));
  const scores = foldedTerms.map((term) => closeness(term) && closeness(term) + 2 * (words.includes(term) || term === words.join("_")));
  return range(scores.length).filter((t) => scores[t]).sort((a, b) => scores[b] - scores[a]).map((t) => data.vocabulary[t]);
}

// How often each document holds all of the finders' words.
function matches(places, finders) {
  haystacks ??= listed.map((d) => fold([documents.texts[d], documents.ids[d], ...documents.columns.map(([, cells]) => cells[d])].join("\0")));
  const times = new Map();
  for (const d of places) {
    let fewest = Infinity;
    for (const find of finders) if (fewest) fewest = Math.min(fewest, find(haystacks[d]).length);
    if (fewest) times.set(d, fewest);
  }
  return times;
}

function termTopics([term, times, shares]) {
  return html("div", {},
    html("p", {}, html("a", { href: address("term", term) }, term), amount(` · ${counted(times, "token")}`)),
    shares.map(([k, share]) => topicRow(k, amount(`${share}%`))));
}

function termsOfSearch(title, file, terms) {
  const rows = () => [["term", "count", ...TOPIC_HEADS, "share"],
    ...terms.flatMap(([term, times, shares]) => shares.map(([k, share]) => [term, times, ...topicCells(k), share / 100]))];
  return section(title, note("With the share of each term's tokens that its main topics take."), paged(terms, termTopics, 6), saveButtons({ file, rows }));
}

function searchPage(query = "") {
  const focus = searchFocus(query);
  if (!focus) return topicsPage();
  const terms = matchingTerms(focus);
  const apart = matches(listed, focus.finders);
  const together = focus.phrase ? matches(apart.keys(), [focus.phrase]) : new Map();
  for (const d of together.keys()) apart.delete(d);
  const results = (times, how, file) => {
    const places = [...times.keys()].sort((a, b) => times.get(b) - times.get(a));
    return places.length > 0 && html("section", { class: "results" },
      controls(html("h2", {}, counted(places.length, "document") + how), saveDocuments(file, places, focus, ["matches"], (d) => [times.get(d)])),
      paged(places, (d) => documentRow(d, focus), 15));
  };
  const nothing = !apart.size && !together.size && section(terms.length ? "No document matches" : "Nothing matches",
    note("Search finds whole words, in any letter case. End a word with * for any ending, as in tax*, and put a phrase in quotation marks."));
  return html("div", { class: terms.length ? "pair" : "narrow" },
    html("div", {}, coverageWarning(),
      !documents.hasWordOrder && focus.words.length > 1 && warning("The original texts were not kept, so search finds the words but cannot find them as a phrase."),
      nothing, results(together, " with the phrase", "search phrase"), results(apart, focus.phrase ? " with the words apart" : "", "search")),
    terms.length > 0 && termsOfSearch(counted(terms.length, "term"), "search terms", terms));
}

// The documents that hold a term. Coming from a topic, those that use it in that topic are first.
function termPage(term, argument) {
  const [focus, number, k] = [termFocus(term), termNumbers.get(term), placeAmong(argument, topics.length)];
  if (!focus) return notFound(`term “${term ?? ""}”`);
  if (argument && k === null) return notFound(`topic ${argument}`);
  const held = new Map();
  for (const d of listed) {
    for (let token = documents.offsets[d]; token < documents.offsets[d + 1]; token++) {
      if (tokens.terms[token] === number) held.set(d, { times: (held.get(d)?.times ?? 0) + 1, topic: tokens.topics[token] });
    }
  }
  const inTopic = (d) => held.get(d).topic === k;
  const places = [...held.keys()].sort((a, b) => inTopic(b) - inTopic(a) || held.get(b).times - held.get(a).times);
  const cells = (d) => [held.get(d).times, ...topicCells(held.get(d).topic)];
  return html("div", { class: "pair" },
    html("section", { class: "results" },
      controls(html("h2", {}, `${counted(places.length, "document")} with “${term}”`), saveDocuments("documents with term", places, focus, ["count", ...TOPIC_HEADS], cells)),
      note("With how often each holds it, and the term's likeliest topic there.", k !== null && ` Those in which that is topic ${k} come first.`),
      coverageWarning(),
      paged(places, (d) => documentRow(d, focus, [amount(`×${count(held.get(d).times)}`), chip(held.get(d).topic)]), 15)),
    termsOfSearch("Its topics", "topics of term", [data.vocabulary[number]]));
}
