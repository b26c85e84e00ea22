// JSON Patch (RFC 6902) as forerun writes it: `add`, `remove` and `replace`.

/**
 * Returns the patched document, which shares with the old one whatever did not change. With `reusesRoot`, the top level
 * is modified instead of copied, which matters for a tree with thousands of nodes.
 */
export function applyPatches(document, patches, { reusesRoot = false } = {}) {
  const holder = { document };
  const writable = new Set(reusesRoot ? [document] : []);
  for (const { op, path, value } of patches) {
    const keys = `document${path}`.split("/").map(unescapeKey);
    const lastKey = keys.pop();
    let parent = holder;
    for (const key of keys) {
      if (!Object.hasOwn(parent, key)) throw new Error(`A patch names ${path}, which is not in the tree.`);
      let child = parent[key];
      if (!writable.has(child)) {
        writable.add(child = Array.isArray(child) ? [...child] : { ...child });
        setOwnProperty(parent, key, child);
      }
      parent = child;
    }
    if (Array.isArray(parent)) parent.splice(Number(lastKey), op === "add" ? 0 : 1, ...op === "remove" ? [] : [value]);
    else if (op === "remove") delete parent[lastKey];
    else setOwnProperty(parent, lastKey, value);
  }
  return holder.document;
}

const unescapeKey = (key) => key.includes("~") ? key.replaceAll("~1", "/").replaceAll("~0", "~") : key;

function setOwnProperty(object, key, value) {
  if (key !== "__proto__") object[key] = value;
  else Object.defineProperty(object, key, { value, writable: true, enumerable: true, configurable: true });
}
