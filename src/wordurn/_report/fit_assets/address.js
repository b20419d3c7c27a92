// All of a view's state is in its address, as in #topics/3?by=party, so that it can be sent and gone back to.
// The browser's history keeps only the reader's place in it.

function route() {
  const path = location.hash.slice(1).split("?")[0] || "topics";
  try {
    return path.split("/").map(decodeURIComponent);
  } catch {
    return [path]; // The address was cut in the middle of an escape.
  }
}

const choices = () => new URLSearchParams(location.hash.split("?")[1]);
const withChoices = (path, some) => (some.size ? `${path}?${some}` : path);

// A link takes the choices along, but for the topic that is picked out in one document.
function carried(path) {
  const some = choices();
  some.delete("only");
  return withChoices(path, some);
}

const address = (...parts) => carried(`#${parts.map((part) => encodeURIComponent(String(part).toWellFormed())).join("/")}`);
const placeAmong = (argument, length) => (/^\d+$/.test(argument) && +argument < length ? +argument : null);

function updateLinks() {
  for (const link of document.querySelectorAll("a[href^='#']")) link.setAttribute("href", carried(link.getAttribute("href").split("?")[0]));
  main.dataset.address = location.hash;
}

// The first option is the default.
function chosen(name, options) {
  const value = choices().get(name);
  return options.find((option) => option !== null && String(option) === value) ?? options[0];
}

// A null takes a choice back. A change that is not a `step` of its own replaces the address in the history.
function choose(changes, { step = true } = {}) {
  const some = choices();
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) some.delete(name);
    else some.set(name, value);
  }
  keepPlace();
  history[step ? "pushState" : "replaceState"](history.state, "", withChoices(location.hash.split("?")[0] || "#topics", some));
  updateLinks();
}

function chooseAndShow(changes) {
  choose(changes);
  show();
}

function choiceMenu(caption, name, options, text = String) {
  return menu(caption, options.map((option) => [option, text(option)]), chosen(name, options), (value) => chooseAndShow({ [name]: value }));
}

// What a view shows names its tab, its bookmark and its printed pages.
const REPORT_TITLE = document.querySelector("h1").textContent;
function entitle(view) {
  document.title = `${view} – ${REPORT_TITLE}`;
  return view;
}

const SCROLLERS = ".list, .scroll";

function keepPlace() {
  if (location.hash !== main.dataset.address) return;
  history.replaceState({
    y: scrollY,
    rows: [...main.querySelectorAll(".rows")].map((rows) => rows.childElementCount),
    scrolled: [...main.querySelectorAll(SCROLLERS)].map((box) => [box.scrollLeft, box.scrollTop]),
  }, "");
}

function returnToPlace({ y, rows, scrolled }) {
  main.querySelectorAll(".rows").forEach((list, place) => list.showUpTo(rows[place] ?? 0));
  main.querySelectorAll(SCROLLERS).forEach((box, place) => box.scrollTo(...(scrolled[place] ?? [0, 0])));
  scrollTo(0, y);
}

let resting;
history.scrollRestoration = "manual";
addEventListener("scroll", () => { clearTimeout(resting); resting = setTimeout(keepPlace, 300); }, true);
addEventListener("click", keepPlace);
addEventListener("beforeunload", keepPlace);
