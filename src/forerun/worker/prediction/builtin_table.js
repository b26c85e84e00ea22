// Which built-in functions a prediction may call itself, and what each does with its receiver and arguments.

import { Map, Set } from "../platform/primordials.js";
import { copiers } from "./heap.js";

/**
 * @typedef {"converts" | "reads" | "stores" | "modifies" | "special" | "unpredictable" | "opaque"} Behavior
 * - converts: may look at its receiver and arguments at any depth, so it gets snapshots
 * - reads: looks at the top level of its receiver and arguments
 * - stores: like `reads`, but it only keeps or compares its arguments
 * - modifies: like `stores`, and changes its receiver
 * - special: builtins.js has a function for it, under its name
 * - unpredictable: has no effect, and an unknown result
 * - opaque: may run any code
 */

/** @type {Map<unknown, {behavior: Behavior, name: string}>} */
export const builtins = new Map();

/**
 * For each global, the behavior of its members. "" is the global itself, `#a` is a method of its prototype, and `*` and
 * `#*` are all that are not listed.
 * @type {Record<string, Partial<Record<Behavior, string>>>}
 */
const MEMBERS = {
  Array: {
    converts: "#join #toString #toLocaleString",
    stores: "of isArray #includes #indexOf #lastIndexOf #reduce #reduceRight #with #toSpliced",
    modifies: "#push #pop #shift #unshift #splice #sort #reverse #fill #copyWithin",
    special: " from #flat",
    opaque: "fromAsync",
    reads: "#*",
  },
  Object: {
    reads: "keys values entries fromEntries groupBy hasOwn getOwnPropertyNames #hasOwnProperty",
    stores: "is",
    special: "assign freeze",
    opaque: "defineProperty defineProperties setPrototypeOf",
  },
  Map: { reads: " groupBy", modifies: "#set #delete #clear #getOrInsert #getOrInsertComputed", stores: "#*" },
  Set: { stores: "#has", modifies: "#add #delete #clear", reads: " #*" },
  Boolean: { stores: "", converts: "#*" },
  String: { converts: " * #*" },
  Number: { converts: " * #*" },
  BigInt: { converts: " #*" },
  Math: { unpredictable: "random", converts: "*" },
  JSON: { converts: "parse stringify" },
  RegExp: { converts: " escape", special: "#test #exec" },
  Date: { special: " now", converts: "* #*" },
  Promise: { special: "all allSettled any race resolve reject" },
  Function: { opaque: "#call #apply #bind" },
  Reflect: { opaque: "*" },
  Error: { converts: " #toString" },
  TypeError: { converts: "" },
  RangeError: { converts: "" },
  URL: { converts: " * #*" },
  URLSearchParams: { modifies: "#set #append #delete #sort", converts: " #*" },
  Intl: { converts: "*" },
};
for (
  const name of "parseInt parseFloat isNaN isFinite encodeURI encodeURIComponent decodeURI decodeURIComponent".split(
    " ",
  )
) {
  MEMBERS[name] = { converts: "" };
}
for (const name of ["structuredClone", "atob", "btoa"]) MEMBERS[name] = { converts: "" };

// Deno loads these on first use, which takes several milliseconds.
const LAZY_GLOBALS = ["URL", "URLSearchParams", "structuredClone", "atob", "btoa"];
const registeredNames = new Set();
const methodNames = new Set(["format", "then", "catch", "finally", "toArray"]);

export function registerStandardGlobals() {
  if (registeredNames.has("Array")) return;
  for (const name in MEMBERS) if (!LAZY_GLOBALS.includes(name)) registerGlobal(name);
  registerMembers("Generator", Object.getPrototypeOf(function* () {}), { opaque: "#*" });
  registerMembers("AsyncGenerator", Object.getPrototypeOf(async function* () {}), { opaque: "#*" });
  for (
    const name of ["setDate", "setMonth", "setFullYear", "setHours", "setMinutes", "setSeconds", "setMilliseconds"]
  ) {
    registerMembers("Date", Date, { modifies: `#${name} #${name.replace("set", "setUTC")} #setTime` }, true);
  }
}

/** @param {string} name */
export function registerGlobal(name) {
  if (!Object.hasOwn(MEMBERS, name) || registeredNames.has(name)) return;
  registeredNames.add(name);
  const value = Reflect.get(globalThis, name);
  registerMembers(name, value, MEMBERS[name]);
  if (name === "URLSearchParams") copiers.set(value.prototype, (parameters) => new value(parameters));
}

/**
 * @param {string} globalName
 * @param {any} global
 * @param {Partial<Record<Behavior, string>>} members
 */
function registerMembers(globalName, global, members, isOverride = false) {
  for (const [behavior, patterns] of Object.entries(members)) {
    for (const pattern of patterns.split(" ")) {
      const isMethod = pattern.startsWith("#");
      const holder = Object(isMethod ? global?.prototype : global);
      const keys = pattern.endsWith("*") ? Object.getOwnPropertyNames(holder) : [pattern.replace("#", "")];
      for (const key of keys) {
        const value = key ? Object.getOwnPropertyDescriptor(holder, key)?.value : global;
        if (typeof value !== "function" || key === "constructor" || (builtins.has(value) && !isOverride)) continue;
        const name = key ? `${globalName}${isMethod ? "#" : "."}${key}` : globalName;
        builtins.set(value, { behavior: /** @type {Behavior} */ (behavior), name });
        if (isMethod && behavior !== "opaque") methodNames.add(key);
      }
    }
  }
}

/** @param {unknown} name */
export const isBuiltinMethodName = (name) => methodNames.has(/** @type {string} */ (name));
