// `localStorage` and `sessionStorage`, in the worker's memory. A restored session gets them back by replay.

import { runUntracked } from "../react/mutations.js";

const MAX_CHARACTERS = 5 * 2 ** 20;

export function createStorage() {
  /** @type {Map<string, string>} */
  const items = new Map();
  let characterCount = 0;
  /** @type {Record<string | symbol, any>} */
  const storage = {
    get length() {
      return items.size;
    },
    key: (/** @type {number} */ index) => [...items.keys()][index] ?? null,
    getItem: (/** @type {unknown} */ key) => items.get(String(key)) ?? null,
    /** @type {(key: unknown, value: unknown) => void} */
    setItem(key, value) {
      const [name, text] = [String(key), String(value)];
      const count = characterCount + text.length - (items.get(name)?.length ?? -name.length);
      if (count > MAX_CHARACTERS) {
        throw new DOMException(`Storage holds at most ${MAX_CHARACTERS} characters.`, "QuotaExceededError");
      }
      characterCount = count;
      runUntracked(() => items.set(name, text));
    },
    removeItem(/** @type {unknown} */ key) {
      const name = String(key);
      characterCount -= (items.get(name)?.length ?? -name.length) + name.length;
      runUntracked(() => items.delete(name));
    },
    clear() {
      runUntracked(() => items.clear());
      characterCount = 0;
    },
  };
  // Items are also properties: `localStorage.theme`, `Object.keys(localStorage)`.
  return new Proxy(storage, {
    get: (target, key) => key in target ? target[key] : items.get(/** @type {string} */ (key)),
    set: (target, key, value) => (target.setItem(key, value), true),
    has: (target, key) => key in target || items.has(/** @type {string} */ (key)),
    deleteProperty: (target, key) => (target.removeItem(key), true),
    ownKeys: () => [...items.keys()],
    getOwnPropertyDescriptor(_target, key) {
      const value = items.get(/** @type {string} */ (key));
      return value === undefined ? undefined : { value, writable: true, enumerable: true, configurable: true };
    },
  });
}

/** `window.storage`, which the code of Claude's artifacts expects. */
export function createAsyncStorage() {
  const storage = createStorage();
  /** @type {Record<string, (key: string, value?: unknown) => unknown>} */
  const methods = {
    get: (key) => storage.getItem(key) === null ? null : { key, value: storage.getItem(key) },
    set: (key, value) => (storage.setItem(key, value), { key, value }),
    delete: (key) => (storage.removeItem(key), { key, deleted: true }),
    list: (prefix = "") => ({ keys: Object.keys(storage).filter((key) => key.startsWith(prefix)) }),
  };
  const createAsyncMethod = (/** @type {string} */ name) => (/** @type {string} */ key, /** @type {unknown} */ value) =>
    Promise.try(methods[name], key, value);
  return Object.fromEntries(Object.keys(methods).map((name) => [name, createAsyncMethod(name)]));
}
