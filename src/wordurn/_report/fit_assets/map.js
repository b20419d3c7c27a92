function mapChart(width) {
  const ends = (axis) => [least(topics.map(({ circle }) => circle[axis] - circle[2])), greatest(topics.map(({ circle }) => circle[axis] + circle[2]))];
  // A narrow page has its room from top to bottom, so the map's longer side goes that way.
  const extent = (axis) => ends(axis)[1] - ends(axis)[0];
  const [across, down] = width < 520 && extent(0) > extent(1) ? [1, 0] : [0, 1];
  const scale = Math.min((width - 4) / extent(across), Math.max(760, 110 * Math.sqrt(topics.length)) / extent(down));
  const [left, top] = [ends(across)[0] - (width / scale - extent(across)) / 2, ends(down)[0] - 2 / scale];
  const circles = topics.map(({ circle }) => [scale * (circle[across] - left), scale * (circle[down] - top), scale * circle[2]]);
  const links = topics.flatMap(({ nearest }, k) => nearest.slice(0, 2).map(([other]) =>
    svg("line", { class: "link", x1: circles[k][0], y1: circles[k][1], x2: circles[other][0], y2: circles[other][1] })));
  const bubbles = circles.map(([x, y, r], k) => {
    // A circle has no room for a caveat, and so none for a name that needs one.
    const words = [!caveatOf(k) && nameOf(k), ...topics[k].label].filter(Boolean);
    const lines = words.slice(0, r > 42 ? 3 : r > 30 ? 2 : r > 17 ? 1 : 0);
    const at = (line) => y + 4 + 14 * (line - lines.length / 2);
    return svg("a", { href: address("topics", k), class: `bubble ${colour(k)}${isRare(k) ? " rare" : ""}` },
      svg("title", {}, `${k}: ${label(k)}`),
      svg("circle", { cx: x, cy: y, r }),
      svg("text", { class: "middle number", x, y: r < 11 ? y + 0.4 * r : at(0), style: r < 11 && `font-size:${1.1 * r}px` }, `${k}${topics[k].seeds?.failure ? "†" : ""}`),
      lines.map((word, line) => svg("text", { class: "middle", x, y: at(line + 1) }, shortened(word, 2 * r))));
  });
  return { height: scale * extent(down) + 4, marks: [links, bubbles] };
}

function mapPage() {
  return html("section", { class: "map" }, html("h2", {}, "Topic map"), figure({
    file: "topic map",
    title: () => "Topic map",
    caption: "A circle's area is the topic's share, and lines join each topic to the two that are most like it. "
      + `Long distances mean little. A dashed circle was found by half of the chains or fewer.${FAILED_SEEDS}`,
    draw: mapChart,
    rows: () => [[...TOPIC_HEADS, "x", "y", "radius"], ...allTopics.map((k) => [...topicCells(k), ...topics[k].circle])],
  }));
}
