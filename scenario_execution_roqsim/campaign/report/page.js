// The data holds the user's text. It enters the page only as text nodes, never as markup.
const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const metrics = [...data.metrics, {name: "sim_seconds", unit: "s", meaning: "The run's simulated time"}];
const ROWS = 100, PREVIEWS = 12, MAPS = 6, GROUPS = 50, MOST_OPTIONS = 2000;
const COLOURS = ["#d5392a", "#e69f00", "#7b4fb5", "#009e73", "#0072b2", "#cc79a7", "#7a5230"];

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat()) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const short = value => value === null ? "" : String(Number.isInteger(value) ? value : +value.toPrecision(4));
const titled = metric => metric.unit ? `${metric.name} (${metric.unit})` : metric.name;
const colour = cause => COLOURS[data.causes.indexOf(cause)] ?? "#5b6573";
const status = run => html("span", {class: `status ${run.status}`}, run.status);
const levels = run => data.factors.map((factor, i) => `${factor.name}=${run.levels[i]}`).join(", ");

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    const name = key(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name).push(item);
  }
  return groups;
}

// Drawings. drawings.py describes their form. SVG's y points down, so every y is negated.

const unpacked = new Map();
function unpack(text) {
  if (!unpacked.has(text)) {
    const bytes = Uint8Array.from(atob(text), character => character.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpacked.set(text, new Response(stream).json());
  }
  return unpacked.get(text);
}

function points(line) {
  const found = [];
  for (let i = 0, x = 0, y = 0; i < line.length; i += 2) {
    found.push([(x += line[i]) / 100, (y += line[i + 1]) / 100]);
  }
  return found;
}
const pathOf = line => line.length ? "M" + line.map(([x, y]) => `${x},${-y}`).join(" ") : "";
const walls = outlines =>
  svg("path", {class: "walls", d: outlines.filter(o => o.length).map(o => pathOf(o) + "Z").join("")});
const dot = ([x, y], r, attributes, title) =>
  svg("circle", {cx: x, cy: -y, r, ...attributes}, svg("title", {}, title));

async function outlinesOf(world, absent) {
  const {walls, obstacles} = await unpack(world.packed), skipped = new Set(absent);
  return [...walls, ...obstacles.filter((_, i) => !skipped.has(i))].map(points);
}

// An empty picture of 4:3 that holds all these points, and its width in metres.
function frame(held, label) {
  const [[left, right], [bottom, top]] = [0, 1].map(axis => held.reduce(
    ([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])],
    held.length ? [Infinity, -Infinity] : [0, 0]));
  const width = Math.max(right - left + 2, (top - bottom + 2) * 4 / 3, 6), height = width * 3 / 4;
  const viewBox = [(left + right - width) / 2, -(top + bottom + height) / 2, width, height].join(" ");
  return [svg("svg", {viewBox, role: "img", "aria-label": label}), width];
}

function pose([x, y, yaw], size, kind) {
  const heading = [[x, y], [x + 2 * size * Math.cos(yaw), y + 2 * size * Math.sin(yaw)]];
  return svg("g", {class: kind}, dot([x, y], size, {}, kind),
    yaw === undefined ? [] : svg("path", {d: pathOf(heading)}));
}

async function drawRun(run) {
  const block = await unpack(data.blocks[Math.floor(run.drawing / data.runsInBlock)]);
  const drawing = block[run.drawing % data.runsInBlock], plan = points(drawing.plan);
  const outlines = await outlinesOf(data.worlds[run.world], drawing.absent);
  const paths = drawing.paths.map(([name, kind, line]) => ({name, kind, line: points(line)}))
    .filter(path => path.line.length);
  const ends = ["start", "goal"].filter(name => drawing[name]);
  const held = [...paths.flatMap(path => path.line), ...plan, ...ends.map(name => drawing[name])];
  const [picture, width] = frame(held.length ? held : outlines.flat(), `Run ${run.id}`);
  fill(picture, {class: run.status}, [
    walls([...outlines, ...drawing.added.map(points)]),
    svg("path", {class: "plan", d: pathOf(plan)}),
    paths.map(({name, kind, line}) => svg("g", {class: kind},
      svg("path", {class: "track", d: pathOf(line)}, svg("title", {}, name)),
      dot(line.at(-1), width / 70, {class: "end"}, name))),
    ends.map(name => pose(drawing[name], width / 45, name)),
    drawing.events.filter(([, kind, , place]) => place && kind !== "goal" && kind !== "end")
      .map(([time, kind, text, place]) => dot(place, width / 90,
        {class: kind === "collision" ? "event collision" : "event"}, `${time} s: ${kind} ${text}`)),
  ]);
  return {picture, width, drawing};
}

// Failures on the maps of their worlds

const failures = [...groupBy(
  data.runs.filter(run => run.cause && run.world !== null && run.place.length), run => run.world,
)].sort((a, b) => b[1].length - a[1].length);

async function drawMap([index, runs]) {
  const world = data.worlds[index], outlines = await outlinesOf(world, world.varying);
  const [picture, width] = frame([...outlines.flat(), ...runs.map(run => run.place)], world.name);
  const radius = width / (runs.length > 200 ? 160 : 70);
  fill(picture, {}, [walls(outlines), runs.map(run => dot(
    run.place, radius, {fill: colour(run.cause), onclick: () => select(run)}, `${run.id}: ${run.cause}`))]);
  const caption = `${world.name || "The world"}, ${width.toFixed(0)} m across. Failures: ${runs.length}`;
  return html("figure", {}, picture, html("figcaption", {}, caption));
}

let mapsShown = 0;
async function showMoreMaps() {
  const more = failures.slice(mapsShown, mapsShown += MAPS), left = failures.length - mapsShown;
  $("maps").append(...await Promise.all(more.map(drawMap)));
  $("more-maps").hidden = left <= 0;
  $("more-maps").textContent = `Show more worlds (${left} left)`;
}

// Distributions of a metric

function quartiles(values) {
  const sorted = Float64Array.from(values).sort();
  return [0, 0.25, 0.5, 0.75, 1].map(share => {
    const at = share * (sorted.length - 1), below = sorted[Math.floor(at)];
    return below + (at % 1) * (sorted[Math.ceil(at)] - below);
  });
}

function boxPlot(five, low, high) {
  const [least, q1, median, q3, most] = five.map(v => high > low ? 200 * (v - low) / (high - low) : 100);
  return svg("svg", {class: "spread"}, svg("title", {}, five.map(short).join(", ")),
    svg("path", {d: `M${least},7H${most}`}),
    svg("rect", {x: q1, y: 2, width: q3 - q1, height: 10, stroke: "none"}),
    svg("path", {d: `M${median},0V14`, "stroke-width": 2}));
}

function showDistributions() {
  const index = $("metric").selectedIndex, value = run => run.values[index];
  const statuses = $("with-failed").checked ? ["passed", "failed"] : ["passed"];
  const runs = data.runs.filter(run => statuses.includes(run.status) && value(run) !== null);
  const meaning = metrics[index].meaning && `${metrics[index].meaning}. `;
  $("meaning").textContent = meaning + (runs.length
    ? "A box holds the middle half of the runs, and its line spans them all."
    : `No run that ${statuses.join(" or ")} has this metric.`);
  if (!runs.length) return $("distributions").replaceChildren();
  const [low, , , , high] = quartiles(runs.map(value));
  const table = (name, labels, groupOf) => {
    let groups = [...groupBy(runs, groupOf)].sort((a, b) => a[0] - b[0])
      .map(([group, members]) => [labels[group], quartiles(members.map(value)), members.length]);
    if (groups.length > GROUPS) {
      name += `: the ${GROUPS / 2} lowest and highest of ${groups.length}`;
      groups.sort((a, b) => a[1][2] - b[1][2]).splice(GROUPS / 2, groups.length - GROUPS);
    }
    const axis = html("div", {class: "axis"}, [low, high].map(end => html("span", {}, short(end))));
    return html("div", {}, html("table", {},
      html("tr", {}, [name, axis, "median", "runs"].map(cell => html("th", {}, cell))),
      groups.map(([label, five, count]) => html("tr", {}, html("td", {class: "words"}, label),
        [boxPlot(five, low, high), short(five[2]), count].map(cell => html("td", {}, cell))))));
  };
  $("distributions").replaceChildren(table("", ["All"], () => 0),
    ...data.factors.map((factor, i) => table(factor.name, factor.labels, run => run.groups[i])));
}

// The table of runs

const columns = [
  {name: "run", value: run => run.id, cell: run => html("button", {}, run.id)},
  {name: "status", value: run => run.status, cell: status},
  {name: "cause", value: run => run.cause || null},
  ...data.factors.map((factor, i) => ({name: factor.name, value: run => run.levels[i]})),
  ...metrics.map((metric, i) =>
    ({name: titled(metric), value: run => run.values[i], cell: run => short(run.values[i])})),
  {name: "message", value: run => run.message || null},
];
const collator = new Intl.Collator("en", {numeric: true});
const filters = [];
let ordered = data.runs, shown = ordered, first = 0, selected = null;

// Returns a function that shows only the runs with one of the labels.
function addFilter(name, labels, indexOf) {
  const menu = html("select", {"aria-label": name, onchange: filter}, html("option", {value: ""}, `Any ${name}`));
  const offer = index => menu.append(html("option", {value: index}, `${name}: ${labels[index]}`));
  labels.slice(0, MOST_OPTIONS).forEach((_, index) => offer(index));
  $("filters").append(menu);
  filters.push({menu, indexOf});
  return index => {
    for (const other of filters) other.menu.value = "";
    if (index >= MOST_OPTIONS) offer(index);
    $("search").value = "";
    menu.value = index;
    filter();
    $("runs-heading").scrollIntoView();
  };
}

function filter() {
  const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const text = run => run.text ??= [run.id, run.status, run.cause, run.message, levels(run)].join(" ").toLowerCase();
  const chosen = filters.filter(({menu}) => menu.value).map(({menu, indexOf}) => [+menu.value, indexOf]);
  shown = ordered.filter(run =>
    chosen.every(([index, indexOf]) => indexOf(run) === index) && words.every(word => text(run).includes(word)));
  showRows(0);
}

// Runs that have no value come last in both directions, and numbers come before text.
function sortBy(column, heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  ordered = data.runs.map(run => [column.value(run), run]).sort(([a], [b]) => {
    if (a === null || b === null) return (a === null) - (b === null);
    if (typeof a !== typeof b) return typeof a === "number" ? -sign : sign;
    return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
  }).map(([, run]) => run);
  filter();
}

let previewed;
async function showRows(start) {
  const page = previewed = shown.slice(first = start, start + ROWS);
  $("count").textContent = page.length ? `${first + 1} to ${first + page.length} of ${shown.length}` : "No runs";
  $("previous").disabled = first === 0;
  $("next").disabled = first + ROWS >= shown.length;
  $("runs").tBodies[0].replaceChildren(...page.map(run =>
    html("tr", {"data-run": run.id, class: run === selected ? "selected" : "", onclick: () => select(run)},
      columns.map(column => html("td", {}, (column.cell ?? column.value)(run) ?? "")))));
  const drawn = page.filter(run => run.drawing !== null).slice(0, PREVIEWS);
  const figures = await Promise.all(drawn.map(async run =>
    html("figure", {onclick: () => select(run)}, (await drawRun(run)).picture,
      html("figcaption", {}, `${run.id} `, status(run), html("br"), levels(run)))));
  if (page === previewed) $("previews").replaceChildren(...figures);
}

// One run

function tableOf(id, rows) {
  return html("table", {id}, rows.map(row => html("tr", {}, row.map(cell => html("td", {class: "words"}, cell)))));
}

async function select(run) {
  selected = run;
  for (const row of $("runs").tBodies[0].rows) row.classList.toggle("selected", row.dataset.run === run?.id);
  if (!run) return $("detail").hidden = true;
  const parts = [
    html("h2", {}, `Run ${run.id} `, status(run), html("button", {onclick: () => select(null)}, "Close")),
  ];
  if (run.drawing === null) {
    parts.push(html("p", {class: "quiet"}, "This page has no drawing of this run."));
  } else {
    const {picture, width, drawing} = await drawRun(run);
    const legend = [`${width.toFixed(0)} m across, with x to the right. A dot ends each path.`,
      drawing.plan.length && "The first plan is dashed.", drawing.goal && "The goal is green."];
    const events = drawing.events.map(([time, kind, text]) => [`${time} s`, kind, text]);
    if (drawing.moreEvents) events.splice(-1, 0, ["", "", `${drawing.moreEvents} more are in tracks.json`]);
    parts.push(
      html("figure", {}, picture, html("figcaption", {class: "quiet"}, legend.filter(Boolean).join(" "))),
      tableOf("events", events));
  }
  parts.push(html("p", {id: "message"}, run.message));
  if (run.recorded) {
    parts.push(html("p", {}, "Replay it:"), html("pre", {id: "replay"}, `roqsim sim ${data.folder}/${run.id}/run.npz`));
  }
  parts.push(
    html("p", {}, "Repeat it:"), html("pre", {id: "repeat"}, `${data.reproduce} ${run.id}`),
    run.notes.map(note => html("p", {class: "quiet"}, `It may end differently: ${note}`)),
    tableOf("figures", [
      ...run.cause ? [["cause", run.cause]] : [],
      ...data.factors.map((factor, i) => [factor.name, run.levels[i]]),
      ...metrics.map((metric, i) => [titled(metric), short(run.values[i])]).filter(([, value]) => value),
    ]));
  if (run !== selected) return;
  $("detail").replaceChildren(...parts.flat());
  $("detail").hidden = false;
}

const statuses = [...new Set(data.runs.map(run => run.status))];
addFilter("status", statuses, run => statuses.indexOf(run.status));
const onlyCause = addFilter("cause", data.causes, run => data.causes.indexOf(run.cause));
const onlyGroup = data.factors.map((factor, i) => addFilter(factor.name, factor.labels, run => run.groups[i]));
for (const button of document.querySelectorAll("[data-cause]")) {
  button.before(html("span", {class: "swatch", style: `background: ${colour(data.causes[button.dataset.cause])}`}));
  button.onclick = () => onlyCause(+button.dataset.cause);
}
for (const button of document.querySelectorAll("[data-factor]")) {
  button.onclick = () => onlyGroup[button.dataset.factor](+button.dataset.group);
}
$("runs").tHead.append(html("tr", {}, columns.map(column =>
  html("th", {}, html("button", {onclick: event => sortBy(column, event.target.parentNode)}, column.name)))));
$("metric").append(...metrics.map(metric => html("option", {}, titled(metric))));
$("metric").selectedIndex = Math.max(0, metrics.findIndex(metric => metric.name === "time_to_goal"));
$("metric").onchange = $("with-failed").onchange = showDistributions;
$("search").oninput = filter;
$("previous").onclick = () => showRows(first - ROWS);
$("next").onclick = () => showRows(first + ROWS);
document.onkeydown = event => { if (event.key === "Escape") select(null); };
showDistributions();
showRows(0);
if (failures.length) {
  $("more-maps").onclick = showMoreMaps;
  showMoreMaps();
}
