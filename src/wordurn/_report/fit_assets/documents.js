const listed = range(documents.ids.length);
const titleOf = (d) => (documents.hasTitles && documents.columns[0][1][d]) || `Document ${documents.ids[d]}`;
const textOf = (d) => documents.texts[d]?.[0] ?? "";
const proportionOf = (d, k) => documents.proportions[d][documents.topics[d].indexOf(k)] ?? 0;
const fold = (text) => text.normalize("NFKC").toLowerCase();

function mainTopics(d, least) {
  if (!documents.lengths[d]) return [];
  return documents.topics[d].filter((k, rank) => rank === 0 || proportionOf(d, k) >= least);
}

function details(d, separator) {
  const columns = documents.columns.slice(+documents.hasTitles).filter(([, cells]) => cells[d]);
  return columns.map(([name, cells]) => (separator ? `${name}${separator}${cells[d]}` : cells[d]));
}

function documentRow(d, after, from = 0) {
  const opening = documents.hasWordOrder && textOf(d) && (from ? "…" : "") + textOf(d).slice(from, from + 200);
  const facts = details(d).slice(0, 4).map((cell) => ` · ${cell}`);
  return html("a", { class: "row", href: `#document/${d}` },
    html("span", { class: "grow" },
      html("span", { class: "clip" }, titleOf(d), html("span", { class: "quiet" }, facts)),
      html("span", { class: "clip quiet", dir: "auto" }, opening)),
    after ?? mainTopics(d, 0.15).slice(0, 2).map((k) => chip(k)));
}

function coverage() {
  const withText = documents.texts.filter(Boolean).length;
  const cut = documents.texts.some((text) => text?.[2] > 0);
  if (withText === data.nDocuments && !cut) return null;
  const some = listed.length === data.nDocuments ? "all" : `${count(listed.length)} of`;
  return note(`This page lists ${some} ${counted(data.nDocuments, "document")}, `,
    `and holds the ${cut ? "text or its opening" : "text"} for ${count(withText)} of them.`);
}

function documentsPage(argument) {
  const k = argument && topics[+argument] ? +argument : null;
  const options = [[null, "any"], ...range(topics.length).map((topic) => [topic, `${topic}: ${label(topic, 4)}`])];
  const shown = k === null ? listed
    : listed.filter((d) => mainTopics(d, 0.1).includes(k)).sort((a, b) => proportionOf(b, k) - proportionOf(a, k));
  const share = (d) => (k === null ? null : chip(k, ` · ${percent(proportionOf(d, k))}`));
  return html("section", { class: "narrow" },
    html("div", { class: "controls" },
      html("h2", {}, counted(shown.length, "document")),
      menu("Topic", options, k, (topic) => { location.hash = topic === null ? "documents" : `documents/${topic}`; })),
    k !== null && note("Those in which it is the largest topic, or makes up a tenth or more."),
    coverage(),
    paged(shown, (d) => documentRow(d, share(d))));
}

function colouredText(d, onclick) {
  const [text, marks] = documents.texts[d];
  const characters = [...text]; // Positions count code points, as Python's do.
  const box = html("div", { class: "text", dir: "auto", onclick });
  let end = 0;
  for (let place = 0; place < marks.length; place += 3) {
    const [gap, length, k] = marks.slice(place, place + 3);
    const start = end + Math.max(gap, 0);
    box.append(characters.slice(end, start).join(""));
    end += gap + length;
    box.append(html("mark", { style: colour(k), "data-topic": k, title: `Topic ${k}` }, characters.slice(start, end).join("")));
  }
  box.append(characters.slice(end).join(""));
  return box;
}

function documentPage(argument) {
  const d = +argument in listed ? +argument : 0;
  let isolated = null;
  const legend = live(() => mainTopics(d, 0.03).map((k) =>
    html("button", { "aria-pressed": String(k === isolated), onclick: () => isolate(k) },
      chip(k), html("span", { class: "clip" }, label(k, 3)), html("span", { class: "figure quiet" }, percent(proportionOf(d, k))))),
  { class: "legend" });
  const picked = live(() => isolated !== null && topicRow(isolated), { class: "picked" });
  const text = documents.texts[d] && colouredText(d, ({ target }) => target.dataset.topic && isolate(+target.dataset.topic));
  function isolate(k) {
    isolated = k === isolated ? null : k;
    for (const mark of text?.children ?? []) mark.classList.toggle("dim", isolated !== null && +mark.dataset.topic !== isolated);
    legend.redraw();
    picked.redraw();
  }
  const left = documents.texts[d]?.[2];
  return html("section", { class: "narrow" },
    html("h2", { class: "title" }, titleOf(d)),
    note([`id: ${documents.ids[d]}`, ...details(d, ": "), counted(documents.lengths[d], "token")].join(" · ")),
    legend,
    text || note("This page does not hold the document's text."),
    left > 0 && note(`This page leaves out the last ${counted(left, "character")}.`),
    text && note("Each word has the colour of its likeliest topic. Choose a word or a topic to see that topic alone. ",
      documents.hasWordOrder ? "Plain words are not in the vocabulary." : "The original text was not kept, so these are its tokens."),
    picked);
}

let haystacks, foldedTerms;

function matchingTerms(words) {
  foldedTerms ??= data.vocabulary.map(([term]) => fold(term));
  // Chinese has no spaces, so a query may hold several terms.
  const closeness = (term) => (words.includes(term) || term === words.join("_") ? 3
    : /\p{Script=Han}{2}/u.test(term) && words.some((word) => word.includes(term)) ? 2
    : +words.some((word) => term.includes(word)));
  const scores = foldedTerms.map(closeness);
  return range(scores.length).filter((t) => scores[t]).sort((a, b) => scores[b] - scores[a]).map((t) => data.vocabulary[t]);
}

function matchingDocuments(words) {
  haystacks ??= listed.map((d) => fold([textOf(d), documents.ids[d], ...documents.columns.map(([, cells]) => cells[d])].join("\n")));
  const found = listed.filter((d) => words.every((word) => haystacks[d].includes(word)));
  const hits = new Map(found.map((d) => [d, haystacks[d].split(words[0], 50).length]));
  return found.sort((a, b) => hits.get(b) - hits.get(a));
}

// The words of a phrase such as new_york, or of a run of Chinese.
function wordsIn(word) {
  if (!/\p{Script=Han}/u.test(word) || !Intl.Segmenter) return word.split("_").filter(Boolean);
  const segments = [...new Intl.Segmenter("zh", { granularity: "word" }).segment(word)];
  return segments.some(({ segment }) => segment.length < 2) ? [word] : segments.map(({ segment }) => segment);
}

function searchPage(query = "") {
  const words = fold(query).split(/\s+/).filter(Boolean);
  if (!words.length) return topicsPage();
  const terms = matchingTerms(words);
  const pieces = words.flatMap(wordsIn);
  const found = matchingDocuments(pieces.length ? pieces : words);
  const termBlock = ([term, times, shares]) => html("div", {},
    html("p", {}, html("b", {}, term), html("span", { class: "quiet" }, ` · ${counted(times, "token")}`)),
    shares.map(([k, share]) => topicRow(k, html("span", { class: "figure quiet" }, `${share}%`))));
  const excerpt = (d) => Math.max(textOf(d).toLowerCase().indexOf(pieces[0]) - 15, 0);
  return html("div", { class: "pair" },
    section(counted(terms.length, "term"), note("With the share of each term's tokens that each topic takes."), paged(terms, termBlock, 6)),
    section(counted(found.length, "document"), coverage(), paged(found, (d) => documentRow(d, null, excerpt(d)), 15)));
}

