"use strict";
// Ties the controls, the network, the gene panel and the table together.

const byId = (id) => document.getElementById(id);
const { nodes, edges, courses } = JSON.parse(byId("payload").textContent);
const network = drawNetwork(byId("network"), nodes, chooseNode);

const MOST_NEIGHBOURS = 8;
const MOST_ROWS = 1000;
const percent = (share) => `${Math.round(100 * share)}%`;
const alphabet = new Intl.Collator("en", { numeric: true });

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  return Object.assign(element, { textContent: text, className });
}

function addNodeCell(row, index) {
  add(add(row, "td"), "button", nodes[index].name).onclick = () => {
    chooseNode(index);
    document.querySelector(".explorer").scrollIntoView({ block: "nearest" });
  };
}

function addSignCell(row, edge) {
  const verb = edge.sign > 0 ? "activates" : "inhibits";
  add(row, "td", verb, verb);
}

function showNetwork() {
  const least = byId("threshold").value / 100;
  const all = !byId("only-selected").checked;
  const shown = edges
    .filter((edge) => edge.confidence >= least && (all || edge.selected))
    .filter((edge) => byId("stimuli").checked || nodes[edge.source].kind === "gene");
  network.show(shown);
  byId("shown").textContent = `${percent(least)}, ${shown.length} shown`;
}

function chooseNode(index, fadeOthers = true) {
  const node = nodes[index];
  const isGene = node.kind === "gene";
  network.choose(index, fadeOthers);
  byId("gene").value = index;
  byId("gene-fit").textContent = isGene ? fitSentence(node) : "A stimulus is given, not fitted.";
  const width = courses.experiments.length > 4 ? 165 : courses.experiments.length > 1 ? 230 : 400;
  const charts = isGene ? courses.experiments : [];
  byId("charts").style.setProperty("--chart-width", `min(${width - 10}px, 100%)`);
  byId("charts").replaceChildren(...charts.map((each) => courseChart(courses, each, index, width)));
  byId("chart-notes").hidden = byId("regulators").hidden = !isGene;
  listNeighbours("regulators", "Regulators", "source", (edge) => edge.target === index);
  listNeighbours("targets", "Targets", "target", (edge) => edge.source === index);
}

function fitSentence({ explained, rmse }) {
  const axes = `The charts show ${courses.labels[1]} over ${courses.labels[0]}.`;
  if (explained === null) return `The model could not be scored for this gene. ${axes}`;
  const share = explained > 0 ? percent(explained) : "none";
  return `The model explains ${share} of this gene's variation (RMSE ${rmse}). ${axes}`;
}

function listNeighbours(id, title, end, touches) {
  const panel = byId(id);
  panel.replaceChildren();
  add(panel, "h3", title);
  const likely = edges.filter((edge) => touches(edge) && (edge.selected || edge.confidence > 0));
  const listed = likely.filter((edge, rank) => edge.selected || rank < MOST_NEIGHBOURS);
  const table = add(panel, "table");
  for (const edge of listed) {
    const row = add(table, "tr", "", edge.selected ? "selected" : "unselected");
    addNodeCell(row, edge[end]);
    addSignCell(row, edge);
    add(row, "td", percent(edge.confidence), "number");
  }
  if (!listed.length) add(panel, "p", "None on this page.", "note");
}

const nameColumn = (title) => ({
  title,
  key: (edge) => nodes[edge[title]].name,
  cell: (row, edge) => addNodeCell(row, edge[title]),
});
const numberColumn = (title, text = String) => ({
  title,
  numeric: true,
  key: (edge) => edge[title] ?? 0,
  cell: (row, edge) => add(row, "td", edge[title] === null ? "" : text(edge[title]), "number"),
});
const textColumn = (title) => ({
  title,
  key: (edge) => edge[title],
  cell: (row, edge) => add(row, "td", edge[title]),
});
const columns = [
  nameColumn("source"),
  { title: "sign", key: (edge) => (edge.sign > 0 ? "activates" : "inhibits"), cell: addSignCell },
  nameColumn("target"),
  numberColumn("confidence", (share) => share.toFixed(3)),
  numberColumn("selected", (selected) => (selected ? "yes" : "no")),
  ...["weight", "low", "high"].map((title) => numberColumn(title)),
  ...(edges.some((edge) => "prior" in edge) ? [textColumn("prior")] : []),
];
const order = { column: columns.find((column) => column.title === "confidence"), direction: -1 };

function showTable() {
  const wanted = byId("search").value.trim().toLowerCase();
  const matches = (index) => nodes[index].name.toLowerCase().includes(wanted);
  const { key, numeric } = order.column;
  const compare = numeric ? (one, other) => one - other : alphabet.compare;
  const listed = edges.filter((edge) => matches(edge.source) || matches(edge.target));
  listed.sort((one, other) => order.direction * compare(key(one), key(other)));
  const body = document.createElement("tbody");
  byId("cut").hidden = listed.length <= MOST_ROWS;
  byId("cut").textContent = `The first ${MOST_ROWS} of ${listed.length} rows: sort or search for others.`;
  for (const edge of listed.slice(0, MOST_ROWS)) {
    const row = add(body, "tr", "", edge.selected ? "selected" : "unselected");
    for (const column of columns) column.cell(row, edge);
  }
  byId("edges").tBodies[0].replaceWith(body);
  for (const column of columns) {
    const direction = order.direction > 0 ? "ascending" : "descending";
    column.heading.setAttribute("aria-sort", column === order.column ? direction : "none");
  }
}

for (const column of columns) {
  column.heading = add(byId("edges").tHead.rows[0], "th", "", column.numeric ? "number" : "");
  add(column.heading, "button", column.title).onclick = () => {
    order.direction = column === order.column ? -order.direction : column.numeric ? -1 : 1;
    order.column = column;
    showTable();
  };
}
const options = nodes.map((node, index) => new Option(node.name, index));
byId("gene").append(...options.sort((one, other) => alphabet.compare(one.text, other.text)));
byId("gene").onchange = () => chooseNode(Number(byId("gene").value));
byId("search").oninput = showTable;
byId("stimuli").onchange = showNetwork;
byId("reset").onclick = network.reset;
byId("only-selected").onchange = () => {
  if (byId("only-selected").checked) byId("threshold").value = 0;
  else if (byId("threshold").value === "0") byId("threshold").value = 20;
  showNetwork();
};
byId("threshold").oninput = () => {
  byId("only-selected").checked = false;
  showNetwork();
};

showNetwork();
showTable();
chooseNode(edges[0]?.target ?? 0, false);
