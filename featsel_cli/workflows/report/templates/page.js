// Adds search and sorting to the tables. The page is complete without this script.
const MAX_ROWS_WITHOUT_SEARCH = 10;
// An upper bound such as "<0.1%" sorts just below its number.
const UPPER_BOUND_FACTOR = 0.999;

const normalizeText = (text) => text.normalize("NFKC").toLowerCase();
// Hyphens, underscores and spaces are interchangeable in a search.
const foldSeparators = (text) => text.replace(/[\s\p{Pd}_]+/gu, " ");
const formatCount = (count) => count.toLocaleString("en");
const compareKeys = (first, second) => (first > second) - (first < second);

/** Return the number at the start of a cell's `text`, such as "1,200", "∞" or "<0.1%". */
function parseNumber(text) {
  const number = parseFloat(text.replace("∞", "Infinity").replace(/[<>,]/g, ""));
  return text.startsWith("<") ? number * UPPER_BOUND_FACTOR : number;
}

/** Return the visible and hidden rows of `body`, each with its cell texts, sort keys and search keys. */
function readRows(body, isTextColumn) {
  const visibleRows = [...body.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
  const hiddenLines = JSON.parse(body.dataset.hiddenRows).split("\n").filter(Boolean);
  const hiddenRows = hiddenLines.map((line) => line.split("\t"));
  return [...visibleRows, ...hiddenRows].map((cells, rowIndex) => ({
    cells,
    searchKeys: cells.map((text, column) => (isTextColumn[column] ? foldSeparators(normalizeText(text)) : "")),
    sortKeys: cells.map((text, column) => (isTextColumn[column] ? normalizeText(text) : parseNumber(text))),
    element: body.rows[rowIndex],
  }));
}

/** Return the `tr` element of `row`, creating it when a hidden row is first shown. */
function getOrCreateElement(row) {
  if (!row.element) {
    row.element = document.createElement("tr");
    for (const text of row.cells) row.element.insertCell().textContent = text;
  }
  return row.element;
}

/** Return a copy of `rows` with those named `query` first, then those whose name contains it. */
function sortByRelevance(rows, query, nameColumn) {
  function rankMatch(row) {
    const name = row.searchKeys[nameColumn];
    if (name === query) return 0;
    return name.includes(query) ? 1 : 2;
  }
  return [...rows].sort((first, second) => rankMatch(first) - rankMatch(second));
}

/** Return a copy of `rows` sorted by `column`, with blank cells last in either direction. */
function sortRows(rows, column, isAscending) {
  const isBlank = (row) => row.cells[column] === "";
  const direction = isAscending ? 1 : -1;
  return [...rows].sort(
    (first, second) =>
      isBlank(first) - isBlank(second) || direction * compareKeys(first.sortKeys[column], second.sortKeys[column]),
  );
}

/** Add the event handlers to `container`, an element that the macro `render_table` produced. */
function initializeTable(container) {
  const searchInput = container.querySelector("input");
  const searchStatus = container.querySelector("output");
  const truncationNote = container.querySelector(".truncation-note");
  const scrollBox = container.querySelector(".scroll");
  const body = container.querySelector("tbody");
  const headers = [...container.querySelectorAll("th")];
  const isTextColumn = headers.map((header) => "text" in header.dataset);
  const { nameColumn, totalRowCount, truncationHint } = container.dataset;
  const maxVisibleRows = body.rows.length;
  const rows = readRows(body, isTextColumn);
  const rowCountText = formatCount(rows.length);
  const searchScope = rows.length < totalRowCount ? `the first ${rowCountText}. ${truncationHint}` : rowCountText;
  // Null until a heading is clicked.
  let sortedRows = null;

  function renderRows() {
    const query = foldSeparators(normalizeText(searchInput.value.trim()));
    let matches = (sortedRows ?? rows).filter((row) => row.searchKeys.some((key) => key.includes(query)));
    if (query && !sortedRows) matches = sortByRelevance(matches, query, nameColumn);
    body.replaceChildren(...matches.slice(0, maxVisibleRows).map(getOrCreateElement));
    scrollBox.scrollTop = 0;
    const shownText = matches.length > maxVisibleRows ? `${formatCount(maxVisibleRows)} shown; ` : "";
    searchStatus.value = query ? `${shownText}${formatCount(matches.length)} of ${searchScope}` : "";
    if (truncationNote) truncationNote.hidden = Boolean(query);
  }

  headers.forEach((header, column) => {
    header.onclick = () => {
      // The first click sorts text ascending and numbers descending. Later clicks reverse the order.
      const previousOrder = header.getAttribute("aria-sort");
      const isAscending = previousOrder ? previousOrder === "descending" : isTextColumn[column];
      for (const otherHeader of headers) otherHeader.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
      sortedRows = sortRows(rows, column, isAscending);
      renderRows();
    };
  });
  const markedRow = body.querySelector(".marked");
  if (markedRow) scrollBox.scrollTop = markedRow.offsetTop - scrollBox.clientHeight / 2;
  searchInput.oninput = renderRows;
  searchInput.parentElement.hidden = rows.length <= MAX_ROWS_WITHOUT_SEARCH;
  // On back navigation, a browser restores the query without an input event, possibly after pageshow.
  addEventListener("pageshow", () => {
    setTimeout(() => {
      if (searchInput.value) renderRows();
    });
  });
}

document.querySelectorAll(".data-table").forEach(initializeTable);
