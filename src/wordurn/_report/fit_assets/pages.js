function figures(heads, rows) {
  return html("div", { class: "scroll" }, html("table", { class: "figure" },
    html("thead", {}, html("tr", {}, heads.map((head) => html("th", {}, head)))),
    html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell)))))));
}

function diagnosticsPage() {
  const { findings, chains } = data.diagnostics;
  const tallies = [...new Set(topics.map((topic) => topic.chains))].sort((a, b) => b - a);
  const recurring = (tally) => range(topics.length).filter((k) => topics[k].chains === tally);
  const link = (k) => html("a", { class: "chip", style: colour(k), href: `#topics/${k}`, title: label(k) }, k);
  return html("div", { class: "narrow" },
    section("Can this fit be trusted?", html("ul", { class: "findings" }, findings.map((finding) => html("li", {}, finding)))),
    data.nChains > 1 && section("Which topics recur",
      tallies.map((tally) => [note(`In ${tally} of ${data.nChains} chains`), html("div", { class: "chips" }, recurring(tally).map(link))])),
    section("The log joint of each chain, draw by draw",
      note("A settled chain is level. Chains at different levels have found different sets of topics."),
      traceChart(),
      figures(["Chain", "Mean", "Change between halves", "R-hat of halves", "Effective draws", "Settled"],
        chains.map((row) => [row.chain, count(Math.round(row.log_joint)), fixed(row.change, 1), fixed(row.rhat, 2),
          fixed(row.ess, 0), row.settled == null ? "unknown" : row.settled ? "yes" : "no"]))),
    document.getElementById("provenance").content.cloneNode(true));
}

const PAGES = new Map(Object.entries({
  topics: topicsPage,
  map: mapPage,
  groups: data.groups.length ? groupsPage : topicsPage,
  documents: documentsPage,
  document: documentPage,
  search: searchPage,
  diagnostics: diagnosticsPage,
}));
const main = document.querySelector("main");
const searchBox = document.getElementById("search");

function route() {
  const [name, argument] = location.hash.slice(1).split("/");
  try {
    return PAGES.has(name) ? [name, argument && decodeURIComponent(argument)] : ["topics"];
  } catch {
    return ["topics"]; // The address was cut in the middle of an escape.
  }
}

function show() {
  const [name, argument] = route();
  const before = main.querySelector(".list");
  const [scrolled, hadFocus] = [before?.scrollTop, before?.contains(document.activeElement)];
  main.replaceChildren(PAGES.get(name)(argument));
  main.dataset.page = name;
  const list = main.querySelector(".list");
  if (list) {
    const row = list.querySelector("[aria-current]");
    list.scrollTop = scrolled ?? 0;
    if (row.offsetTop < list.scrollTop || row.offsetTop > list.scrollTop + list.clientHeight) list.scrollTop = row.offsetTop - 200;
    if (hadFocus) row.focus({ preventScroll: true });
  }
  for (const tab of document.querySelectorAll("nav a")) {
    if (tab.hash.startsWith(`#${name}`)) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
  if (name !== "search") searchBox.value = "";
  else if (searchBox.value !== argument) searchBox.value = argument ?? "";
  if (name !== "topics" || argument) scrollTo(0, list?.clientHeight ? Math.min(scrollY, main.offsetTop) : 0);
}

let typing;
searchBox.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    // One step back in the history leaves the search, however many letters were typed.
    if (route()[0] === "search") location.replace(searchLink(searchBox.value));
    else location.assign(searchLink(searchBox.value));
  }, 150);
});
addEventListener("hashchange", show);
show();
