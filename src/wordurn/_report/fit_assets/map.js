const LINKS = {
  terms: { words: "whose terms are most like its own", of: (k) => topics[k].nearest.map(([other]) => other) },
  documents: { words: "most correlated with it over documents, if above zero", of: (k) => pairsOf(k).filter(({ value }) => value > 0).map(({ other }) => other) },
};

// The lines that fit whole in a circle: the topic's name if it has one, or else its first terms.
function linesWithin(k, radius) {
  if (caveatOf(k)) return []; // It has no room here, and the name must not stand without it.
  const all = nameOf(k) ? wrapped(nameOf(k), 1.7 * radius, { breakWords: false }) : topics[k].label.slice(0, 3);
  const fits = (lines) => lines.every((line, place) => Math.hypot(textWidth(line) / 2, Math.abs(14 * (place + 1) - 7 * lines.length) + 4) <= radius);
  const lengths = nameOf(k) ? [all.length] : [3, 2, 1];
  return lengths.map((length) => all.slice(0, length)).find(fits) ?? [];
}

// The topics that their circles cannot name, in columns.
function mapKey(some, width, top) {
  const columns = Math.max(Math.floor(width / 280), 1);
  const [ends, each] = [Array(columns).fill(top), Math.ceil(some.length / columns)];
  const marks = some.map((k, place) => {
    const column = Math.floor(place / each);
    return svg("a", { class: "key", href: address("topics", k) },
      wrapped(captionOf(k), width / columns - 12).map((line) => svg("text", { x: (column * width) / columns, y: (ends[column] += 16) }, line)));
  });
  return { height: greatest(ends) + 6, marks };
}

function mapChart(linked) {
  const ends = (axis) => [least(topics.map(({ circle }) => circle[axis] - circle[2])), greatest(topics.map(({ circle }) => circle[axis] + circle[2]))];
  const extent = (axis) => ends(axis)[1] - ends(axis)[0];
  return (width) => {
    // A narrow page has its room from top to bottom, so the map's longer side goes that way.
    const [across, down] = width < 520 && extent(0) > extent(1) ? [1, 0] : [0, 1];
    const scale = Math.min((width - 4) / extent(across), Math.max(760, 110 * Math.sqrt(topics.length)) / extent(down));
    const [left, top] = [ends(across)[0] - (width / scale - extent(across)) / 2, ends(down)[0] - 2 / scale];
    const circles = topics.map(({ circle }) => [scale * (circle[across] - left), scale * (circle[down] - top), scale * circle[2]]);
    const links = linked.flatMap((others, k) => others.map((other) =>
      svg("line", { class: "link", x1: circles[k][0], y1: circles[k][1], x2: circles[other][0], y2: circles[other][1] })));
    const lines = circles.map(([, , r], k) => linesWithin(k, r));
    const bubbles = circles.map(([x, y, r], k) => {
      const at = (line) => y + 4 + 14 * (line - lines[k].length / 2);
      const size = Math.min(12, (3 * r) / Math.max(numberOf(k).length, 2.5));
      return svg("a", { href: address("topics", k), class: `bubble ${colour(k)}${isDoubtful(k) ? " doubtful" : ""}` },
        svg("title", {}, titleOfTopic(k)),
        svg("circle", { cx: x, cy: y, r }),
        svg("text", { class: "middle number", x, y: at(0) - 4 + size / 3, style: `font-size:${size}px` }, numberOf(k)),
        lines[k].map((word, line) => svg("text", { class: "middle", x, y: at(line + 1) }, word)));
    });
    const key = mapKey(allTopics.filter((k) => !lines[k].length), width, scale * extent(down) + 6);
    return { height: key.height, marks: [links, bubbles, key.marks] };
  };
}

function mapPage() {
  const kinds = pairs.length ? Object.keys(LINKS) : ["terms"];
  const kind = chosen("lines", kinds);
  const title = () => `Topic map, linked by shared ${kind}`;
  return html("section", { class: "map" },
    controls(html("h2", {}, entitle(title())), kinds.length > 1 && choiceMenu("Lines for shared", "lines", kinds)),
    figure({
      title,
      caption: `A circle's area is the topic's share, and lines join each topic to the two ${LINKS[kind].words}. Long distances mean little.${DOUBTS}`,
      draw: mapChart(allTopics.map((k) => LINKS[kind].of(k).slice(0, 2))),
      rows: () => [[...TOPIC_HEADS, "x", "y", "radius"], ...allTopics.map((k) => [...topicCells(k), ...topics[k].circle])],
    }));
}
