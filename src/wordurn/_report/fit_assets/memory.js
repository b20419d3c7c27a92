// What outlasts a reload: the reader's choices, in the browser's storage, and their place, in its history.

function recall(subject) {
  try {
    return JSON.parse(localStorage.getItem(`wordurn ${data.fit} ${subject}`)) ?? {};
  } catch {
    return {};
  }
}

// A sandboxed frame has no storage, and storage can be full. This says whether it worked.
function remember(subject, value) {
  try {
    localStorage.setItem(`wordurn ${data.fit} ${subject}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

const choices = recall("choices");

// An earlier page of this fit may have offered other options.
const chosen = (name, options) => (options.includes(choices[name]) ? choices[name] : options[0]);

function choose(changes) {
  remember("choices", Object.assign(choices, changes));
}

function chooseAndShow(changes) {
  choose(changes);
  keepPlace();
  show();
}

function choiceMenu(caption, name, options) {
  const pairs = options.map((option) => [option, option]);
  return menu(caption, pairs, chosen(name, options), (value) => chooseAndShow({ [name]: value }));
}

const SCROLLERS = ".list, .scroll";
let shownAddress;

function keepPlace() {
  if (location.hash !== shownAddress) return;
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
