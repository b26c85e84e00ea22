// The default `Table`. Its rows become elements, so a cell can hold JSX and a change to one row sends only that row.

import { createElement, isValidElement } from "./react/api.js";
import { runUntracked } from "./react/mutations.js";
import { requireFrame } from "./react/render_frame.js";

const TABLE_ATTRIBUTE = /^(className|style|id|title|role|width|ref|on[A-Z].*|aria-.*|data-.*)$/;
// Other libraries' names for a column's `key` and `label`.
const KEY_NAMES = ["key", "accessor", "accessorKey", "dataIndex", "field", "id", "name"];
const LABEL_NAMES = ["label", "header", "title", "headerName", "Header", "name"];

/** @typedef {{key: any, label: unknown, align?: string, render?: Function}} Column */

/** @param {Record<string, any>} props */
export function Table({ columns, rows, children, ...attributes }) {
  const unknownName = Object.keys(attributes).find((name) => !TABLE_ATTRIBUTE.test(name));
  if (unknownName) {
    throw new TypeError(`<Table> has no prop ${unknownName}. It takes rows, columns, className and style.`);
  }
  if (columns == null && rows == null) return createElement("table", attributes, children);
  if (columns != null && !Array.isArray(columns)) {
    throw new TypeError("<Table>: columns must be an array of strings or of { key, label, align, render }.");
  }
  if (rows != null && (typeof rows !== "object" || !(Symbol.iterator in rows))) {
    throw new TypeError(`<Table>: rows must be an array of objects or of arrays, but is ${describeValue(rows)}.`);
  }
  const records = Array.from(rows ?? [], (row) => (isRecord(row) || Array.isArray(row) ? row : [row]));
  const objects = records.filter(isRecord);
  const specs = (columns || [...new Set(objects.flatMap(Object.keys))]).filter(Boolean).map(normalizeColumn);
  checkColumnKeys(specs, objects);
  const headings = specs.map((/** @type {Column} */ { label, align }) => createElement("th", { align }, label));
  const head = headings.length > 0 && createElement("thead", null, createElement("tr", null, ...headings));
  const body = createElement("tbody", null, records.map((row) => renderRow(row, specs)));
  return createElement("table", attributes, head, body);
}

/** @type {(row: any, columns: Column[]) => unknown} */
function renderRow(row, columns) {
  const values = Array.isArray(row) ? row : columns.map(({ key }) => getField(row, key));
  const cells = values.map((value, index) => {
    const { render, align } = columns[index] ?? {};
    return createElement("td", align ? { align } : null, render ? render(value, row) : formatCell(value));
  });
  return createElement("tr", { key: row.id ?? undefined }, Object.freeze(cells));
}

/** @type {(column: any, index: number) => Column} */
function normalizeColumn(column, index) {
  if (typeof column !== "object") return { key: column, label: column };
  if (column.cell !== undefined || (column.render !== undefined && typeof column.render !== "function")) {
    throw new TypeError(`<Table>: columns[${index}] must format its cells with render: (value, row) => ...`);
  }
  const findValue = (/** @type {string[]} */ names) => names.map((name) => column[name]).find((value) => value != null);
  const label = findValue(LABEL_NAMES);
  const key = findValue(KEY_NAMES) ?? (typeof label === "string" ? label : undefined);
  return { key, label: label ?? (typeof key === "function" ? "" : key), align: column.align, render: column.render };
}

/**
 * A column that no row has may be optional data, so it is only noted, unless no column matches at all.
 * @type {(columns: Column[], rows: object[]) => void}
 */
function checkColumnKeys(columns, rows) {
  if (rows.length === 0) return;
  const emptyColumns = columns.filter(({ key, render }) =>
    !render && !rows.some((row) => getField(row, key) !== undefined)
  );
  if (emptyColumns.length === 0) return;
  const keys = emptyColumns.map(({ key }) => JSON.stringify(key)).join(", ");
  const message = `<Table>: no row has the key ${keys} of columns. The rows have ${Object.keys(rows[0]).join(", ")}.`;
  if (emptyColumns.length === columns.length) throw new TypeError(message);
  const { view } = requireFrame().instance;
  runUntracked(() => view.renderNotes.add(message));
}

const isRecord = (/** @type {unknown} */ value) =>
  typeof value === "object" && value !== null &&
  !(Array.isArray(value) || value instanceof Date || isValidElement(value));

/** @param {any} value */
function describeValue(value) {
  if (typeof value !== "object") return `a ${typeof value}`;
  return typeof value.then === "function" ? "a promise" : `an object with keys {${Object.keys(value).join(", ")}}`;
}

/**
 * @param {any} value
 * @returns {unknown}
 */
function formatCell(value) {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (Array.isArray(value)) {
    return value.map((item, index) => [index > 0 && !isValidElement(item) && ", ", formatCell(item)]);
  }
  if (!isRecord(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.entries(value).map(([name, item], index) => [index > 0 && ", ", `${name}: `, formatCell(item)]);
}

/**
 * The column "Due date" finds `row.dueDate` or `row.due_date`, and "owner.name" finds `row.owner.name`.
 * @type {(row: any, key: any) => unknown}
 */
function getField(row, key) {
  if (typeof key === "function") return key(row);
  if (key === undefined || key in row) return row[key];
  const normalizeName = (/** @type {unknown} */ name) => String(name).toLowerCase().replace(/[\s_-]/g, "");
  const name = Object.keys(row).find((name) => normalizeName(name) === normalizeName(key));
  return name === undefined ? String(key).split(".").reduce((object, part) => object?.[part], row) : row[name];
}
