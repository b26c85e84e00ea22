// Unary and binary operators on values that may be unknown.

import { isObject } from "../platform/primordials.js";
import { Closure, OpaqueValue, UNKNOWN } from "./values.js";

/** @import { Evaluator } from "./evaluator.js" */

export const MAX_STRING_LENGTH = 1_000_000;
const MAX_BIGINT = 1n << 4096n;

/** @type {Record<string, (left: any, right: any) => unknown>} */
const BINARY_OPERATORS = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
  "%": (left, right) => left % right,
  "**": (left, right) => (typeof right === "bigint" && right > 256n ? UNKNOWN : left ** right),
  "<": (left, right) => left < right,
  ">": (left, right) => left > right,
  "<=": (left, right) => left <= right,
  ">=": (left, right) => left >= right,
  "==": (left, right) => left == right,
  "!=": (left, right) => left != right,
  "&": (left, right) => left & right,
  "|": (left, right) => left | right,
  "^": (left, right) => left ^ right,
  "<<": (left, right) => (typeof right === "bigint" && right > 256n ? UNKNOWN : left << right),
  ">>": (left, right) => (typeof right === "bigint" && right < 0n ? UNKNOWN : left >> right),
  ">>>": (left, right) => left >>> right,
};

/** @type {Record<string, (operand: any) => unknown>} */
const NUMERIC_OPERATORS = {
  "-": (operand) => -operand,
  "+": (operand) => +operand,
  "~": (operand) => ~operand,
  "++": (operand) => ++operand,
  "--": (operand) => --operand,
};

/** For each logical operator, whether it evaluates its right operand. @type {Record<string, (left: any) => boolean>} */
export const LOGICAL_OPERATORS = {
  "&&": (left) => !!left,
  "||": (left) => !left,
  "??": (left) => left === null || left === undefined,
};

/**
 * @param {Evaluator} evaluator
 * @param {string} operator
 * @param {any} left
 * @param {any} right
 */
export function applyBinaryOperator(evaluator, operator, left, right) {
  if (left === UNKNOWN || right === UNKNOWN) return UNKNOWN;
  if (operator === "===") return left === right;
  if (operator === "!==") return left !== right;
  if (operator === "instanceof" || operator === "in") return applyObjectOperator(evaluator, operator, left, right);
  const comparesIdentity = isObject(left) === isObject(right) || left == null || right == null;
  if ((operator === "==" || operator === "!=") && comparesIdentity) return BINARY_OPERATORS[operator](left, right);
  return computeFromSnapshots(evaluator, BINARY_OPERATORS[operator], [left, right]);
}

/**
 * @param {Evaluator} evaluator
 * @param {"in" | "instanceof"} operator
 * @param {any} left
 * @param {any} right
 */
function applyObjectOperator(evaluator, operator, left, right) {
  const object = evaluator.heap.getContents(operator === "in" ? right : left);
  if (object === UNKNOWN || left instanceof OpaqueValue || right instanceof OpaqueValue) return UNKNOWN;
  try {
    if (operator === "instanceof") return object instanceof right;
    return left in object && object[left] === UNKNOWN ? UNKNOWN : left in object;
  } catch {
    return evaluator.blockReads();
  }
}

/**
 * @param {Evaluator} evaluator
 * @param {string} operator
 * @param {any} operand
 */
export function applyUnaryOperator(evaluator, operator, operand) {
  if (operator === "void") return undefined;
  if (operand === UNKNOWN) return UNKNOWN;
  if (operator === "!") return !operand;
  if (operator === "typeof") return operand instanceof Closure ? "function" : typeof operand;
  return computeFromSnapshots(evaluator, NUMERIC_OPERATORS[operator], [operand]);
}

/**
 * Apply a function that converts its operands to primitives.
 * @param {Evaluator} evaluator
 * @param {(...operands: any[]) => unknown} compute
 * @param {any[]} operands
 */
export function computeFromSnapshots(evaluator, compute, operands) {
  if (operands.some(isObject)) operands = operands.map((operand) => evaluator.takeSnapshot(operand));
  if (operands.includes(UNKNOWN)) return UNKNOWN;
  try {
    return limitSize(compute(...operands));
  } catch {
    return evaluator.blockReads();
  }
}

/**
 * Code that never runs must not exhaust the worker's memory.
 * @param {any} value
 */
export function limitSize(value) {
  if (typeof value === "string") return value.length > MAX_STRING_LENGTH ? UNKNOWN : value;
  return typeof value === "bigint" && (value > MAX_BIGINT || value < -MAX_BIGINT) ? UNKNOWN : value;
}
