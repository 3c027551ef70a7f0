// Marks a value in every column. An origin is the number of a node of the DAG as it was built.

/** @typedef {{ list: HTMLElement, lines: Map<string, HTMLElement[]>, values: Map<string, HTMLElement[]> }} Column */

/** A value that is gone is followed through at most so many others. */
const MAX_STEPS = 8;

/**
 * @param {HTMLElement} list
 * @param {"defines" | "value"} key
 * @returns {Map<string, HTMLElement[]>} the elements that name each origin
 */
function index(list, key) {
  /** @type {Map<string, HTMLElement[]>} */
  const found = new Map();
  for (const element of list.querySelectorAll(`[data-${key}]`)) {
    for (const origin of element.dataset[key].split(" ")) {
      if (!found.has(origin)) found.set(origin, []);
      found.get(origin).push(element);
    }
  }
  return found;
}

/** @type {Column[]} */
const columns = [...document.querySelectorAll("section > div")].map((list) => ({
  list,
  lines: index(list, "defines"),
  values: index(list, "value"),
}));

/**
 * @param {Column} column
 * @param {string[]} origins
 * @returns {HTMLElement[]} the lines of what took the place of `origins`
 */
function heirLines(column, origins) {
  for (let step = 0; step < MAX_STEPS && origins.length > 0; step++) {
    origins = [...new Set(origins.flatMap((origin) => (heirs[origin] ?? []).map(String)))];
    const lines = origins.flatMap((origin) => column.lines.get(origin) ?? []);
    if (lines.length > 0) return lines;
  }
  return [];
}

/**
 * @param {string[]} origins
 * @param {EventTarget} clicked
 * @returns {void}
 */
function mark(origins, clicked) {
  document.querySelectorAll(".marked, .heir").forEach((element) => element.classList.remove("marked", "heir"));
  const firsts = columns.map((column) => {
    const [own, values] = [column.lines, column.values].map((all) => origins.flatMap((origin) => all.get(origin) ?? []));
    const followed = own.length > 0 || column.list.closest("#input, #rewrites") ? [] : heirLines(column, origins);
    [...own, ...values].forEach((element) => element.classList.add("marked"));
    followed.forEach((element) => element.classList.add("heir"));
    return own[0] ?? followed[0] ?? values[0];
  });
  columns.forEach(({ list }, number) => {
    if (firsts[number] && !list.contains(clicked)) list.scrollTop = firsts[number].offsetTop - list.clientHeight / 3;
  });
}

document.querySelector("main").addEventListener("click", ({ target }) => {
  if (target.closest("button")) {
    target.closest("section").classList.toggle("folded");
    return;
  }
  const { value, defines } = target.closest("[data-value], [data-defines]")?.dataset ?? {};
  mark((value ?? defines)?.split(" ") ?? [], target);
});
