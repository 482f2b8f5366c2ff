// One block's maps and single-drug curves, drawn from the screen's compressed columns.

const data = JSON.parse(getElement("screen").textContent);
const MISSING = -32768;
const useMinusSign = (text) => text.replaceAll("-", "−");
const formatNumber = (x, digits = 3) => {
  const rounded = Number(x.toPrecision(digits));
  return useMinusSign(rounded && (rounded < 1e-4 || rounded >= 1e5) ? rounded.toExponential() : String(rounded));
};
// A value too small for one decimal keeps its sign, and one digit.
const formatSigned = (x) => (x < 0 ? "−" : "+") + (x && Math.abs(x) < 0.05 ? formatNumber(Math.abs(x), 1) : Math.abs(x).toFixed(1));
const truncate = (name) => (name.length > 36 ? `${name.slice(0, 23)}…${name.slice(-12)}` : name);
const CENTERED = { "text-anchor": "middle" };

// The panel leaves the document while the table is rebuilt, so its elements are queried within it.
const panel = getElement("detail");
const getDetailElement = (id) => panel.querySelector(`#${id}`);

async function decodeColumn(text, ArrayType) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new ArrayType(await new Response(stream).arrayBuffer());
}

const decodeFloatColumns = (columns) => Promise.all(columns.map((column) => decodeColumn(column, Float32Array)));
const decodedColumns = Promise.all([
  decodeFloatColumns(data.doses),
  decodeFloatColumns(data.ic50),
  ...["observed", "additive", "synergy", "call", "inFinding"].map((name) => decodeColumn(data[name], Int16Array)),
]);

function interpolateColor(ramp, fraction) {
  const position = Math.min(Math.max(fraction, 0), 1) * (ramp.length - 1);
  const i = Math.min(Math.floor(position), ramp.length - 2);
  const parseChannel = (color, k) => parseInt(color.slice(k, k + 2), 16);
  return [1, 3, 5].map((k) => Math.round(parseChannel(ramp[i], k) * (i + 1 - position) + parseChannel(ramp[i + 1], k) * (position - i)));
}

// A figure with its title, the names of its axes, and the doses along the lower one.
function appendFigure(container, title, xAxis, yTitle, height) {
  const figure = appendElement(container, "figure", { class: "w2" });
  const name = `${title}: ${yTitle} against ${xAxis.title}`;
  const svg = appendElement(appendElement(figure, "div"), "svg", { viewBox: `0 0 320 ${height + 68}`, "font-size": 11, fill: "currentColor", role: "img", "aria-label": name });
  const [left, top, width] = [66, 24, 246];
  const w = width / xAxis.levels.length;
  appendElement(svg, "text", { x: left, y: 14, "font-size": 12.5 }, title);
  appendElement(svg, "text", { x: left + width / 2, y: height + 60, "font-size": 12, ...CENTERED }, truncate(xAxis.title));
  appendElement(svg, "text", { transform: `translate(12 ${top + height / 2}) rotate(-90)`, "font-size": 12, ...CENTERED }, truncate(yTitle));
  const stride = Math.ceil((6.2 * Math.max(...xAxis.levels.map((dose) => formatNumber(dose).length)) + 4) / w);
  xAxis.levels.forEach((dose, i) => {
    if (i % stride === 0) appendElement(svg, "text", { x: left + (i + 0.5) * w, y: top + height + 15, ...CENTERED }, formatNumber(dose));
  });
  addFigureDownloads(figure);
  return { svg, left, top, width, w };
}

function drawCurve(drug, rows, observed, additive, [ic50, lower, upper]) {
  const limits = Number.isFinite(lower + upper) ? ` (${formatNumber(lower)} to ${formatNumber(upper)})` : "";
  const title = Number.isFinite(ic50) ? `IC50 ${formatNumber(ic50)}${limits}` : "No IC50 within the doses";
  const levels = rows.map((row) => drug.doses[row]);
  const height = 150;
  const { svg, left, top, width, w } = appendFigure(getDetailElement("curves"), title, { title: `${drug.title} alone`, levels }, "Effect (points)", height);
  const effects = rows.flatMap((row) => [observed[row], additive[row]]).filter((value) => value !== MISSING);
  const [low, high] = [Math.min(...effects, 0) - 5, Math.max(...effects, 100) + 5];
  const y = (effect) => top + (height * (high - effect)) / (high - low);
  for (const effect of [0, 50, 100]) {
    appendElement(svg, "path", { d: `M${left} ${y(effect)}h${width}`, stroke: data.colors.inconclusive });
    appendElement(svg, "text", { x: left - 5, y: y(effect) + 4, "text-anchor": "end" }, effect);
  }
  const listPoints = (values) => rows.map((row, i) => [left + (i + 0.5) * w, values[row]]).filter(([, value]) => value !== MISSING);
  appendElement(svg, "polyline", { points: listPoints(additive).map(([x, value]) => `${x},${y(value)}`).join(" "), fill: "none", stroke: data.accent, "stroke-width": 2 });
  for (const [cx, value] of listPoints(observed)) appendElement(appendElement(svg, "circle", { cx, cy: y(value), r: 3 }), "title", {}, useMinusSign(String(value)));
}

function drawHeatmap(title, axes, rows, values, getColor, calls, inFinding) {
  if (rows.every((row) => values[row] === MISSING)) return;
  const [xAxis, yAxis] = axes;
  const height = 232;
  const { svg, left, top, w } = appendFigure(getDetailElement("maps"), title, xAxis, yAxis.title, height);
  const h = height / yAxis.levels.length;
  yAxis.levels.forEach((dose, i) => {
    const y = top + height - (i + 0.5) * h + 4;
    if (i % Math.ceil(15 / h) === 0) appendElement(svg, "text", { x: left - 5, y, "text-anchor": "end" }, formatNumber(dose));
  });

  const cells = new Map();
  for (const row of rows.filter((row) => values[row] !== MISSING)) {
    const [i, j] = axes.map((axis) => axis.levelIndex.get(axis.doses[row]));
    const [x, y] = [left + i * w, top + height - (j + 1) * h];
    const [value, color] = [useMinusSign(String(values[row])), getColor(values[row])];
    const box = appendElement(svg, "rect", { x, y, width: w, height: h, fill: `rgb(${color})`, stroke: "#fff", "stroke-width": Math.min(w / 30, 1) });
    appendElement(box, "title", {}, `${axes.map((axis) => `${axis.title} ${formatNumber(axis.doses[row])}`).join(", ")}: ${value}`);
    if (w >= 20 && h >= 13) {
      const fill = 0.3 * color[0] + 0.59 * color[1] + 0.11 * color[2] < 128 ? "#fff" : "currentColor";
      appendElement(svg, "text", { x: x + w / 2, y: y + h / 2 + 3.5, fill, "font-size": Math.min(11, w / 2.6), "font-weight": inFinding?.[row] ? 700 : 400, "pointer-events": "none", ...CENTERED }, value);
    }
    if (calls?.[row]) cells.set(`${i} ${j}`, { i, j, x, y, call: calls[row] });
  }
  for (const { i, j, x, y, call } of cells.values()) {
    const sides = [[-1, 0, `M${x} ${y}v${h}`], [1, 0, `M${x + w} ${y}v${h}`], [0, 1, `M${x} ${y}h${w}`], [0, -1, `M${x} ${y + h}h${w}`]];
    const d = sides.filter(([a, b]) => cells.get(`${i + a} ${j + b}`)?.call !== call).map((side) => side[2]).join("");
    appendElement(svg, "path", { d, stroke: "currentColor", "stroke-width": 1.8, "stroke-dasharray": call < 0 ? "4 3" : "none" });
  }
}

async function drawMaps(block) {
  const [doses, ic50s, observed, additive, synergy, calls, inFinding] = await decodedColumns;
  getDetailElement("maps").replaceChildren();
  getDetailElement("curves").replaceChildren();
  getDetailElement("others").hidden = true;
  getDetailElement("guide").textContent = block.size ? data.legend : "";
  if (!block.size) return;
  const blockRows = Array.from({ length: block.size }, (_, i) => block.start + i);
  const getMagnitude = (row) => (synergy[row] === MISSING ? row - block.start : Math.abs(synergy[row]));
  const peak = blockRows.reduce((best, row) => (getMagnitude(row) > getMagnitude(best) ? row : best));
  const drugs = block.drugs.map((name, i) => {
    const levels = [...new Set(blockRows.map((row) => doses[i][row]))].sort((a, b) => a - b);
    const title = block.units[i] ? `${name} (${block.units[i]})` : name;
    const ic50 = ic50s.slice(3 * i, 3 * i + 3).map((column) => column[block.index]);
    return { title, levels, ic50, doses: doses[i], levelIndex: new Map(levels.map((dose, k) => [dose, k])) };
  });
  const dosedDrugs = drugs.filter((drug) => drug.levels.at(-1) > 0);
  const axes = [...dosedDrugs].sort((a, b) => (b.doses[peak] > 0) - (a.doses[peak] > 0)).slice(0, 2);
  const otherDrugs = dosedDrugs.filter((drug) => !axes.includes(drug));
  const formatSlice = (row) =>
    otherDrugs.filter((drug) => drug.doses[row]).map((drug) => `${drug.title} ${formatNumber(drug.doses[row], 6)}`).join(", ") || "0";
  const hasCalls = blockRows.some((row) => calls[row]);
  const drawSlice = (slice) => {
    const rows = blockRows.filter((row) => formatSlice(row) === slice);
    const effect = (value) => interpolateColor(data.sequential, value / 100);
    getDetailElement("maps").replaceChildren();
    drawHeatmap("Observed effect", axes, rows, observed, effect);
    drawHeatmap("Additive effect", axes, rows, additive, effect);
    drawHeatmap("Fitted synergy", axes, rows, synergy, (value) => interpolateColor(data.diverging, 0.5 + value / data.colorLimit / 2), calls, hasCalls ? null : inFinding);
  };
  if (otherDrugs.length) {
    const menu = getDetailElement("slice");
    menu.replaceChildren(...[...new Set(blockRows.map(formatSlice))].map((slice) => new Option(slice, slice)));
    menu.value = formatSlice(peak);
    menu.onchange = () => drawSlice(menu.value);
    getDetailElement("others").hidden = false;
  }
  drawSlice(formatSlice(peak));
  for (const drug of dosedDrugs) {
    const monotherapyRows = blockRows.filter((row) => dosedDrugs.every((other) => other === drug || !other.doses[row]));
    drawCurve(drug, monotherapyRows, observed, additive, drug.ic50);
  }
}
