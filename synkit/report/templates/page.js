// Common to every page: downloads of figures and tables, and printing with everything expanded.

const getElement = (id) => document.getElementById(id);

// Names only ever become text nodes, so none is read as markup.
function appendElement(parent, tag, attributes = {}, text = "") {
  const namespace = tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI;
  const child = parent.appendChild(document.createElementNS(namespace, tag));
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  child.textContent = text;
  return child;
}

function download(blob, name, extension) {
  const stem = name.replace(/[^\p{L}\p{N}]+/gu, "-").replace(/^-|-$/g, "").slice(0, 80) || "synkit";
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: `${stem}.${extension}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

// The figure as a file of its own, which takes no style from the page.
function serializeSvg(svg) {
  const copy = svg.cloneNode(true);
  const { width, height } = svg.viewBox.baseVal;
  copy.setAttribute("width", `${width}pt`);
  copy.setAttribute("height", `${height}pt`);
  copy.setAttribute("style", `color:${getComputedStyle(svg).color}`);
  for (const text of copy.querySelectorAll("text")) text.style.fontFamily = "Arial, Helvetica, sans-serif";
  copy.prepend(appendElement(copy, "rect", { width: "100%", height: "100%", fill: "#fff" }));
  return new XMLSerializer().serializeToString(copy);
}

async function renderPng(svg, dotsPerInch = 300) {
  const image = new Image();
  image.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(serializeSvg(svg))}`;
  await image.decode();
  const [width, height] = [svg.viewBox.baseVal.width, svg.viewBox.baseVal.height].map((points) => Math.round((points * dotsPerInch) / 72));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").drawImage(image, 0, 0, width, height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

function addDownloadButton(tools, format, name, save) {
  appendElement(tools, "button", { type: "button", "aria-label": `Download ${format}: ${name}` }, format).onclick = save;
}

function addFigureDownloads(figure) {
  const svg = figure.querySelector("svg");
  const name = svg.getAttribute("aria-label");
  const tools = appendElement(figure, "div", { class: "tools" });
  svg.parentNode.after(tools);
  addDownloadButton(tools, "SVG", name, () => download(new Blob([serializeSvg(svg)], { type: "image/svg+xml" }), name, "svg"));
  addDownloadButton(tools, "PNG", name, async () => download(await renderPng(svg), name, "png"));
}

// Text that a spreadsheet would run as a formula gets an apostrophe, as in the files beside the page.
function escapeCsvCell(value) {
  const text = String(value ?? "");
  const isFormula = /^[=@\t\r+-]/.test(text) && !/^[+-][\d.]+(e[+-]?\d+)?%?$/i.test(text);
  const cell = isFormula ? `'${text}` : text;
  return /[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

function downloadCsv(rows, name) {
  const lines = rows.map((row) => `${row.map(escapeCsvCell).join(",")}\n`);
  download(new Blob(["\ufeff", ...lines], { type: "text/csv" }), name, "csv");
}

function addTableControls(container) {
  const table = container.querySelector("table");
  const name = container.closest("section, header").querySelector("h1, h2, h3").textContent;
  const tools = appendElement(container, "div", { class: "tools" });
  const value = (cell) => (cell.textContent === "–" ? "" : cell.classList.contains("n") ? cell.textContent.replaceAll("−", "-") : cell.textContent);
  addDownloadButton(tools, "CSV", name, () => downloadCsv([...table.rows].map((row) => [...row.cells].map(value)), name));
  if (table.querySelector("tr.more")) {
    container.classList.add("short");
    const more = appendElement(tools, "button", { type: "button", "aria-expanded": false }, `All ${table.tBodies[0].rows.length.toLocaleString("en")} rows`);
    more.onclick = () => more.setAttribute("aria-expanded", !container.classList.toggle("short"));
  }
}

addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("figure.panel").forEach(addFigureDownloads);
  document.querySelectorAll(".table").forEach(addTableControls);
});
addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details:not([open])")) {
    details.open = true;
    addEventListener("afterprint", () => (details.open = false), { once: true });
  }
});
