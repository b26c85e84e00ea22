/** `key` is a function, a property name or a dotted path. */
export function getRowValue(row, key) {
  if (typeof key === "function") return key(row);
  return row?.[key] ?? String(key).split(".").reduce((value, name) => value?.[name], row);
}
