// Draws the classes and one page of queries. Users' text only ever becomes text nodes.

const $ = (id) => document.getElementById(id);
const form = $("controls");
const { labels, metrics, top: shown, scored } = JSON.parse(form.dataset.study);
const pictures = JSON.parse($("pictures").textContent);
const data = await unpacked(JSON.parse($("data").textContent));
const { names, descriptions, classes } = data;

const count = data.asking.length;
const queries = Array.from({ length: count }, (_, query) => query);
const queryOf = new Map(queries.map((query) => [data.asking[query], query]));
const compared = labels.length > 1;
const pictured = Object.keys(pictures).length > 0;
const graded = data.marks.some((mark) => mark > 0 && mark !== 1);
const tiled = pictured || names.every((name) => name.length <= 9);
// Drawing costs the same however many queries there are.
const perPage = Math.max(1, Math.min(10, Math.floor(800 / (labels.length * shown))));
const FEW_CLASSES = 24;

const defaults = { ...Object.fromEntries(new FormData(form)), class: "", query: "", page: "0" };
let state = {};
let allClasses = false;
let searchable;

/** Turn each {int: text} and {float: text} back into its array. */
async function unpacked(value) {
  if (value?.constructor !== Object) return value;
  const packed = value.int ?? value.float;
  if (packed === undefined) {
    for (const key in value) value[key] = await unpacked(value[key]);
    return value;
  }
  const text = atob(packed);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new (value.int ? Int32Array : Float64Array)(await new Response(stream).arrayBuffer());
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(Boolean));
  return made;
}

// Figures

const counted = (number) => number.toLocaleString("en");
const figure = (value) => (Number.isNaN(value) ? "n/a" : value.toFixed(3).replace("-", "−"));
const signed = (value) => (value > 0 ? "+" : "") + figure(value);
const trend = (value) => (value > 0 ? "up" : value < 0 ? "down" : "");

/** One input's values of the chosen metric, from an array of metrics × inputs × anything. */
function column(values, input) {
  const length = values.length / metrics.length / labels.length;
  const start = (state.metric * labels.length + Number(input)) * length;
  return values.subarray(start, start + length);
}

/** Rounded, so that 0.3 − 0.2 ties with 0.2 − 0.1. */
const less = (a, b) => Math.round((a - b) * 1e8) / 1e8;

function gains(values) {
  const baseline = column(values, 0);
  return column(values, state.input).map((value, at) => less(value, baseline[at]));
}

/** Sort by rising or falling keys, with NaN last. */
function sorted(numbers, keys, sign, ties) {
  const key = keys.map((value) => (Number.isNaN(value) ? Infinity : sign * value));
  return numbers.sort((a, b) => key[a] - key[b] || ties(a) - ties(b));
}

// Lists

function picture(number) {
  if (!pictures[number]) return null;
  const image = new Image();
  image.loading = "lazy";
  image.alt = names[number];
  image.onload = () => image.classList.toggle("tiny", image.naturalWidth <= 16);
  image.src = `data:image/webp;base64,${pictures[number]}`;
  return image;
}

const classOf = (number) => classes && `class ${classes.names[classes.of[number]]}`;

function verdict(mark) {
  if (mark > 0) return { kind: "hit", sign: graded ? `✓${mark}` : "✓", words: graded ? `hit, grade ${mark}` : "hit" };
  if (mark < 0) return { kind: "unjudged", sign: "?", words: "not judged" };
  return { kind: "miss", sign: "✕", words: "miss" };
}

function movement(rank, before) {
  if (before === rank) return null;
  const text = before === 0 ? "new" : before > rank ? `↑${before - rank}` : `↓${rank - before}`;
  return element("span", before === 0 || before > rank ? "moved risen" : "moved", text);
}

function result(query, cell, rank) {
  const [item, before] = [data.items[cell], data.before[cell]];
  const judged = scored ? verdict(data.marks[cell]) : null;
  const own = item === data.asking[query];
  const face = element(queryOf.has(item) && !own ? "a" : "span", "face");
  face.append(picture(item) ?? element("span", "text", names[item]));
  if (face.tagName === "A") face.href = address({ query: queryOf.get(item), search: "", class: "" });
  const made = element(
    "li",
    `result ${judged?.kind ?? ""}`,
    face,
    judged && element("i", "mark", judged.sign),
    element("span", "rank", String(rank)),
    movement(rank, before),
  );
  const was = before && before !== rank && `rank ${before} in ${labels[0]}`;
  made.title = [`${rank}. ${names[item]}`, own && "the query", classOf(item), judged?.words, was].filter(Boolean).join("\n");
  made.dataset.item = item;
  return made;
}

function list(query, input) {
  const row = input * count + query;
  const results = element("ol", "results");
  for (let place = 0; place < shown && data.items[row * shown + place] >= 0; place++) {
    results.append(result(query, row * shown + place, place + 1));
  }
  const value = column(data.values, input)[query];
  const gain = less(value, column(data.values, 0)[query]);
  const first = data.firstHit[row];
  const sought = data.answer[query] >= 0 ? "answer" : "first hit";
  const where = first ? `${sought} at rank ${counted(first)}` : "no hit in the whole list";
  const caption = element(
    "p",
    "caption",
    element("span", `name input-${input % 10}`, labels[input]),
    (scored || input > 0) && element("span", "score", `${metrics[state.metric]} ${figure(value)}`),
    scored && input > 0 && element("span", `gain ${trend(gain)}`, signed(gain)),
    !results.firstChild
      ? element("span", "quiet", "no results")
      : scored && (first !== 1 || sought === "answer") && element("span", "quiet", where),
  );
  return element("div", "list", caption, results);
}

function card(query) {
  const [asking, answer] = [data.asking[query], data.answer[query]];
  const facts = [classOf(asking), scored && answer < 0 && `${counted(data.relevant[query])} relevant`];
  const sentences = descriptions?.[query].split("\n").filter(Boolean) ?? [];
  const about = element(
    "div",
    "about",
    element("h3", "", names[asking]),
    ...facts.filter(Boolean).map((fact) => element("p", "small quiet", fact)),
    ...sentences.map((sentence) => element("p", "sentence", sentence)),
    answer >= 0 && element("p", "small quiet", `The answer is ${names[answer]}`),
  );
  const lists = element("div", "lists", ...labels.map((_, input) => list(query, input)));
  return element("article", "card panel", element("div", "query", picture(asking) ?? picture(answer), about), lists);
}

function matching() {
  if (state.query) return queries.filter((query) => query === Number(state.query));
  const words = state.search.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length) {
    searchable ??= queries.map((query) => {
      const asking = data.asking[query];
      return [names[asking], classes?.names[classes.of[asking]], descriptions?.[query]].join("\n").toLowerCase();
    });
  }
  const found = queries.filter(
    (query) =>
      (!state.class || classes?.of[data.asking[query]] === Number(state.class)) &&
      words.every((word) => searchable[query].includes(word)),
  );
  const keys = {
    helped: () => [gains(data.values), -1],
    hurt: () => [gains(data.values), 1],
    worst: () => [column(data.values, state.input), 1],
    best: () => [column(data.values, state.input), -1],
    file: () => [new Float64Array(count), 1],
  };
  sorted(found, ...keys[state.sort](), (query) => data.position[query]);
  // Whoever types a query's whole name wants that one first: 7.txt before 17.txt.
  const exact = (query) => names[data.asking[query]].toLowerCase() === words.join(" ");
  return words.length ? [...found.filter(exact), ...found.filter((query) => !exact(query))] : found;
}

function drawQueries() {
  const found = matching();
  const pages = Math.ceil(found.length / perPage);
  const page = Math.max(0, Math.min(Math.trunc(state.page) || 0, pages - 1));
  const [start, end] = [page * perPage, Math.min(found.length, (page + 1) * perPage)];
  $("cards").replaceChildren(...found.slice(start, end).map(card));
  $("status").textContent = found.length
    ? `${counted(start + 1)}–${counted(end)} of ${counted(found.length)}`
    : "No query matches.";
  $("pages").hidden = pages < 2;
  $("pages").children[1].textContent = `page ${counted(page + 1)} of ${counted(pages)}`;
  for (const [id, target] of [["previous", page - 1], ["next", page + 1]]) {
    $(id).disabled = target < 0 || target >= pages;
    $(id).onclick = () => (location.hash = address({ page: target }));
  }
  $("unfilter").hidden = !state.query && !state.class;
  $("unfilter").textContent = `Only ${state.query ? "this query" : `class ${classes?.names[state.class]}`} ✕`;
}

// Classes

function drawClasses() {
  const [before, after] = [column(classes.means, 0), column(classes.means, state.input)];
  const values = compared ? gains(classes.means) : after;
  const order = sorted([...values.keys()], values, -1, (at) => at);
  const known = values.filter(Number.isFinite);
  const [low, high] = [Math.min(0, ...known), Math.max(0, ...known)];
  const share = (length) => `${(100 * length) / (high - low || 1)}%`;
  const faces = new Map();
  for (const number in pictures) if (!faces.has(classes.of[number])) faces.set(classes.of[number], number);

  function row(at) {
    const value = values[at];
    const bar = element("i", compared ? trend(value) : "");
    Object.assign(bar.style, { left: share(Math.min(0, value) - low), width: share(Math.abs(value)) });
    const made = element(
      "a",
      "class-row",
      pictured && element("span", "face", picture(faces.get(at))),
      element("span", "label", classes.names[at]),
      element("span", "track", bar),
      element("span", `gain ${compared ? trend(value) : ""}`, compared ? signed(value) : figure(value)),
      compared && element("span", "change quiet", `${figure(before[at])} → ${figure(after[at])}`),
    );
    made.title = `${classes.names[at]}\nqueries: ${counted(classes.sizes[at])}`;
    made.href = address({ class: at, query: "", search: "" });
    return made;
  }

  const few = !allClasses && order.length > FEW_CLASSES;
  const ends = few ? [...order.slice(0, FEW_CLASSES / 2), ...order.slice(-FEW_CLASSES / 2)] : order;
  $("class-rows").replaceChildren(...ends.map(row));
  $("class-rows").style.setProperty("--label", Math.max(...ends.map((at) => classes.names[at].length)));
  $("class-caption").textContent =
    `Mean ${metrics[state.metric]} of ${labels[state.input]}${compared ? `, less that of ${labels[0]}` : ""}` +
    `${few ? `: the ${FEW_CLASSES / 2} highest and lowest` : ""}. Choose a class to see its queries.`;
  $("all-classes").hidden = order.length <= FEW_CLASSES;
  $("all-classes").textContent = few ? `Show all ${counted(order.length)}` : "Show fewer";
}

// The view is kept in the address, so that Back works and a view can be bookmarked.

function address(changes) {
  const entries = Object.entries({ ...state, page: "0", ...changes });
  return `#${new URLSearchParams(entries.filter(([key, value]) => String(value) !== defaults[key]))}`;
}

function draw() {
  const previous = state;
  state = { ...defaults, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) };
  for (const field of form.elements) {
    if (field.options && ![...field.options].some((option) => option.value === state[field.name])) {
      state[field.name] = defaults[field.name];
    }
    if (field.value !== state[field.name]) field.value = state[field.name];
  }
  $("cards").dataset.size = state.size;
  if (classes && ["metric", "input"].some((key) => previous[key] !== state[key])) drawClasses();
  drawQueries();
}

const showQueries = () => $("queries").scrollIntoView();

form.onsubmit = (event) => event.preventDefault();
form.oninput = ({ target }) => {
  const reorders = target.name !== "size";
  const seeks = ["search", "sort"].includes(target.name);
  const changes = { query: seeks ? "" : state.query, page: reorders ? 0 : state.page };
  history.replaceState(null, "", address({ [target.name]: target.value, ...changes }));
  draw();
  if (seeks || (reorders && $("queries").getBoundingClientRect().top < 0)) showQueries();
};
addEventListener("hashchange", () => {
  draw();
  showQueries();
});
$("unfilter").onclick = () => (location.hash = address({ class: "", query: "" }));
$("all-classes")?.addEventListener("click", () => {
  allClasses = !allClasses;
  drawClasses();
});

// Pointing at a result shows where the other lists have it.
$("cards").onpointerover = ({ target }) => {
  const item = target.closest(".result")?.dataset.item;
  for (const other of target.closest(".card")?.querySelectorAll(".result") ?? []) {
    other.classList.toggle("same", other.dataset.item === item);
  }
};

$("size").hidden = !pictured;
$("cards").className = [tiled ? "tiles" : "columns", pictured && "pictured", descriptions && "described"]
  .filter(Boolean)
  .join(" ");
draw();
if (location.hash) showQueries();
