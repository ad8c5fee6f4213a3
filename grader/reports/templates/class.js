const PAGE_SIZE = 200;
const $ = selector => document.querySelector(selector);
const $$ = selector => [...document.querySelectorAll(selector)];
const rows = JSON.parse($("#rows").textContent);
const headers = $$("#roster thead th");
const collator = new Intl.Collator(undefined, {numeric: true});
// Saved in the history entry, so that Back and Reload restore it.
const viewState = {query: "", filter: "", sortColumn: "name", sortDirection: 1, limit: PAGE_SIZE, openGroups: {}, ...history.state};

// Letters that NFKD does not decompose into a base letter and a combining mark.
const TRANSLITERATIONS = {ł: "l", ø: "o", đ: "d", ð: "d", þ: "th", ß: "ss", æ: "ae", œ: "oe", ı: "i", ħ: "h", ŧ: "t", ə: "e"};
const tokenizeText = text => text.replace(/['’‘ʼʻ`´]/g, "").normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "")
  .replace(/./gu, letter => TRANSLITERATIONS[letter] ?? letter).split(/[\s\p{P}]+/u).filter(Boolean);
const getTags = row => row.tags ??= [row.status, ...Object.keys(row.adjustments), ...row.lost_parts.map(part => `lost points in ${part}`)];

function matchesQuery(row, tokens) {
  if (viewState.filter && !getTags(row).includes(viewState.filter)) return false;
  if (!tokens.length) return true;
  row.searchText ??= tokenizeText(`${row.name} ${row.id}`).join(" ");
  // Names and ids match by substring. A status, an adjustment or a part id must match exactly.
  row.keywords ??= [row.status, ...Object.keys(row.adjustments), ...row.lost_parts].map(text => tokenizeText(text).join(" "));
  return tokens.every(token => row.searchText.includes(token)) || row.keywords.includes(tokens.join(" "));
}

function createElement(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), {textContent: text ?? ""}, properties);
}

function createLinks(row) {
  const name = createElement(row.page ? "a" : "bdi", row.name, {dir: "auto", href: row.page});
  const kinds = ["code", "download"].filter(kind => row[kind]);
  return [name, ...kinds.flatMap(kind => [" ", createElement("a", kind, {href: row[kind], className: "code"})])];
}

function getValue(row, {column, part}) {
  if (part !== undefined) return row.parts[part];
  return column === "adjustments" ? Object.values(row.adjustments).join("; ") : row[column];
}

function createCell(row, header) {
  const {column, part} = header.dataset;
  if (column === "name") {
    const cell = createElement("th", "", {scope: "row"});
    cell.append(...createLinks(row));
    return cell;
  }
  const cell = createElement("td", getValue(row, header.dataset), {className: header.className});
  cell.classList.add(part === undefined ? column : "part");
  if (cell.matches(".part, .id")) cell.dataset.label = header.textContent;
  if (row.lost_parts.includes(part)) cell.classList.add("lost-points");
  if (row.adjusted_parts.includes(part)) cell.classList.add("adjusted");
  return cell;
}

// Render only `limit` rows, so that a class of thousands loads quickly.
function renderTable(limit = viewState.limit) {
  const sortHeader = headers.find(header => header.dataset.column === viewState.sortColumn) ?? headers[0];
  const compareValues = (a, b) => typeof a === "string" ? collator.compare(a, b) : (a ?? -1) - (b ?? -1);
  const tokens = tokenizeText(viewState.query);
  const matches = rows.filter(row => matchesQuery(row, tokens))
    .sort((a, b) => viewState.sortDirection * compareValues(getValue(a, sortHeader.dataset), getValue(b, sortHeader.dataset)));
  const body = document.createElement("tbody");
  for (const row of matches.slice(0, limit)) body.insertRow().append(...headers.map(header => createCell(row, header)));
  $("#roster tbody").replaceWith(body);
  for (const header of headers) header.ariaSort = header !== sortHeader ? null : viewState.sortDirection > 0 ? "ascending" : "descending";
  $("#row-count").textContent = `Showing ${Math.min(limit, matches.length)} of ${matches.length}.`;
  $("#show-more").hidden = matches.length <= limit;
}

function saveViewState() {
  history.replaceState(viewState, "");
}

function updateView(changes) {
  Object.assign(viewState, changes);
  saveViewState();
  renderTable();
}

// A group's member list is built when the group is first opened.
function populateGroup(group) {
  const list = group.dataset.rows && group.querySelector("ul");
  if (!list || !group.open || list.firstChild) return;
  const notes = JSON.parse(group.dataset.notes ?? "[]");
  JSON.parse(group.dataset.rows).forEach((rowIndex, memberIndex) => {
    const note = createElement("span", notes[memberIndex], {className: "muted"});
    list.appendChild(createElement("li")).append(...createLinks(rows[rowIndex]), " ", note);
  });
}

for (const header of headers) {
  const sortColumn = header.dataset.column;
  header.onclick = () => updateView({sortColumn, sortDirection: viewState.sortColumn === sortColumn ? -viewState.sortDirection : 1});
}
for (const group of $$("main details")) {
  group.open = viewState.openGroups[group.id] ?? group.open;
  populateGroup(group);
  group.ontoggle = () => {
    populateGroup(group);
    viewState.openGroups[group.id] = group.open;
    saveViewState();
  };
}
const filterOptions = [...new Set(rows.flatMap(getTags))].sort();
$("#filter").append(...filterOptions.map(tag => new Option(tag, tag)));
if (!filterOptions.includes(viewState.filter)) viewState.filter = "";
$("#filter").value = viewState.filter;
$("#search").value = viewState.query;
$("#filter").onchange = event => updateView({filter: event.target.value, limit: PAGE_SIZE});
$("#search").oninput = event => updateView({query: event.target.value, limit: PAGE_SIZE});
$("#show-more").onclick = () => updateView({limit: viewState.limit + 5 * PAGE_SIZE});
addEventListener("hashchange", saveViewState);
addEventListener("beforeprint", () => renderTable(Infinity));
addEventListener("afterprint", () => renderTable());
renderTable();
