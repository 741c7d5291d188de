// Shows the run that mod.rs put in the page. Text only ever goes in as text nodes.

/**
 * @typedef {{standing: string, place: string, rule: string, message: string, text: string}} Finding
 * @typedef {object} Check
 * @property {string} name
 * @property {string | null} target
 * @property {"failed" | "passed" | "skipped"} status
 * @property {string} outcome
 * @property {boolean} replayed
 * @property {{ran: number, total: number} | null} units
 * @property {string | null} why
 * @property {number | null} started
 * @property {number} millis
 * @property {string} command
 * @property {string} output
 * @property {Finding[]} findings
 * @property {number} unlisted
 * @typedef {{kind: "target" | "check" | "wave", name: string, wave: number | null}} GraphNode
 * @typedef {object} Run
 * @property {number} millis
 * @property {Check[]} checks
 * @property {GraphNode[]} nodes
 * @property {[number, number][]} edges
 * @property {string[]} criticalPath
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {{label: string, tone: string, checks: Check[]}} Item
 */

const ROWS_AT_FIRST = 12;
const ROWS_PER_CLICK = 200;
const REASONS_SHOWN = 12;
const WIDTH = 1100;
/** A graph with more nodes than this has no room for their names, or for all its edges. */
const LABELLED = 60;
const TONES = ["failed", "passed", "replayed", "skipped"];

/** @type {Run} */
const run = JSON.parse(byId("run").textContent);
const checksByName = new Map(run.checks.map((check) => [check.name, check]));
const ran = run.checks.filter((check) => check.started !== null);
const replayed = run.checks.filter((check) => check.replayed);
const search = /** @type {HTMLInputElement} */ (byId("search"));

showFilters();
showTimeline();
showReasons();
showGraph();

function showFilters() {
  /** @type {[string, Check[]][]} */
  const groups = [
    ["All", run.checks],
    ["Failed", run.checks.filter((check) => check.status === "failed")],
    ["Ran", ran],
    ["Replayed", replayed],
    ["Skipped", run.checks.filter((check) => check.status === "skipped")],
  ];
  let chosen = run.checks;
  const update = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    list(chosen.filter((check) => words.every((word) => searchable(check).includes(word))));
    buttons.forEach((it, at) => (it.ariaPressed = String(groups[at][1] === chosen)));
  };
  const buttons = groups.map(([label, checks]) =>
    button(`${label} ${checks.length}`, "", () => {
      chosen = checks;
      update();
    }),
  );
  byId("filters").append(...buttons);
  search.addEventListener("input", update);
  update();
}

/** @param {Check} check */
function searchable({ name, outcome, why, output, findings }) {
  const found = findings.flatMap(({ place, rule, message, text }) => [place, rule, message, text]);
  return [name, outcome, why, output, ...found].join("\n").toLowerCase();
}

/** Lists red checks first, then the slowest. @param {Check[]} checks */
function list(checks) {
  const rank = (/** @type {Check} */ check) => TONES.indexOf(toneOf(check));
  const rest = checks.toSorted(
    (one, other) => rank(one) - rank(other) || other.millis - one.millis,
  );
  const [rows, more] = [byId("checks"), byId("more")];
  const add = (/** @type {number} */ count) => {
    const isOpen = (/** @type {Check} */ check, /** @type {number} */ at) =>
      checks.length === 1 || (check.status === "failed" && rows.childElementCount + at < 3);
    rows.append(...rest.splice(0, count).map((check, at) => row(check, isOpen(check, at))));
    more.hidden = rest.length === 0;
    more.textContent = `Show more (${rest.length} left)`;
  };
  rows.replaceChildren(checks.length === 0 ? html("p", "", "No check matches.") : "");
  more.onclick = () => add(ROWS_PER_CLICK);
  add(ROWS_AT_FIRST);
}

/** Lists these checks alone, from elsewhere on the page. @param {Check[]} checks */
function reveal(checks) {
  search.value = "";
  for (const filter of byId("filters").children) filter.ariaPressed = "false";
  list(checks);
  byId("controls").scrollIntoView();
}

/** @param {Check} check @param {boolean} isOpen */
function row(check, isOpen) {
  const isRedReplay = check.replayed && check.status === "failed";
  const { ran = 0, total = 0 } = check.units ?? {};
  const remark = isRedReplay ? " (replayed)" : ran < total ? ` (ran ${ran} of ${total} files)` : "";
  const outcome = (check.outcome || check.why || "") + remark;
  const summary = html(
    "summary",
    "",
    html("span", "status", toneOf(check)),
    html("b", "", check.name),
    html("span", "outcome", outcome),
    html("span", "time", check.started === null ? "" : duration(check.millis)),
  );
  const details = html("details", toneOf(check), summary);
  const fill = () => details.childElementCount === 1 && details.append(evidence(check));
  details.addEventListener("toggle", fill);
  if (isOpen) fill();
  details.open = isOpen;
  return details;
}

/** @param {Check} check */
function evidence({ findings, unlisted, output, why, command, outcome }) {
  const rows = findings.map(({ standing, place, rule, message }) =>
    tableRow(standing, standing, html("code", "", place), message, html("code", "", rule)),
  );
  return html(
    "div",
    "",
    html("table", "", ...rows),
    unlisted > 0 ? html("p", "", `${unlisted} more are in the check's raw output.`) : "",
    ...findings.map(({ text }) => text && html("pre", "", text)),
    output && html("pre", "", output),
    why ? html("p", "", `Why it ran: ${why}`) : "",
    html("p", "", command ? html("code", "", `$ ${command}`) : outcome),
  );
}

function showTimeline() {
  const section = byId("timeline");
  if (ran.length === 0) {
    section.append(html("p", "", `No check had to run. The run took ${duration(run.millis)}.`));
    return;
  }
  const path = run.criticalPath.flatMap((name) => checksByName.get(name) ?? []);
  const startOf = (/** @type {Check} */ check) => check.started ?? 0;
  const span = ran.reduce((end, it) => Math.max(end, startOf(it) + it.millis), run.millis || 1);
  const scale = (WIDTH - 4) / span;
  /** When each lane comes free. @type {number[]} */
  const lanes = [];
  const bars = ran
    .toSorted((one, other) => startOf(one) - startOf(other))
    .map((check) => {
      // Times are rounded to whole milliseconds, so neighbours can seem to overlap by one.
      const free = lanes.findIndex((end) => end <= startOf(check) + 1);
      const lane = free < 0 ? lanes.length : free;
      lanes[lane] = startOf(check) + check.millis;
      const width = Math.max(check.millis * scale - 1, check.status === "failed" ? 3 : 1);
      const box = { x: 2 + startOf(check) * scale, y: 22 + lane * 26, width, height: 22 };
      const bar = shape({ label: check.name, tone: toneOf(check), checks: [check] }, box);
      bar.classList.toggle("critical", path.includes(check));
      return bar;
    });
  const height = 24 + lanes.length * 26;
  const ticks = [0, 1, 2, 3, 4].flatMap((tick) => {
    const x = 2 + (tick * (WIDTH - 4)) / 5;
    return [
      svg("line", { x1: x, x2: x, y1: 0, y2: height }),
      svg("text", { x: x + 4, y: 13 }, duration(Math.round((tick * span) / 5))),
    ];
  });
  const onTop = (/** @type {Element} */ bar) => Number(bar.matches(".critical, .failed"));
  bars.sort((one, other) => onTop(one) - onTop(other));
  const length = duration(path.reduce((sum, check) => sum + check.millis, 0));
  const steps = path.flatMap((check, at) => [
    at > 0 ? " → " : "",
    button(check.name, "link", () => reveal([check])),
  ]);
  const words = `The run took ${duration(run.millis)}. Its critical path, outlined, takes ${length}: `;
  section.append(html("p", "", words, ...steps), picture(height, [...ticks, ...bars]));
}

function showReasons() {
  // The way by which a change reaches a check is its own, and its row has that.
  const particulars = / \(through [^)]*\)?|; not stored: .*/g;
  const byReason = Map.groupBy(ran, (check) => (check.why ?? "").replace(particulars, ""));
  const groups = [...byReason].toSorted((one, other) => other[1].length - one[1].length);
  const others = groups.splice(REASONS_SHOWN).flatMap(([, checks]) => checks);
  /** @type {[string, Check[]][]} */
  const lines = [
    ["Replayed: nothing that it depends on changed", replayed],
    ...groups.map(([why, checks]) => /** @type {[string, Check[]]} */ ([`Ran: ${why}`, checks])),
    ["Ran for other reasons", others],
  ];
  const rows = lines
    .filter(([, checks]) => checks.length > 0)
    .map(([reason, checks]) => {
      const label = checks.length === 1 ? checks[0].name : `${checks.length} checks`;
      const link = button(label, "link", () => reveal(checks));
      return tableRow("", link, reason);
    });
  byId("reasons").append(rows.length > 0 ? html("table", "", ...rows) : html("p", "", "Nothing."));
}

function showGraph() {
  const placesOf = (/** @type {string} */ kind) =>
    [...run.nodes.keys()].filter((at) => run.nodes[at].kind === kind);
  const byWave = Map.groupBy(placesOf("check"), (at) => run.nodes[at].wave ?? 0);
  const depths = depthsOfNodes();
  const waveName = (/** @type {number} */ wave) => `wave ${run.nodes[wave].name}`;
  byId("graph").append(html("p", "key", ...TONES.map((tone) => html("span", tone, `■ ${tone}`))));
  /** @type {[string, number[]][]} */
  const waves = [...byWave].flatMap(([wave, places]) =>
    byDepth(places, depths).map(
      (layer, at) => /** @type {[string, number[]]} */ ([at ? "" : waveName(wave), layer]),
    ),
  );
  board(
    "Checks, by wave",
    "A line leads down to a check that waits for the one above.",
    waves,
    (it) => [checksByName.get(it.name) ?? []].flat(),
  );
  const byTarget = Map.groupBy(run.checks, (check) => check.target);
  const layers = byDepth(placesOf("target"), depths);
  board(
    "Targets",
    "A line leads down to a target that depends on the one above.",
    layers.map((layer, depth) => [`level ${depth}`, layer]),
    (node) => byTarget.get(node.name) ?? [],
  );
}

/** How long a chain leads to each node. Targets can form a cycle, which is cut where it is met. */
function depthsOfNodes() {
  const before = Map.groupBy(run.edges, ([, to]) => to);
  /** @type {Map<number, number>} */
  const depths = new Map();
  /** @param {number} at @returns {number} */
  const depthOf = (at) => {
    if (!depths.has(at)) {
      depths.set(at, -1);
      const above = (before.get(at) ?? []).map(([from]) => depthOf(from));
      depths.set(at, 1 + Math.max(-1, ...above));
    }
    return depths.get(at) ?? 0;
  };
  return run.nodes.map((_, at) => depthOf(at));
}

/** @param {number[]} places @param {number[]} depths */
function byDepth(places, depths) {
  const layers = [...Map.groupBy(places, (at) => depths[at])];
  return layers.toSorted((one, other) => one[0] - other[0]).map(([, layer]) => layer);
}

/**
 * Draws nodes in bands, top to bottom.
 * @param {string} title
 * @param {string} legend
 * @param {[string, number[]][]} bands
 * @param {(node: GraphNode) => Check[]} checksOf
 */
function board(title, legend, bands, checksOf) {
  const count = bands.reduce((sum, [, places]) => sum + places.length, 0);
  if (count === 0) return;
  const isSmall = count <= LABELLED;
  const [width, height, gap, left] = isSmall ? [132, 22, 8, 110] : [10, 10, 2, 110];
  const across = Math.floor((WIDTH - left) / (width + gap));
  /** @type {Map<number, Box & {element: Element}>} */
  const drawn = new Map();
  const labels = [];
  let top = 2;
  for (const [label, places] of bands) {
    labels.push(svg("text", { x: 0, y: top + height / 2 + 4 }, label));
    places.forEach((place, at) => {
      const x = left + (at % across) * (width + gap);
      const box = { x, y: top + Math.floor(at / across) * (height + gap), width, height };
      const checks = checksOf(run.nodes[place]);
      const tone = TONES.find((it) => checks.some((check) => toneOf(check) === it)) ?? "skipped";
      const element = shape({ label: run.nodes[place].name, tone, checks }, box);
      element.addEventListener("pointerenter", () => connect(place));
      drawn.set(place, { ...box, element });
    });
    top += Math.ceil(places.length / across) * (height + gap) + 14;
  }
  const lines = svg("g", {});
  /** Draws one node's edges, or with none chosen all that there is room for. @param {number} [at] */
  const connect = (at) => {
    const edges = run.edges.filter((edge) => (at === undefined ? isSmall : edge.includes(at)));
    const near = new Set(at === undefined ? [] : edges.flat());
    drawn.forEach(({ element }, place) => element.classList.toggle("near", near.has(place)));
    lines.replaceChildren(...edges.flatMap(([from, to]) => curve(drawn.get(from), drawn.get(to))));
  };
  connect();
  const elements = [...drawn.values()].map(({ element }) => element);
  const layers = isSmall ? [lines, ...elements] : [...elements, lines];
  const figure = picture(top - 12, [...labels, ...layers]);
  figure.addEventListener("pointerleave", () => connect());
  const hasLines = run.edges.some(([from]) => drawn.has(from));
  const hint = isSmall ? "" : " Point at a square for its name and its lines.";
  byId("graph").append(html("h3", "", title), html("p", "", hasLines ? legend : "", hint), figure);
}

/** @param {Box | undefined} from @param {Box | undefined} to */
function curve(from, to) {
  if (!from || !to) return [];
  const [x1, y1, x2, y2] = [
    from.x + from.width / 2,
    from.y + from.height,
    to.x + to.width / 2,
    to.y,
  ];
  return [svg("path", { d: `M${x1} ${y1}C${x1} ${y1 + 14} ${x2} ${y2 - 14} ${x2} ${y2}` })];
}

/** A box that leads to its checks, named if the name fits. @param {Item} item @param {Box} box */
function shape({ label, tone, checks }, box) {
  const room = Math.floor((box.width - 8) / 7);
  const text = label.length <= room ? label : `${label.slice(0, room - 1)}…`;
  const time = duration(checks.reduce((sum, check) => sum + check.millis, 0));
  const element = svg(
    "g",
    { class: tone },
    svg("title", {}, `${label}: ${tone}, ${time}`),
    svg("rect", { ...box, rx: box.width > 20 ? 3 : 0 }),
    room < 4 ? "" : svg("text", { x: box.x + 6, y: box.y + 15 }, text),
  );
  element.addEventListener("click", () => reveal(checks));
  return element;
}

/** @param {number} height @param {Element[]} parts */
function picture(height, parts) {
  const drawing = svg("svg", { viewBox: `0 0 ${WIDTH} ${height}` });
  for (const part of parts) drawing.append(part);
  return html("div", "scroll", drawing);
}

/** @param {Check} check */
function toneOf({ status, replayed }) {
  return status === "passed" && replayed ? "replayed" : status;
}

/** @param {number} millis */
function duration(millis) {
  return millis < 1000 ? `${millis} ms` : `${(millis / 1000).toFixed(1)} s`;
}

/** @param {string} className @param {...(Node | string)} cells */
function tableRow(className, ...cells) {
  return html("tr", className, ...cells.map((cell) => html("td", "", cell)));
}

/** @param {string} label @param {string} className @param {() => void} onClick */
function button(label, className, onClick) {
  const element = html("button", className, label);
  element.addEventListener("click", onClick);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}
