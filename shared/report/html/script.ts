export const PAGE_SIZE = 100;

/** The page's script only shows and hides rows, so it never handles a cloud's text as markup. */
export const SCRIPT = `
const form = document.querySelector("form");
const more = document.getElementById("more");
const rows = [...document.querySelectorAll(".finding")];
const texts = [];
let limit = ${PAGE_SIZE};

function show() {
  const words = form.elements.search.value.toLowerCase().split(/\\s+/).filter(Boolean);
  const facets = [...form.querySelectorAll("select")].filter((select) => select.value);
  const matching = rows.filter((row, index) =>
    facets.every(({ name, value }) => row.dataset[name] === value) &&
    words.every((word) => (texts[index] ??= row.textContent.toLowerCase()).includes(word)));
  const shown = new Set(matching.slice(0, limit));
  for (const row of rows) if (row.hidden === shown.has(row)) row.hidden = !row.hidden;
  more.hidden = matching.length <= limit;
  document.getElementById("count").textContent = matching.length === 0
    ? "No finding matches."
    : "Showing " + shown.size + " of " + matching.length;
  return matching;
}

function restart() {
  limit = ${PAGE_SIZE};
  show();
}

function followLink() {
  const row = rows.find(({ id }) => "#" + id === location.hash);
  if (!row) return;
  row.hidden = false;
  row.open = true;
  row.firstElementChild.focus();
}

form.addEventListener("input", restart);
form.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", () => {
  limit += ${PAGE_SIZE};
  show()[limit - ${PAGE_SIZE}].firstElementChild.focus();
});
addEventListener("hashchange", followLink);
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (event.key === "/") {
    event.preventDefault();
    form.elements.search.focus();
  }
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const shown = rows.filter((row) => !row.hidden);
    shown[shown.indexOf(event.target.closest(".finding")) + step]?.firstElementChild.focus();
  }
});
form.hidden = false;
show();
followLink();
`;
