// Values as `console` shows them. Deno inspects them, but its format strings would print 19.99 as 19 under `%d`.

import { inspectArgs, isProxy } from "../platform/deno.js";
import {
  getFunctionSource,
  includes,
  indexOf,
  isObject,
  slice,
  stringify,
  withoutPrototype,
} from "../platform/primordials.js";

const { Number, parseFloat, parseInt, String } = globalThis;

const NODE_OPTIONS = withoutPrototype({ quotes: ["'", '"', "`"], depth: 4, colors: false });

/**
 * @param {unknown} value
 * @returns {string}
 */
export function inspectValue(value, depth = NODE_OPTIONS.depth) {
  if ((typeof value === "number" && value !== 0) || typeof value === "boolean") return `${value}`;
  return inspectArgs(["%O", value], { ...NODE_OPTIONS, depth });
}

/** @param {Function} fn */
export function isNativeFunction(fn) {
  if (isProxy(fn)) return false;
  const source = getFunctionSource(fn);
  // A bound function looks native too, but has no name in its source.
  return source.length < 100 && includes(source, "{ [native code] }") && !includes(source, "function ()");
}

/** @param {unknown} value */
const formatValue = (value) => typeof value === "string" ? value : inspectValue(value);

/** @param {any} value */
const hasCustomToString = (value) =>
  isObject(value) && typeof value !== "function" && typeof value.toString === "function" &&
  !isNativeFunction(value.toString);

/** @type {(convert: (value: any) => number) => (value: unknown) => string} */
const createNumberFormatter = (convert) => (value) =>
  inspectValue(typeof value === "bigint" ? value : typeof value === "symbol" ? NaN : convert(value));

/** @type {Record<string, (value: unknown) => string>} */
const SPECIFIERS = withoutPrototype({
  s: (value) => hasCustomToString(value) ? String(value) : formatValue(value),
  d: createNumberFormatter(Number),
  i: createNumberFormatter(parseInt),
  f: createNumberFormatter(parseFloat),
  j: stringify,
  o: inspectValue,
  O: inspectValue,
  c: () => "",
});

/** @param {unknown[]} values The arguments of `console.log`. */
export function formatArguments(values) {
  if (values.length === 0) return "";
  const format = formatValue(values[0]);
  let text = "";
  let valueIndex = 1;
  let copiedLength = 0;
  if (values.length > 1 && typeof values[0] === "string") {
    for (let offset = 0; (offset = indexOf(format, "%", offset)) >= 0; offset++) {
      const letter = format[offset + 1];
      if (letter !== "%" && !(letter in SPECIFIERS && valueIndex < values.length)) continue;
      text += slice(format, copiedLength, offset);
      text += letter === "%" ? letter : SPECIFIERS[letter](values[valueIndex++]);
      copiedLength = ++offset + 1;
    }
  }
  text += slice(format, copiedLength);
  for (; valueIndex < values.length; valueIndex++) text += " " + formatValue(values[valueIndex]);
  return text;
}

/**
 * Returns one line that shows about `length` characters of the value, however large it is.
 * @param {unknown} value
 * @param {number} length
 * @returns {string}
 */
export function summarizeValue(value, length) {
  const limits = { depth: 1, iterableLimit: 10, strAbbreviateSize: length, breakLength: Infinity, compact: true };
  const text = inspectArgs(["%O", value], { ...NODE_OPTIONS, ...limits, escapeSequences: true });
  const lineEnd = indexOf(text, "\n");
  return lineEnd < 0 ? text : slice(text, 0, lineEnd);
}
