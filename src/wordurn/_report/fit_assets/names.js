// The names that a reader gives. The browser keeps each with the name that it replaced, so that one
// given to the fit since then wins.

const NAMES_FILE = "topic-names.json";
const UNPRINTABLE = /[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\p{Surrogate}]/u;
let typedNames = recall("names");

function nameOf(k) {
  const [replaced, typed] = typedNames[k] ?? [];
  return replaced === topics[k].name ? typed || topics[k].seedName : topics[k].name;
}

// It goes with the seeds' name, and not with one that was given since.
const caveatOf = (k) => (topics[k].seeds?.failure && nameOf(k) === topics[k].seedName ? `[${data.notTaken}]` : "");
const shownName = (k) => [nameOf(k), caveatOf(k)].filter(Boolean).join(" ");
const renamedTopics = () => allTopics.filter((k) => nameOf(k) !== topics[k].name);

function label(k, length = 8) {
  const words = topics[k].label.slice(0, caveatOf(k) ? 3 : length).join(" · ");
  return shownName(k) ? `${shownName(k)}: ${words}` : words;
}

// A label is cut to fit its line, unless that could cut a caveat off.
const labelled = (k, length, kind = "clip") =>
  html("span", { class: topics[k].seeds?.failure ? `${kind ?? ""} whole` : kind, "data-label": k, "data-length": length }, label(k, length));

// For a chart, which has no room for chips.
const captionOf = (k) => `${k}${isDoubtful(k) ? "?" : ""}${topics[k].seeds?.failure ? "†" : ""} ${shownName(k) || topics[k].label.slice(0, 3).join(" · ")}`;
const titleOfTopic = (k) => `topic ${k}, ${label(k, 3)}${isDoubtful(k) ? " (not reliable)" : ""}`;
const FAILED_SEEDS = topics.some(({ seeds }) => seeds?.failure) ? " †\u00a0The topic's seeds did not take, so it is about something else." : "";
const DOUBTS = (allTopics.some(isDoubtful) ? " A topic with ? is not reliable: a fit with another seed may lack it." : "") + FAILED_SEEDS;

// The rules of Fit.rename.
function objection(k, name) {
  if ([...name].length > data.longestName || UNPRINTABLE.test(name)) return `A name is one line of at most ${data.longestName} characters.`;
  if (/^[0-9]+$/.test(name)) return "That would read as a topic's number.";
  const shown = name || topics[k].seedName;
  const owner = allTopics.find((other) => shown && other !== k && nameOf(other) === shown);
  return owner === undefined ? "" : `Topic ${owner} is named “${shown}” already.`;
}

function nameBox(k) {
  const message = html("span", { class: "warning", role: "alert" });
  function onchange({ target }) {
    const name = target.value.trim();
    const refusal = objection(k, name);
    message.textContent = refusal && `Not kept. ${refusal}`;
    if (refusal) return;
    // Another tab of this page may have named other topics.
    typedNames = { ...typedNames, ...recall("names"), [k]: [topics[k].name, name] };
    if (!remember("names", typedNames)) message.textContent = "This browser will forget the name, so save the names before you leave.";
    target.value = nameOf(k);
    for (const span of main.querySelectorAll(`[data-label="${k}"]`)) span.textContent = label(k, +span.dataset.length);
  }
  return html("span", { class: "name" },
    html("input", { value: nameOf(k), placeholder: "Name this topic", "aria-label": `Name of topic ${k}`, dir: "auto", onchange }), message);
}

function saveNames() {
  const changed = new Set(renamedTopics());
  const names = allTopics.filter((k) => changed.has(k) || nameOf(k) !== topics[k].seedName).map((k) => [k, nameOf(k) === topics[k].seedName ? "" : nameOf(k)]);
  download(NAMES_FILE, JSON.stringify({ fit: data.fit, names: Object.fromEntries(names) }, null, 2), "application/json");
}

function namesPage() {
  return html("section", { class: "narrow" },
    controls(html("h2", {}, "Name the topics"), html("button", { onclick: saveNames }, "Save the names")),
    note("Names that you type stay in this browser, and not in the page's file. To give them to the fit, and so to every table, plot and report, save them and run ",
      html("code", {}, `wordurn rename FIT --names ${NAMES_FILE}`), " or ", html("code", {}, `fit = fit.rename("${NAMES_FILE}")`), "."),
    orderedTopics().map((k) => html("div", { class: "row naming" },
      chip(k), nameBox(k),
      html("span", { class: "grow" }, html("a", { href: address("topics", k), tabindex: -1 }, topics[k].label.join(" · ")),
        topics[k].seeds?.failure && html("span", { class: "warning" }, ` [${data.notTaken}]`)))),
    saveButtons(sharesFigure()));
}
