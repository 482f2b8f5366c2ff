// The table of blocks. One page of it is in the document at a time, and the URL fragment holds its state.

const PAGE_SIZE = 20;
const normalizeText = (text) => text.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
const collator = new Intl.Collator("en", { numeric: true });
const blocks = data.blocks.block.map((_, index) => {
  const block = { index };
  for (const [name, column] of Object.entries(data.blocks)) {
    block[name] = column.codes ? column.values[column.codes[index]] : column[index];
  }
  block.drugs = block.drugs.split("\n");
  block.units = block.units.split("\n");
  block.flags = block.flags.replaceAll(" ", ", ");
  block.name = block.drugs.join(" + ");
  block.plainName = [block.name, `${block.name} (${block.sample})`].includes(block.block);
  return block;
});

const [primaryMeasure, ...otherMeasures] = data.measures;
const formatMeasure = (measure, value) => (value === null ? "–" : measure.signed ? formatSigned(value) : formatNumber(value));
const formatInterval = (measure, block) => ["lower", "upper"].map((end) => formatMeasure(measure, block[`${measure.key}_${end}`])).join(" to ");
const formatProbability = (value) => (value === null ? "–" : formatNumber(value, 2));
const makeMeasureColumn = (measure) => ({ ...measure, text: (block) => formatMeasure(measure, block[measure.key]) });
const columns = [
  { title: "Block", key: "block", isRedundant: (block) => block.plainName },
  { title: "Drugs", key: "name", narrow: true },
  { title: "Sample", key: "sample", narrow: true },
  { title: "Experiment", key: "experiment" },
  { ...makeMeasureColumn(primaryMeasure), narrow: true },
  { title: "Interval", key: `${primaryMeasure.key}_lower`, text: (block) => (block[primaryMeasure.key] === null ? "–" : formatInterval(primaryMeasure, block)) },
  { title: "q", key: "q_value", text: (block) => formatProbability(block.q_value), smallFirst: true },
  { title: "Verdict", key: "verdict", narrow: true },
  ...otherMeasures.map(makeMeasureColumn),
  { title: "Flags", key: "flags" },
].filter(({ key, isRedundant }) => !blocks.every(isRedundant ?? ((block) => block[key] === null || block[key] === "")));

const CONTROLS = ["search", "filter", "drug", "sample"];
const view = { rows: blocks, sort: "", page: 0, open: null };
const body = getElement("blocks").tBodies[0];
const detail = getElement("detail");

// "block 163" finds that block. Other words must each occur, whatever their case and punctuation.
function searchBlocks(text) {
  const requestedName = normalizeText(text.replace(/^\s*block/i, ""));
  const named = /^\s*block/i.test(text) ? blocks.filter((block) => normalizeText(block.block) === requestedName) : [];
  if (named.length) return named;
  const words = text.split(/[\s+,;&]+/).map(normalizeText).filter((word) => word && !["block", "and", "in"].includes(word));
  const getSearchText = (block) => (block.searchText ??= [block.block, ...block.drugs, block.sample, block.experiment, block.verdict, block.flags].map(normalizeText).join(" "));
  return blocks.filter((block) => words.every((word) => getSearchText(block).includes(word)));
}

function applyFilters() {
  const [search, filter, drug, sample] = CONTROLS.map((id) => getElement(id).value);
  const verdict = filter.replace(/^hit-?/, "");
  view.rows = searchBlocks(search).filter(
    (block) => (block.hit || !filter.startsWith("hit")) && (!verdict || block.verdict === verdict) && (!drug || block.drugs.includes(drug)) && (!sample || block.sample === sample),
  );
  const sign = view.sort.startsWith("-") ? -1 : 1;
  const sorted = columns.find(({ key }) => key === view.sort.replace("-", ""));
  if (sorted) {
    const { key, text } = sorted;
    view.rows.sort((a, b) => (a[key] === null) - (b[key] === null) || sign * (text ? a[key] - b[key] : collator.compare(a[key], b[key])));
  }
  for (const column of columns) {
    column.head.setAttribute("aria-sort", column !== sorted ? "none" : sign > 0 ? "ascending" : "descending");
  }
}

function saveState() {
  const state = { ...Object.fromEntries(CONTROLS.map((id) => [id, getElement(id).value])), sort: view.sort === data.sort ? "" : view.sort, page: view.page && view.page + 1, block: view.open?.block };
  history.replaceState(null, "", `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`);
}

function renderRows(visibleBlocks) {
  body.replaceChildren();
  for (const block of visibleBlocks) {
    const row = Object.assign(appendElement(body, "tr", { tabindex: 0, class: "block" }), { block });
    for (const { key, text, narrow } of columns) {
      const cell = appendElement(row, "td", { class: `${text ? "n" : key}${narrow ? "" : " wide"}` }, text ? text(block) : block[key]);
      if (key === "verdict" && block.hit) {
        cell.textContent += " (hit)";
        cell.style.cssText = `color:${data.colors[block.verdict]};font-weight:600`;
      }
    }
  }
  positionDetail();
}

function renderPage(page) {
  const total = view.rows.length;
  view.page = Math.max(Math.min(page, Math.ceil(total / PAGE_SIZE) - 1), 0);
  const first = view.page * PAGE_SIZE;
  renderRows(view.rows.slice(first, first + PAGE_SIZE));
  const [from, to, totalText] = [first + 1, Math.min(first + PAGE_SIZE, total), total].map((n) => n.toLocaleString("en"));
  getElement("range").textContent = total ? `${from}–${to} of ${totalText}` : "No block matches";
  getElement("previous").setAttribute("aria-disabled", view.page === 0);
  getElement("next").setAttribute("aria-disabled", first + PAGE_SIZE >= total);
}

const findRow = (block) => [...body.rows].find((row) => row.block && row.block === block);

// The panel is a row of the table, straight under its block's.
function positionDetail() {
  body.querySelector("tr.open")?.remove();
  for (const row of body.rows) row.setAttribute("aria-expanded", row.block === view.open);
  const row = findRow(view.open);
  detail.hidden = !row;
  if (row) {
    const container = appendElement(body, "tr", { class: "open" });
    appendElement(container, "td", { colspan: columns.length }).append(detail);
    row.after(container);
  } else getElement("browser").append(detail);
}

function describeBlock(block) {
  if (!block.size) return "This block was skipped.";
  const sentences = data.measures
    .filter((measure) => measure.sentence_start && block[measure.key] !== null)
    .map((measure) => `${measure.sentence_start} ${formatMeasure(measure, block[measure.key])} (${data.level} interval ${formatInterval(measure, block)}).`);
  const test = block.p_value === null ? "" : ` (p = ${formatProbability(block.p_value)}, q = ${formatProbability(block.q_value)})`;
  return [block.verdict && `Verdict: ${block.verdict}${test}.`, ...sentences].join(" ").trim();
}

// Single quotes keep a name literal in a shell.
const quoteForShell = (name) => (/^[\w.][\w.-]*$/.test(name) ? name : `'${name.replaceAll("'", `'"'"'`)}'`);

function openBlock(block) {
  view.open = block;
  positionDetail();
  if (!block) return Promise.resolve();
  const named = block.plainName ? "" : ` (block ${block.block})`;
  getDetailElement("name").textContent = block.name + (block.sample ? ` in ${block.sample}` : "") + named;
  getDetailElement("finding").textContent = describeBlock(block);
  getDetailElement("remarks").textContent = block.notes;
  getDetailElement("full").hidden = !block.size;
  getDetailElement("command").textContent = `synkit report . --block ${quoteForShell(block.block)} --out block-${block.index + 1}`;
  return drawMaps(block);
}

// The row stays where it is on the screen, even when a panel above it closes.
function toggleRow(row) {
  const before = row.getBoundingClientRect().top;
  openBlock(row.block === view.open ? null : row.block);
  scrollBy(0, row.getBoundingClientRect().top - before);
  saveState();
}

function focusBlock(index) {
  const block = view.rows[Math.max(Math.min(index, view.rows.length - 1), 0)];
  if (!findRow(block)) renderPage(Math.floor(view.rows.indexOf(block) / PAGE_SIZE));
  findRow(block).focus();
  saveState();
}

body.onclick = ({ target }) => target.closest("tr").block && toggleRow(target.closest("tr"));
body.onkeydown = (event) => {
  if (!event.target.block || event.altKey || event.ctrlKey || event.metaKey) return;
  const index = view.rows.indexOf(event.target.block);
  const targetIndices = { ArrowDown: index + 1, ArrowUp: index - 1, PageDown: index + PAGE_SIZE, PageUp: index - PAGE_SIZE, Home: 0, End: Infinity };
  if (event.key in targetIndices) focusBlock(targetIndices[event.key]);
  else if (event.key === "Enter" || event.key === " ") toggleRow(event.target);
  else if (event.key === "Escape" && view.open) toggleRow(findRow(view.open) ?? event.target);
  else return;
  event.preventDefault();
};

function restoreState() {
  const state = new URLSearchParams(location.hash.slice(1));
  for (const id of CONTROLS) getElement(id).value = state.get(id) ?? "";
  view.sort = state.get("sort") ?? data.sort;
  applyFilters();
  const open = blocks.find((block) => block.block === state.get("block")) ?? null;
  renderPage(state.has("page") ? (parseInt(state.get("page")) || 1) - 1 : Math.floor(view.rows.indexOf(open) / PAGE_SIZE));
  return openBlock(open);
}

function fillMenu(id, all, choices) {
  getElement(id).append(new Option(all, ""), ...choices.map(([text, value]) => new Option(text, value ?? text)));
  getElement(id).hidden = choices.length < 2;
}

const listDistinctOptions = (values) => [...new Set(values)].filter(Boolean).sort(collator.compare).map((value) => [value]);
const hitKinds = listDistinctOptions(blocks.filter((block) => block.hit).map((block) => block.verdict)).map(([kind]) => [`Hits: ${kind}`, `hit-${kind}`]);
fillMenu("filter", "All verdicts", [...(hitKinds.length ? [["Hits", "hit"], ...hitKinds] : []), ...listDistinctOptions(blocks.map((block) => block.verdict))]);
fillMenu("drug", "All drugs", listDistinctOptions(blocks.flatMap((block) => block.drugs)));
fillMenu("sample", "All samples", listDistinctOptions(blocks.map((block) => block.sample)));

const showPage = (page) => { renderPage(page); saveState(); };
const refreshTable = () => { applyFilters(); showPage(0); };
for (const column of columns) {
  const classes = [column.text && "n", !column.narrow && "wide"].filter(Boolean).join(" ");
  column.head = appendElement(getElement("blocks").tHead.rows[0], "th", { scope: "col", class: classes });
  const [first, second] = column.text && !column.smallFirst ? [`-${column.key}`, column.key] : [column.key, `-${column.key}`];
  appendElement(column.head, "button", { type: "button" }, column.title).onclick = () => {
    view.sort = view.sort === first ? second : first;
    refreshTable();
  };
}
for (const id of CONTROLS) getElement(id).oninput = refreshTable;
getElement("previous").onclick = () => showPage(view.page - 1);
getElement("next").onclick = () => showPage(view.page + 1);
getElement("csv").onclick = () => {
  const numbers = Object.keys(data.blocks).filter((key) => data.numbers.includes(key));
  const keys = ["block", "name", "sample", "experiment", "verdict", "hit", ...numbers, "flags", "notes"];
  downloadCsv([keys.map((key) => (key === "name" ? "drugs" : key)), ...view.rows.map((block) => keys.map((key) => block[key]))], "blocks");
};
addEventListener("beforeprint", () => renderRows(view.rows));
addEventListener("afterprint", () => renderPage(view.page));
addEventListener("hashchange", restoreState);
getElement("browser").hidden = false;
const ready = restoreState().then(() => findRow(view.open)?.scrollIntoView());
