// The names that a reader gives. The browser keeps each with the name that it replaced, so that one
// given to the fit since then wins.

const NAMES_FILE = "topic-names.json";
const UNPRINTABLE = /[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\p{Surrogate}]/u;
const NAMES_KEY = `wordurn ${data.fit} names`;
let [typedNames, names] = [{}, []];

// Another tab may have named topics since, so this comes before each use of the storage.
function recallNames() {
  try {
    typedNames = { ...typedNames, ...JSON.parse(localStorage.getItem(NAMES_KEY)) };
  } catch {
    // A sandboxed frame has no storage, and this tab's own names still hold.
  }
  settleNames();
}

// Of two topics with one name, the fit's keeps it, or else the first.
function settleNames() {
  names = topics.map(({ name, seedName }, k) => (typedNames[k]?.[0] === name ? typedNames[k][1] || seedName : name));
  const repeats = (k) => names[k] && names[k] !== topics[k].name && names.some((name, other) => other !== k && name === names[k]);
  for (let k; (k = allTopics.findLast(repeats)) !== undefined; ) names[k] = topics[k].name;
}

// Whether the browser will keep it.
function keepName(k, name) {
  typedNames[k] = [topics[k].name, name];
  settleNames();
  try {
    localStorage.setItem(NAMES_KEY, JSON.stringify(typedNames));
    return true;
  } catch {
    return false;
  }
}

function showNames(typedIn) {
  for (const span of main.querySelectorAll("[data-label]")) span.textContent = label(+span.dataset.label, +span.dataset.length);
  for (const box of main.querySelectorAll("[data-name]")) {
    if (box !== typedIn) box.value = nameOf(+box.dataset.name);
  }
}

recallNames();
addEventListener("storage", () => { recallNames(); showNames(); });
const nameOf = (k) => names[k];

// It goes with the seeds' name, and not with one that was given since.
const caveatOf = (k) => (topics[k].seeds?.failure && nameOf(k) === topics[k].seedName ? `[${data.notTaken}]` : "");
const shownName = (k) => [nameOf(k), caveatOf(k)].filter(Boolean).join(" ");
const renamedTopics = () => allTopics.filter((k) => nameOf(k) !== topics[k].name);

function label(k, length = 8) {
  const words = topics[k].label.slice(0, caveatOf(k) ? 3 : length).join(" · ");
  return shownName(k) ? `${shownName(k)}: ${words}` : words;
}

const labelled = (k, length, kind) => html("span", { class: kind, "data-label": k, "data-length": length }, label(k, length));

// For a chart or a menu, which has no room for chips.
const captionOf = (k) => `${numberOf(k)} ${shownName(k) || topics[k].label.slice(0, 3).join(" · ")}`;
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

// A name is kept as it is typed. So a reload loses none, and nothing moves under the click that leaves the box.
function nameBox(k) {
  const message = html("span", { class: "warning", role: "alert" });
  let before = nameOf(k);
  function oninput({ target }) {
    recallNames();
    const name = target.value.trim();
    const refusal = objection(k, name);
    const isStored = keepName(k, refusal ? before : name);
    if (refusal) message.textContent = `Not kept. ${refusal}`;
    else message.textContent = isStored ? "" : "This browser will forget the name, so save the names before you leave.";
    showNames(target);
  }
  const accept = () => { before = nameOf(k); };
  const about = { value: nameOf(k), placeholder: "Name this topic", "aria-label": `Name of topic ${k}`, "data-name": k, dir: "auto" };
  return html("span", { class: "name" }, html("input", { ...about, oninput, onfocus: accept, onchange: accept }), message);
}

function saveNames() {
  recallNames();
  const changed = new Set(renamedTopics());
  const given = allTopics.filter((k) => changed.has(k) || nameOf(k) !== topics[k].seedName).map((k) => [k, nameOf(k) === topics[k].seedName ? "" : nameOf(k)]);
  download(NAMES_FILE, JSON.stringify({ fit: data.fit, names: Object.fromEntries(given) }, null, 2), "application/json");
}

function namesPage() {
  return html("section", { class: "narrow" },
    controls(html("h2", {}, entitle("Name the topics")), html("button", { onclick: saveNames }, "Save the names")),
    note("Names that you type stay in this browser, and not in the page's file. To give them to the fit, and so to every table, plot and report, save them and run ",
      html("code", {}, `wordurn rename FIT --names ${NAMES_FILE}`), " or ", html("code", {}, `fit = fit.rename("${NAMES_FILE}")`), "."),
    orderedTopics().map((k) => html("div", { class: "row naming" },
      chip(k), nameBox(k),
      html("span", { class: "grow" }, html("a", { href: address("topics", k), tabindex: -1 }, topics[k].label.join(" · ")),
        topics[k].seeds?.failure && html("span", { class: "warning" }, ` [${data.notTaken}]`)))),
    saveButtons(sharesFigure()));
}
