const PAGES = new Map(Object.entries({
  topics: topicsPage,
  map: mapPage,
  correlations: pairs.length > 0 && correlationsPage,
  groups: data.groups.length > 0 && groupsPage,
  effects: data.effects && effectsPage,
  documents: documentsPage,
  document: documentPage,
  search: searchPage,
  term: termPage,
  names: namesPage,
  diagnostics: diagnosticsPage,
}));
const searchBox = document.getElementById("search");

// On a new page the reader starts at the top, but the list of topics stays where it was.
function arrive(listWas) {
  const list = main.querySelector(".list");
  const beside = list?.clientHeight && main.querySelector(".detail").clientHeight;
  scrollTo(0, beside ? Math.min(scrollY, main.offsetTop) : 0);
  main.querySelector(".text .found")?.scrollIntoView({ block: "center" });
  if (!beside) return;
  const row = list.querySelector("[aria-current]");
  list.scrollTop = listWas.scrolled ?? 0;
  if (row.offsetTop < list.scrollTop || row.offsetTop > list.scrollTop + list.clientHeight) list.scrollTop = row.offsetTop - 200;
  if (listWas.focused) row.focus({ preventScroll: true });
}

function show() {
  const [name, ...parts] = route();
  const [place, list, control] = [history.state, main.querySelector(".list"), document.activeElement.dataset.control];
  const listWas = { scrolled: list?.scrollTop, focused: list?.contains(document.activeElement) };
  recallNames();
  main.replaceChildren(PAGES.get(name) ? PAGES.get(name)(...parts) : notFound(`page “${name}”`));
  drawCharts();
  if (place) returnToPlace(place);
  else arrive(listWas);
  if (control) main.querySelector(`[data-control="${control}"]`)?.focus({ preventScroll: true });
  for (const tab of document.querySelectorAll("nav a")) {
    if (tab.hash.startsWith(`#${name}`)) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
  if (document.activeElement !== searchBox || name !== "search") searchBox.value = name === "search" ? parts[0] ?? "" : "";
  main.dataset.page = name;
  updateLinks();
}

let typing;
searchBox.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => {
    keepPlace();
    // One step back in the history leaves the search, however many letters were typed.
    location[route()[0] === "search" ? "replace" : "assign"](address("search", searchBox.value));
  }, 200);
});
addEventListener("hashchange", show);
addEventListener("beforeprint", () => drawCharts(PRINTED_WIDTH));
addEventListener("afterprint", () => drawCharts());
addEventListener("resize", () => matchMedia("print").matches || drawCharts());
show();
