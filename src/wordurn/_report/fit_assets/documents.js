const listed = range(documents.ids.length);
const titleOf = (d) => (documents.hasTitles && documents.columns[0][1][d]) || `Document ${documents.ids[d]}`;
const proportionOf = (d, k) => documents.proportions[d][documents.topics[d].indexOf(k)] ?? 0;
const found = (text) => html("b", { class: "found" }, text);

function mainTopics(d, smallest) {
  if (!documents.lengths[d]) return [];
  return documents.topics[d].filter((k, rank) => rank === 0 || proportionOf(d, k) >= smallest);
}

function details(d, separator) {
  const columns = documents.columns.slice(+documents.hasTitles).filter(([, cells]) => cells[d]);
  return columns.map(([name, cells]) => (separator ? `${name}${separator}${cells[d]}` : cells[d]));
}

// A list's focus says which `spans(d)` to quote. One with an `address` is looked for, and highlighted.
const topicFocus = (k) => ({ spans: (d) => tokenSpans(d).filter(([, , token]) => tokens.topics[token] === k) });
const NO_FOCUS = { spans: () => [] };

function quotation(d, focus) {
  const [text, spans] = [documents.texts[d], focus.spans(d)];
  const [start, end] = passage(text, spans, focus.address ? 40 : 100);
  const parts = withSpans(text, focus.address ? spans : [], (from, to) => found(text.slice(from, to)), start, end);
  return html("span", { class: "quotation quiet", dir: "auto" }, start > 0 && "…", parts, end < text.length && "…");
}

function documentRow(d, focus, after) {
  const marked = (text) => withSpans(text, focus.finders ? spansIn(text, focus.finders) : [], (from, to) => found(text.slice(from, to)));
  const facts = details(d).slice(0, 4).map((cell) => ` · ${cell}`).join("");
  return html("a", { class: "row", href: address("document", d, ...(focus.address ?? [])) },
    html("span", { class: "grow" },
      html("span", { class: "about" }, marked(titleOf(d)), html("span", { class: "quiet" }, marked(facts))),
      documents.hasWordOrder && quotation(d, focus)),
    after ?? html("span", { class: "main-topics" }, mainTopics(d, 0.15).slice(0, 2).map((k) => chip(k))));
}

// `heads` and `cells(d)` are the list's own columns.
function saveDocuments(title, places, focus, heads, cells) {
  const own = ["document", ...heads, "n_tokens", "excerpt"];
  const theirs = documents.columns.map(([name]) => (own.includes(name) ? `metadata_${name}` : name));
  const row = (d) => [documents.ids[d], ...cells(d), documents.lengths[d],
    documents.hasWordOrder ? quotation(d, focus).textContent : "", ...documents.columns.map(([, column]) => column[d])];
  return places.length > 0 && saveButtons({ title: () => title, warnings: [coverage()].filter(Boolean), rows: () => [[...own, ...theirs], ...places.map(row)] });
}

function coverage() {
  const whole = documents.leftOut.filter((characters) => !characters).length;
  if (whole === data.nDocuments) return "";
  if (!documents.texts.some(Boolean)) return "This page holds none of the documents' text, so search sees only their ids and metadata, and the vocabulary.";
  const cut = listed.filter((d) => documents.leftOut[d] && documents.texts[d]).length;
  const some = listed.length < data.nDocuments ? ` It lists ${count(listed.length)}.` : "";
  return `This page holds the whole text of ${count(whole)} of the ${counted(data.nDocuments, "document")}${cut ? `, and the opening of ${count(cut)}` : ""}.${some} `
    + "Search sees only the text that is here. max_characters sets how much that is.";
}

const coverageWarning = () => coverage() && warning(coverage());

function documentsPage(argument) {
  const k = argument ? placeAmong(argument, topics.length) : null;
  if (argument && k === null) return notFound(`topic ${argument}`);
  const title = entitle(k === null ? "Documents" : `Documents of ${titleOfTopic(k)}`);
  const shown = k === null ? listed
    : listed.filter((d) => mainTopics(d, 0.1).includes(k)).sort((a, b) => proportionOf(b, k) - proportionOf(a, k));
  const focus = k === null ? NO_FOCUS : topicFocus(k);
  const cells = (d, topic = k ?? mainTopics(d, 1)[0]) =>
    (topic === undefined ? [...TOPIC_HEADS, ""].map(() => null) : [...topicCells(topic), proportionOf(d, topic)]);
  return html("section", { class: "narrow" },
    controls(html("h2", {}, counted(shown.length, "document")),
      topicMenu("documents", k, "any"),
      saveDocuments(title, shown, focus, [...TOPIC_HEADS, "proportion"], cells)),
    k !== null && note("Those in which it is the largest topic, or makes up a tenth or more."),
    coverageWarning(),
    paged(shown, (d) => documentRow(d, focus, k === null ? null : amount(percent(proportionOf(d, k))))));
}

// A colour of its own for each topic: its usual one, unless a larger topic has that.
function distinctHues(some) {
  const hues = new Map();
  const isFree = (hue) => ![...hues.values()].includes(hue);
  for (const k of some) if (isFree(k % COLOURS)) hues.set(k, k % COLOURS);
  for (const k of some) if (!hues.has(k)) hues.set(k, range(COLOURS).find(isFree));
  return hues;
}

function colouredText(d, hues, sought, onclick) {
  const [text, spans] = [documents.texts[d], tokenSpans(d)];
  const word = (from, to, [, , token]) => {
    const k = tokens.topics[token];
    return html("mark", { class: hues.has(k) ? colour(hues.get(k)) : "minor", "data-topic": k, title: `Topic ${k}` }, text.slice(from, to));
  };
  let next = 0;
  const coloured = (start, end) => {
    while (spans[next]?.[1] <= start) next++;
    let last = next;
    while (spans[last]?.[0] < end) last++;
    return withSpans(text, spans.slice(next, last), word, start, end);
  };
  const box = html("div", { class: "text", dir: "auto", onclick });
  let done = 0;
  for (const [start, end] of sought) {
    if (end > done) fill(box, {}, [coloured(done, Math.max(start, done)), found(coloured(Math.max(start, done), (done = end)))]);
  }
  return fill(box, {}, [coloured(done, text.length)]);
}

function documentPage(argument, kind, query) {
  const d = placeAmong(argument, listed.length);
  if (d === null) return notFound(`document at place ${argument ?? ""}`);
  const focus = (kind === "search" && query && searchFocus(query)) || (kind === "term" && termFocus(query)) || NO_FOCUS;
  const own = mainTopics(d, 0.02);
  const hues = distinctHues(own);
  let isolated = chosen("only", [null, ...allTopics]);
  const key = live(() => own.map((k) =>
    html("button", { "aria-pressed": String(k === isolated), onclick: () => isolate(k) },
      chip(k, hues.get(k)), labelled(k, 3), amount(percent(proportionOf(d, k))))),
  { class: "legend" });
  const picked = live(() => isolated !== null && html("a", { class: "row", href: address("topics", isolated) },
    chip(isolated, hues.get(isolated)), labelled(isolated, 8, "grow")), { class: "picked" });
  const text = documents.texts[d] && colouredText(d, hues, focus.spans(d), ({ target }) => target.dataset.topic && isolate(+target.dataset.topic));
  function isolate(k) {
    isolated = k === isolated ? null : k;
    choose({ only: isolated }, { step: false });
    pickOut();
  }
  function pickOut() {
    for (const mark of text ? text.querySelectorAll("mark") : []) mark.classList.toggle("dim", isolated !== null && +mark.dataset.topic !== isolated);
    key.redraw();
    picked.redraw();
  }
  pickOut();
  const left = documents.leftOut[d];
  const rows = () => [["document", ...TOPIC_HEADS, "proportion"], ...own.map((k) => [documents.ids[d], ...topicCells(k), proportionOf(d, k)])];
  return html("section", { class: "narrow" },
    html("h2", { class: "title" }, entitle(titleOf(d))),
    note([...(documents.hasTitles ? [`id: ${documents.ids[d]}`] : []), ...details(d, ": "), counted(documents.lengths[d], "token")].join(" · ")),
    key,
    text || note(left ? "This page does not hold the document's text." : "The document is empty."),
    text && left > 0 && warning(`This page leaves out the last ${counted(left, "character")}.`),
    text && note("Each word has the colour of its likeliest topic, or is underlined if that topic is a minor one here. Choose a word or a topic to see that topic alone. ",
      !documents.hasWordOrder ? "The original text was not kept, so these are its tokens, in alphabetical order."
        : `Plain words are not in the vocabulary${documents.spans[d] ? "" : ", or are spelled otherwise there"}.`),
    saveButtons({ title: () => `Topics of ${titleOf(d)}`, rows }),
    picked);
}
