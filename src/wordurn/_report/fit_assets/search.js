// Documents by the words of their text, and by the terms that the model counted in them.

let foldedTexts, foldedDetails, foldedTerms;
const termNumbers = new Map(data.vocabulary.map(([term], number) => [term, number]));

// What a sentence puts around a word. The signs of C++, #metoo and $5 are part of it.
const PUNCTUATION = /[.,;:?!¿¡()[\]{}'‘…。、،؟।—]/g;
const AROUND = new RegExp(`^(?:${PUNCTUATION.source}|[-–])+|(?:${PUNCTUATION.source}|[-–])+$`, "g");

// Chinese has no spaces, so one run of it may be several words.
function wordsIn(text) {
  return text.split(/[\s_]+/).map((run) => run.replace(AROUND, "")).filter(Boolean).flatMap((run) => {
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
  const marks = (fold(query).match(PUNCTUATION) ?? []).join("");
  const finders = parts.map((part) => finder(part, marks));
  const phrase = parts.length > 1 && pieces.length === 1 && documents.hasWordOrder && finder(words, marks);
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

// How often each of the texts holds all of the finders' words.
function matches(places, finders, textOf) {
  const times = new Map();
  for (const d of places) {
    let fewest = Infinity;
    for (const find of finders) if (fewest) fewest = Math.min(fewest, find(textOf(d)).length);
    if (fewest) times.set(d, fewest);
  }
  return times;
}

// The documents with the phrase in their text, those with its words, and those that match only with their ids and metadata.
function searchDocuments({ finders, phrase }) {
  foldedTexts ??= documents.texts.map(fold);
  foldedDetails ??= listed.map((d) => fold([documents.ids[d], ...documents.columns.map(([, cells]) => cells[d])].join("\0")));
  const apart = matches(listed, finders, (d) => foldedTexts[d]);
  const others = listed.filter((d) => !apart.has(d) && finders.some((find) => find(foldedDetails[d]).length));
  const together = matches(phrase ? apart.keys() : [], [phrase], (d) => foldedTexts[d]);
  for (const d of together.keys()) apart.delete(d);
  return { together, apart, elsewhere: matches(others, finders, (d) => `${foldedDetails[d]}\0${foldedTexts[d]}`) };
}

const CONTEXT = 10; // Tokens on either side of a match.

// Where a document has the query's terms: its longest runs of them, each as [start, end].
function longestRuns(d, inQuery) {
  const runs = [];
  for (let token = documents.offsets[d]; token < documents.offsets[d + 1]; token++) {
    if (!inQuery[tokens.terms[token]]) continue;
    const [start, end] = runs.at(-1) ?? [];
    if (end === token && tokens.terms[start] !== tokens.terms[token]) runs.at(-1)[1]++;
    else runs.push([token, token + 1]);
  }
  const longest = greatest(runs.map(([start, end]) => end - start));
  return runs.filter(([start, end]) => end - start === longest);
}

// Each topic's share of the passages that match. A phrase's own words would give their usual topics, and not its.
function topicShares(times, { words }) {
  const sought = words.flatMap((word) => [word, ...word.split(HYPHEN), word.split(HYPHEN).join("")]).map((word) => baseForms.get(word) ?? word);
  const isSought = (piece) => sought.some((word) => (/.\*$/.test(word) ? piece.startsWith(word.slice(0, -1)) : piece === word));
  const inQuery = foldedTerms.map((term) => term.split(/[_ ]/).every(isSought));
  const weights = topics.map(() => 0);
  for (const [d, weight] of times) {
    const runs = documents.hasWordOrder ? longestRuns(d, inQuery) : [];
    for (const [start, end] of runs) {
      const near = tokens.topics.subarray(Math.max(start - CONTEXT, documents.offsets[d]), Math.min(end + CONTEXT, documents.offsets[d + 1]));
      for (const k of near) weights[k] += weight / runs.length / near.length;
    }
    if (!runs.length) for (const k of mainTopics(d, 0)) weights[k] += weight * proportionOf(d, k);
  }
  const total = weights.reduce((a, b) => a + b);
  return allTopics.filter((k) => weights[k]).map((k) => [k, weights[k] / total]).sort((a, b) => b[1] - a[1]);
}

function topicsOfMatches(query, times, focus) {
  const shares = topicShares(times, focus);
  const rows = () => [[...TOPIC_HEADS, "share"], ...shares.map(([k, share]) => [...topicCells(k), +share.toFixed(4)])];
  return shares.length > 0 && html("section", { id: "match-topics" }, html("h2", {}, "Topics of the matches"),
    shares.filter(([, share], rank) => rank === 0 || (rank < 6 && share >= 0.02)).map(([k, share]) => topicRow(k, amount(percent(share)))),
    note(documents.hasWordOrder ? `The topics of each match and the ${CONTEXT} tokens on either side. If the model did not count its words, those of its document.`
      : "The topics of the documents that match."),
    saveButtons({ title: () => `Topics of the matches of ${query}`, rows }));
}

function termTopics([term, times, shares]) {
  return html("div", {},
    html("p", {}, html("a", { href: address("term", term) }, term), amount(` · ${counted(times, "token")}`)),
    shares.map(([k, share]) => topicRow(k, amount(`${share}%`))));
}

function termsOfSearch(heading, title, terms) {
  const rows = () => [["term", "count", ...TOPIC_HEADS, "share"],
    ...terms.flatMap(([term, times, shares]) => shares.map(([k, share]) => [term, times, ...topicCells(k), share / 100]))];
  return section(heading, note("With the share that its main topics take of all of each term's tokens, in any phrase."), paged(terms, termTopics, 6), saveButtons({ title: () => title, rows }));
}

function searchPage(query = "") {
  const focus = searchFocus(query);
  if (!focus) return topicsPage();
  const terms = matchingTerms(focus);
  const { together, apart, elsewhere } = searchDocuments(focus);
  const named = allTopics.filter((k) => focus.finders.every((find) => find(fold(nameOf(k))).length));
  const results = (times, how) => {
    const places = [...times.keys()].sort((a, b) => times.get(b) - times.get(a));
    return places.length > 0 && html("section", { class: "results" },
      controls(html("h2", {}, counted(places.length, "document") + how), saveDocuments(`Search ${query}${how}`, places, focus, ["matches"], (d) => [times.get(d)])),
      paged(places, (d) => documentRow(d, focus), 15));
  };
  const ofTopics = [
    named.length > 0 && html("section", { id: "named" }, html("h2", {}, "Topics of that name"), named.map((k) => topicRow(k, recurrence(k)))),
    topicsOfMatches(query, together.size ? together : apart, focus),
  ].filter(Boolean);
  const ofTerms = terms.length > 0 && termsOfSearch(counted(terms.length, "term"), `Terms for ${query}`, terms);
  const hasSide = ofTopics.length > 0 || ofTerms;
  const nothing = !apart.size && !together.size && !elsewhere.size && section(hasSide ? "No document matches" : "Nothing matches",
    note("Search finds whole words, in any letter case. End a word with * for any ending, as in tax*, and put a phrase in quotation marks."));
  entitle(`Search: ${query}`);
  return html("div", { class: hasSide ? "pair search" : "narrow" },
    html("div", {}, ofTopics),
    html("div", { class: "documents" }, coverageWarning(),
      !documents.hasWordOrder && focus.words.length > 1 && warning("The original texts were not kept, so search finds the words but cannot find them as a phrase."),
      nothing, results(together, " with the phrase"), results(apart, focus.phrase ? " with the words apart" : ""), results(elsewhere, " by id or metadata")),
    html("div", {}, ofTerms));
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
      controls(html("h2", {}, `${counted(places.length, "document")} with “${term}”`), saveDocuments(entitle(`Documents with “${term}”`), places, focus, ["count", ...TOPIC_HEADS], cells)),
      note("With how often each holds it, and the term's likeliest topic there.", k !== null && ` Those in which that is topic ${k} come first.`),
      coverageWarning(),
      paged(places, (d) => documentRow(d, focus, [amount(`×${count(held.get(d).times)}`), chip(held.get(d).topic)]), 15)),
    termsOfSearch("Its topics", `Topics of “${term}”`, [data.vocabulary[number]]));
}
