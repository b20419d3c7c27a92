// Where words stand in a text. A span is [start, end], in JavaScript's units.

// These scripts run words together, or join endings to them, so a word may start or end anywhere.
const UNSPACED = String.raw`[\p{sc=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]`;
const LETTER = String.raw`[[\p{L}\p{N}\p{M}\u00ad]--${UNSPACED}]`;
const PIECE = new RegExp(`[${UNSPACED}&&[\\p{L}\\p{M}]]|${LETTER}+`, "gv");
const INSIDE_A_WORD = new RegExp(`(?<=${LETTER})(?=${LETTER})`, "yv");
const REST_OF_WORD = new RegExp(`${LETTER}*`, "yv");

const fold = (text) => text.normalize("NFKC").toLowerCase().replaceAll("i\u0307", "i").replaceAll("ς", "σ").replace(/[’ʼ]/g, "'");

function matchAt(pattern, text, place) {
  pattern.lastIndex = place;
  return pattern.exec(text);
}

const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
const HYPHEN = /(?<=[\p{L}\p{N}\p{M}])[-\u2010-\u2013](?=[\p{L}\p{N}])/u;

// Finds the words one after the other, and whole, in folded text. A final * stands for any ending, and a
// hyphen for a space or for nothing too. Any of the `marks` may stand between two words.
function finder(words, marks = "") {
  const open = /.\*$/.test(words.at(-1));
  const between = `[\\s_\\-\u2010-\u2013${literal(marks)}]`;
  const spelled = (word) => word.split(HYPHEN).map(literal).join(`${between}*`);
  const gap = (word) => between + (new RegExp(`${UNSPACED}$`, "v").test(word) ? "*" : "+");
  const parts = words.map((word, place) => (place < words.length - 1 ? spelled(word) + gap(word) : spelled(open ? word.slice(0, -1) : word)));
  const pattern = new RegExp(parts.join(""), "g");
  return (text) => {
    const spans = [];
    for (let match, from = 0; (match = matchAt(pattern, text, from)); ) {
      let end = match.index + match[0].length;
      if (open) end += matchAt(REST_OF_WORD, text, end)[0].length;
      const whole = !matchAt(INSIDE_A_WORD, text, match.index) && !matchAt(INSIDE_A_WORD, text, end);
      if (whole) spans.push([match.index, end]);
      from = whole ? end : match.index + 1;
    }
    return spans;
  };
}

// Folding can change a text's length, so the spans are carried back to the text as written.
function spansIn(text, finders) {
  let [folded, starts] = ["", []];
  for (const { 0: written, index } of text.matchAll(/[\0-\x7f]+(?!\p{M})|.\p{M}*/gsu)) {
    const plain = fold(written);
    folded += plain;
    for (let unit = 0; unit < plain.length; unit++) starts.push(index + (plain.length === written.length ? unit : 0));
  }
  starts.push(text.length);
  return finders.flatMap((find) => find(folded)).map(([start, end]) => [starts[start], starts[end]]).sort((a, b) => a[0] - b[0]);
}

// Each token that shows in a document's text, as [start, end, token].
function tokenSpans(d) {
  const [text, steps, first] = [documents.texts[d], documents.spans[d], documents.offsets[d]];
  if (!documents.hasWordOrder) return bagSpans(d);
  if (!steps) return spelledSpans(d);
  const units = [0]; // Python counts code points.
  for (const character of text) units.push(units.at(-1) + character.length);
  let place = 0;
  const ends = steps.map((step) => units[(place += step)]);
  return range(steps.length / 2).map((token) => [ends[2 * token], ends[2 * token + 1], first + token]).filter(([start, end]) => start < end);
}

// Without the original, the text is the document's terms with a space between them.
function bagSpans(d) {
  const [text, spans] = [documents.texts[d], []];
  for (let token = documents.offsets[d], start = 0; token < documents.offsets[d + 1] && start < text.length; token++) {
    const length = data.vocabulary[tokens.terms[token]]?.[0].length ?? `${text} `.indexOf(" ", start) - start;
    spans.push([start, start + length, token]);
    start += length + 1;
  }
  return spans;
}

const baseForms = new Map(documents.baseForms.map((pair) => pair.map(fold)));

// Where the tokens were not located for the page: the longest runs of words that spell one of them.
function spelledSpans(d) {
  const tokenOf = new Map();
  let longest = 1;
  for (let token = documents.offsets[d]; token < documents.offsets[d + 1]; token++) {
    const pieces = fold(data.vocabulary[tokens.terms[token]]?.[0] ?? "").match(PIECE) ?? [];
    tokenOf.set(pieces.join(" "), token);
    longest = Math.max(longest, pieces.length);
  }
  const pieces = [...documents.texts[d].matchAll(PIECE)];
  const [words, spans] = [pieces.map(([piece]) => baseForms.get(fold(piece)) ?? fold(piece)), []];
  for (let first = 0; first < words.length; first++) {
    for (let end = Math.min(first + longest, words.length); end > first; end--) {
      const token = tokenOf.get(words.slice(first, end).join(" "));
      if (token === undefined) continue;
      spans.push([pieces[first].index, pieces[end - 1].index + pieces[end - 1][0].length, token]);
      first = end - 1;
      break;
    }
  }
  return spans;
}

// The text from `start` to `end`, with each of the ordered spans made into an element.
function withSpans(text, spans, element, start = 0, end = text.length) {
  const parts = [];
  for (const span of spans) {
    const [from, to] = [Math.max(span[0], start), Math.min(span[1], end)];
    if (from >= to) continue;
    parts.push(text.slice(start, from), element(from, to, span));
    start = to;
  }
  return [...parts, text.slice(start, end)];
}

const PASSAGE = 200;

// The passage that holds the most spans. It opens up to `room` before the first, with a sentence or a word.
function passage(text, spans, room) {
  let [best, most] = [0, 0];
  for (let first = 0, end = 0; first < spans.length; first++) {
    while (end < spans.length && spans[end][1] <= spans[first][0] + PASSAGE / 2) end++;
    if (end - first > most) [best, most] = [spans[first][0], end - first];
  }
  const lead = text.slice(Math.max(best - room, 0), best);
  const opening = lead.match(/(?:[.!?]\s+|[。！？\n])(.*)$/s) ?? lead.slice(-30).match(/\s(.*)$/s);
  const start = best <= room ? 0 : best - (opening?.[1].length ?? 0);
  const isCut = start + PASSAGE < text.length;
  const lastSpace = text.slice(start + PASSAGE - 30, start + PASSAGE + 1).search(/\s+\S*$/);
  if (isCut && lastSpace >= 0) return [start, start + PASSAGE - 30 + lastSpace];
  return [start, isCut ? start + PASSAGE - (text.codePointAt(start + PASSAGE - 1) > 0xffff) : text.length];
}
