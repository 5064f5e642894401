"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

// Undefined numbers go last in either direction.
function compareCells(a, b, sign) {
  if (a.dataset.v === undefined) return sign * collator.compare(a.textContent, b.textContent);
  if (a.dataset.v === "" || b.dataset.v === "") return (a.dataset.v === "") - (b.dataset.v === "");
  return sign * (a.dataset.v - b.dataset.v);
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const column = heading.cellIndex;
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const rows = [...body.rows].sort((a, b) => compareCells(a.cells[column], b.cells[column], sign));
    body.replaceChildren(...rows);
  });
}

for (const search of document.querySelectorAll("input[type=search]")) {
  search.addEventListener("input", () => {
    const wanted = search.value.trim().toLowerCase();
    for (const row of search.parentElement.querySelectorAll("tbody tr")) {
      row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
    }
  });
}

for (const gallery of document.querySelectorAll(".gallery")) {
  const cards = [...gallery.querySelectorAll("article")];
  const filters = [...gallery.querySelectorAll("select")];
  const passes = (card, filter) =>
    !filter.value || JSON.parse(card.dataset[filter.dataset.filter]).includes(filter.value);
  const update = () => {
    for (const card of cards) card.hidden = !filters.every((filter) => passes(card, filter));
    const shown = cards.filter((card) => !card.hidden).length;
    gallery.querySelector("output").value = `${shown} of ${cards.length}`;
  };
  gallery.addEventListener("change", update);
  update();
}
