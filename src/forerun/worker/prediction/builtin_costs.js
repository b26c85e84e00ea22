// A built-in function cannot be interrupted, and the code that is predicted may never run. So a call is made only if
// its time and memory are known to be small.

import { MAX_STRING_LENGTH } from "./operators.js";

/** @import { Pass } from "./pass.js" */

const ITEMS_PER_STEP = 16;
const MAX_BACKTRACKING_STEPS = 2e7;
const CONSTANT_TIME_METHODS = /^(Array#(at|push|pop)|(Map|Set)#(get|set|has|add|delete))$/;
const PATTERN_METHODS = /^String#(match|matchAll|search|split|replace|replaceAll)$/;
const REPEATED_GROUP = /\)[*+{]/;
const QUANTIFIER = /[*+{?]/g;
const ESCAPE_OR_CLASS = /\\.|\[(?:\\.|[^\]\\])*\]|\(\?|\{\d+\}/g;

/**
 * @param {Pass} pass
 * @param {string} name
 * @param {any} receiver
 * @param {any[]} args
 */
export function isAffordable(pass, name, receiver, args) {
  const [first, second] = args;
  if (name === "String#repeat") return receiver.length * first <= MAX_STRING_LENGTH;
  if (name === "String#padStart" || name === "String#padEnd") return first <= MAX_STRING_LENGTH;
  if (name === "RegExp#exec") return isMatchAffordable(receiver.source, `${first}`.length);
  if (name === "Array#join" && receiver.length * `${first}`.length > MAX_STRING_LENGTH) return false;
  if (PATTERN_METHODS.test(name)) {
    const isLiteral = typeof first === "string" && !/match|search/.test(name);
    if (typeof second === "string" && receiver.length * second.length > MAX_STRING_LENGTH) return false;
    return isLiteral || isMatchAffordable(first?.source ?? `${first}`, receiver.length);
  }
  if (name === "Array") return typeof first !== "number" || pass.reserveSteps(first);
  if (CONSTANT_TIME_METHODS.test(name)) return true;
  if (name === "Array#slice" && second - first < ITEMS_PER_STEP * 64) return true;
  const itemCount = [name.includes("#") ? receiver : null, ...args].reduce((sum, value) => sum + getSize(value), 0);
  return pass.reserveSteps(Math.floor(itemCount / ITEMS_PER_STEP));
}

/** @param {any} value */
function getSize(value) {
  if (typeof value === "string") return value.length / ITEMS_PER_STEP;
  return typeof value === "object" && value !== null ? Math.max(0, Number(value.length ?? value.size) || 0) : 0;
}

/**
 * Estimate the worst case of backtracking: exponential if a group repeats, else polynomial in the quantifiers.
 * @param {string} source
 * @param {number} inputLength
 */
function isMatchAffordable(source, inputLength) {
  const structure = source.replace(ESCAPE_OR_CLASS, "a");
  if (REPEATED_GROUP.test(structure)) return 2 ** inputLength <= MAX_BACKTRACKING_STEPS;
  const quantifiers = structure.match(QUANTIFIER) ?? [];
  const optionalCount = quantifiers.filter((quantifier) => quantifier === "?").length;
  let stepCount = (inputLength + 1) * 2 ** optionalCount;
  // The number of ways to divide the input among the quantifiers.
  for (let count = 1; count <= quantifiers.length - optionalCount; count++) stepCount *= (inputLength + count) / count;
  return stepCount <= MAX_BACKTRACKING_STEPS;
}
