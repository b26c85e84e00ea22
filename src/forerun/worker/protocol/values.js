// Values as they cross to and from Python. values/format.py describes the format.
// This runs in the guest's realm, so it uses only built-ins captured at start, and no iterators.

import { isProxy } from "../platform/deno.js";
import { exec, includes, isArray, isError, parse, slice, stringify, uncurryThis } from "../platform/primordials.js";

const { ArrayBuffer, BigInt, DataView, Date, Map, Number, Promise, Set, TypeError, Uint8Array, WeakMap } = globalThis;
const { defineProperty, getOwnPropertyDescriptor, getPrototypeOf, hasOwn, is, keys, prototype: OBJECT_PROTOTYPE } =
  Object;
const { apply } = Reflect;
const { isFinite, isInteger, isSafeInteger } = Number;
const { isView } = ArrayBuffer;
const { fromBase64 } = Uint8Array;

/** @param {object} prototype @param {string} name */
const uncurryGetter = (prototype, name) =>
  uncurryThis(/** @type {any} */ (getOwnPropertyDescriptor(prototype, name)).get);
/** @param {object} prototype */
const createByteViewer = (prototype) => {
  const [buffer, offset, length] = ["buffer", "byteOffset", "byteLength"].map((name) => uncurryGetter(prototype, name));
  return (/** @type {ArrayBufferView} */ view) => new Uint8Array(buffer(view), offset(view), length(view));
};

const TYPED_ARRAY = getPrototypeOf(Uint8Array.prototype);
const isPrototypeOf = uncurryThis(OBJECT_PROTOTYPE.isPrototypeOf);
const objectToString = uncurryThis(OBJECT_PROTOTYPE.toString);
const charCodeAt = uncurryThis(String.prototype.charCodeAt);
const startsWith = uncurryThis(String.prototype.startsWith);
const toExponential = uncurryThis(Number.prototype.toExponential);
const toRadix = uncurryThis(BigInt.prototype.toString);
const getTime = uncurryThis(Date.prototype.getTime);
const toBase64 = uncurryThis(Uint8Array.prototype.toBase64);
const getTypedArrayLength = uncurryGetter(TYPED_ARRAY, "length");
const viewTypedArrayBytes = createByteViewer(TYPED_ARRAY);
const viewDataViewBytes = createByteViewer(DataView.prototype);
const mapEach = uncurryThis(Map.prototype.forEach);
const mapSet = uncurryThis(Map.prototype.set);
const setAdd = uncurryThis(Set.prototype.add);
const setEach = uncurryThis(Set.prototype.forEach);
const setHas = uncurryThis(Set.prototype.has);
const sort = uncurryThis(Array.prototype.sort);
const weakGet = uncurryThis(WeakMap.prototype.get);
const weakSet = uncurryThis(WeakMap.prototype.set);

const IDENTIFIER = /^[A-Za-z_$][\w$]*$/;
const MIN_TIME = -62135596800000; // The years 1 to 9999, which Python's datetime covers.
const MAX_TIME = 253402300799999;

// A toJSON method on one of these prototypes is the engine's own, or applies to every value of its type.
const BUILTIN_PROTOTYPES = new Set([Object, Array, Date, Error, Map, Promise, Set].map((type) => type.prototype));

let maxBytes = Infinity;
let maxItems = Infinity;
let maxDepth = Infinity;

/**
 * Set the limits on one value, from the `limits` field of the tool manifest.
 * @param {{ maxBytes: number, maxItems: number, maxDepth: number }} limits
 */
export function setValueLimits(limits) {
  ({ maxBytes, maxItems, maxDepth } = limits);
}

const createSizeError = () => new TypeError(`the value is larger than the limit of ${maxBytes / 2 ** 20} MiB`);
const createItemCountError = () => new TypeError(`the value has more items than the limit of ${maxItems}`);

// What Python sent for each Date, so that one that goes back unchanged keeps its zone and microseconds.
const pythonDates = new WeakMap();

/** @param {string} kind @param {string | number} json */
const formatTag = (kind, json) => `{"$":"${kind}","v":${json}}`;

/** @typedef {{ parent: Frame | null, value: object, key: string | number, accessor: string }} Frame */

/** Serialises one value. */
class Encoder {
  itemCount = 0;
  characterCount = 0;
  depth = 0;
  // The innermost open container and the key being written in it: a linked list that gives the path.
  /** @type {Frame | null} */
  frame = null;
  root;

  /** @param {string} root */
  constructor(root) {
    this.root = root;
  }

  /** @param {any} value @returns {string} */
  write(value) {
    switch (typeof value) {
      case "string":
        this.addSize(0, value.length);
        return stringify(value);
      case "number":
        if (!isFinite(value)) return formatTag("float", `"${value}"`);
        if (is(value, -0)) return "-0.0";
        // Past 2^53 the digits that JavaScript prints are rounded, so Python must not read them as an int.
        return isInteger(value) && !isSafeInteger(value) ? toExponential(value) : `${value}`;
      case "boolean":
        return `${value}`;
      case "undefined":
        return formatTag("undefined", "0");
      case "bigint":
        return this.writeTextTag("int", toRadix(value, 16));
      case "object":
        return value === null ? "null" : this.writeObject(value);
      default:
        throw this.createError(`is a ${typeof value}, which cannot be passed to the host`);
    }
  }

  /** @param {any} value @param {boolean} mayCallToJson @returns {string} */
  writeObject(value, mayCallToJson = true) {
    const prototype = getPrototypeOf(value);
    const isPlain = prototype === OBJECT_PROTOTYPE || prototype === null;
    const toJSON = mayCallToJson && (!isPlain || hasOwn(value, "toJSON")) ? findToJson(value) : undefined;
    if (typeof toJSON === "function") {
      const replacement = apply(toJSON, value, [`${this.frame?.key ?? ""}`]);
      const isObject = typeof replacement === "object" && replacement !== null;
      return isObject ? this.writeObject(replacement, false) : this.write(replacement);
    }
    if (isArray(value)) return this.writeList(value, value.length);
    if (isPlain) return this.writeRecord(value, keys(value));
    if (isPrototypeOf(Date.prototype, value)) return this.writeDate(value);
    if (isPrototypeOf(Map.prototype, value)) return this.writeCollection(value, "map", mapEach);
    if (isPrototypeOf(Set.prototype, value)) return this.writeCollection(value, "set", setEach);
    if (isPrototypeOf(Uint8Array.prototype, value)) return this.writeBytes(viewTypedArrayBytes(value));
    if (isPrototypeOf(DataView.prototype, value)) return this.writeBytes(viewDataViewBytes(value));
    if (isPrototypeOf(ArrayBuffer.prototype, value)) return this.writeBytes(new Uint8Array(value));
    if (isView(value)) return this.writeList(value, getTypedArrayLength(value));
    if (isPrototypeOf(Promise.prototype, value)) throw this.createError("is a Promise; is an await missing?");
    if (isError(value)) return this.writeRecord(value, listErrorFields(value));
    const kind = slice(objectToString(value), "[object ".length, -1);
    if (kind !== "Object") {
      throw this.createError(`is of type ${kind}, which cannot be passed to the host; use plain data`);
    }
    const fields = keys(value);
    if (fields.length === 0) throw this.createError("is an instance with no public fields; use plain data");
    return this.writeRecord(value, fields);
  }

  /** @param {any} value @param {number} length @returns {string} */
  writeList(value, length) {
    const frame = this.enterContainer(value, length);
    let text = "";
    for (let index = 0; index < length; index++) {
      frame.key = index;
      text += (index ? "," : "") + this.write(value[index]);
    }
    return this.leaveContainer(`[${text}]`);
  }

  /** @param {any} value @param {ArrayLike<string>} fields @returns {string} */
  writeRecord(value, fields) {
    const frame = this.enterContainer(value, fields.length);
    const escaped = hasOwn(value, "$");
    let text = "";
    for (let index = 0; index < fields.length; index++) {
      const key = fields[index];
      frame.key = key;
      text += (index ? "," : "") + this.write(key) + (escaped ? "," : ":") + this.write(value[key]);
    }
    return this.leaveContainer(escaped ? formatTag("object", `[${text}]`) : `{${text}}`);
  }

  /** @param {any} value @param {string} kind @param {Function} forEach @returns {string} */
  writeCollection(value, kind, forEach) {
    const frame = this.enterContainer(value, 0);
    const identities = new Set();
    let text = "";
    let index = 0;
    forEach(value, (/** @type {unknown} */ item, /** @type {unknown} */ key) => {
      this.addSize(kind === "map" ? 2 : 1, 0);
      frame.key = index++;
      frame.accessor = ".keys()";
      text += (text ? "," : "") + this.write(key);
      const identity = this.getKeyIdentity(key);
      if (setHas(identities, identity)) {
        throw this.createError("equals an earlier key once in Python, so one would be lost");
      }
      setAdd(identities, identity);
      frame.accessor = ".values()";
      if (kind === "map") text += "," + this.write(item);
    });
    return this.leaveContainer(formatTag(kind, `[${text}]`));
  }

  /**
   * Return text that is the same for keys that Python holds equal, such as 1, 1n and true.
   * @param {any} key
   * @returns {string}
   */
  getKeyIdentity(key) {
    if (key === null || key === undefined) return "null";
    if (typeof key === "boolean" || typeof key === "bigint" || isInteger(key)) return toRadix(BigInt(key), 16);
    if (isPrototypeOf(Date.prototype, key)) return `@${getTime(key)}`;
    if (isArray(key) || isPrototypeOf(Set.prototype, key)) {
      /** @type {any} */
      const parts = { __proto__: null, length: 0 };
      const add = (/** @type {unknown} */ part) => parts[parts.length++] = this.getKeyIdentity(part);
      if (isArray(key)) {
        for (let index = 0; index < key.length; index++) add(key[index]);
      } else {
        setEach(key, add);
        sort(parts);
      }
      let text = isArray(key) ? "[" : "<";
      for (let index = 0; index < parts.length; index++) text += parts[index] + ",";
      return text + "]";
    }
    const text = new Encoder(this.root).write(key);
    if (typeof key !== "object" || text[0] === '"' || startsWith(text, '{"$":"bytes"')) return text;
    throw this.createError("is an object, which cannot be a key in Python; use an array instead of the Set or Map");
  }

  /** @param {any} value */
  writeDate(value) {
    const time = getTime(value);
    const original = weakGet(pythonDates, value);
    if (original !== undefined && original[0] === time) return formatTag("date", `[${time},"${original[1]}"]`);
    if (time >= MIN_TIME && time <= MAX_TIME) return formatTag("date", time);
    throw this.createError(isFinite(time) ? "is a Date outside the years 1 to 9999" : "is an Invalid Date");
  }

  /** @param {Uint8Array} view */
  writeBytes(view) {
    if (getTypedArrayLength(view) > maxBytes) throw createSizeError();
    return this.writeTextTag("bytes", toBase64(view));
  }

  /** @param {string} kind @param {string} text */
  writeTextTag(kind, text) {
    this.addSize(0, text.length);
    return formatTag(kind, `"${text}"`);
  }

  /** @param {any} value @param {number} length */
  enterContainer(value, length) {
    for (let outer = this.frame; outer !== null; outer = outer.parent) {
      if (outer.value === value) throw this.createError("is a circular reference");
    }
    if (++this.depth > maxDepth) throw this.createError(`is nested deeper than the limit of ${maxDepth} levels`);
    this.addSize(length, 0);
    return this.frame = /** @type {Frame} */ ({ parent: this.frame, value, key: 0, accessor: "" });
  }

  /** @param {string} text */
  leaveContainer(text) {
    this.depth--;
    this.frame = /** @type {Frame} */ (this.frame).parent;
    return text;
  }

  /** @param {number} itemCount @param {number} characterCount */
  addSize(itemCount, characterCount) {
    if (!((this.itemCount += itemCount) <= maxItems)) throw createItemCountError();
    if ((this.characterCount += characterCount) > maxBytes) throw createSizeError();
  }

  /** @param {string} problem */
  createError(problem) {
    let path = "";
    for (let frame = this.frame; frame !== null; frame = frame.parent) {
      const key = frame.key;
      const dotted = typeof key === "string" && exec(IDENTIFIER, key) !== null;
      path = frame.accessor + (dotted ? `.${key}` : `[${stringify(key)}]`) + path;
    }
    if (path.length > 200) path = `${slice(path, 0, 100)}...${slice(path, -100)}`;
    return new TypeError(`${this.root}${path} ${problem}`);
  }
}

/**
 * Return the toJSON property of a value or of its class, ignoring those of BUILTIN_PROTOTYPES.
 * @param {any} value
 */
function findToJson(value) {
  for (let owner = value; owner !== null && !setHas(BUILTIN_PROTOTYPES, owner); owner = getPrototypeOf(owner)) {
    if (hasOwn(owner, "toJSON")) return value.toJSON;
    if (isProxy(owner)) break; // Its prototype chain could be infinite.
  }
}

/**
 * An Error's name, message and cause are not enumerable, but they carry its content.
 * @param {Error} error
 * @returns {ArrayLike<string>}
 */
function listErrorFields(error) {
  /** @type {any} */
  const fields = { __proto__: null, 0: "name", 1: "message", length: 2 };
  const own = keys(error);
  for (let index = 0; index < own.length; index++) {
    const key = own[index];
    if (key !== "name" && key !== "message" && key !== "cause") fields[fields.length++] = key;
  }
  if (hasOwn(error, "cause")) fields[fields.length++] = "cause";
  return fields;
}

/**
 * Return the payload for a value. Throws a TypeError that names the path, from `root`, to whatever cannot cross.
 * @param {any} value
 * @param {string} root
 */
export function encode(value, root = "value") {
  const text = new Encoder(root).write(value);
  if (text.length > maxBytes / 3 && getUtf8Length(text) > maxBytes) throw createSizeError();
  return text;
}

/** @param {string} text */
function getUtf8Length(text) {
  let length = text.length;
  for (let index = 0; index < text.length; index++) {
    const code = charCodeAt(text, index);
    if (code > 0x7f) length += code > 0x7ff && (code < 0xd800 || code > 0xdfff) ? 2 : 1;
  }
  return length;
}

/**
 * Return the value in a payload from Python.
 * @param {string} text
 * @returns {any}
 */
export function decode(text) {
  const tree = parse(text);
  // Quotes inside strings are escaped, so this only ever finds a tag.
  return includes(text, '{"$":') ? revive(tree) : tree;
}

/** @param {any} node @returns {any} */
function revive(node) {
  if (typeof node !== "object" || node === null) return node;
  if (isArray(node)) {
    for (let index = 0; index < node.length; index++) node[index] = revive(node[index]);
    return node;
  }
  if (hasOwn(node, "$")) return reviveTag(node.$, revive(node.v));
  const fields = keys(node);
  for (let index = 0; index < fields.length; index++) node[fields[index]] = revive(node[fields[index]]);
  return node;
}

/** @param {string} kind @param {any} data */
function reviveTag(kind, data) {
  switch (kind) {
    case "undefined":
      return undefined;
    case "float":
      return Number(data);
    case "int":
      return data[0] === "-" ? -BigInt(`0x${slice(data, 1)}`) : BigInt(`0x${data}`);
    case "bytes":
      return fromBase64(data);
    case "date": {
      const date = new Date(data[0]);
      weakSet(pythonDates, date, data);
      return date;
    }
    case "set":
      return addEntries(new Set(), data, 1, setAdd);
    case "map":
      return addEntries(new Map(), data, 2, mapSet);
    case "object":
      return addEntries({}, data, 2, defineField);
  }
}

/** @param {object} container @param {any} data @param {number} stride @param {Function} add */
function addEntries(container, data, stride, add) {
  for (let index = 0; index < data.length; index += stride) add(container, data[index], data[index + stride - 1]);
  return container;
}

/** @param {object} object @param {any} key @param {any} value */
function defineField(object, key, value) {
  const descriptor = { __proto__: null, value, writable: true, enumerable: true, configurable: true };
  defineProperty(object, key, descriptor);
}
