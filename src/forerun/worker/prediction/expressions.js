// The rules for expressions other than calls and JSX. An open expression has no effect until it is complete.

import { isObject } from "../platform/primordials.js";
import { getResumableFrame, invokeClosure } from "./functions.js";
import { applyBinaryOperator, applyUnaryOperator, computeFromSnapshots, LOGICAL_OPERATORS } from "./operators.js";
import { bindTarget, copyProperties } from "./patterns.js";
import { awaitValue } from "./promises.js";
import { Closure, defineField, isStreamedLiteral, PredictedElement, SHORT_CIRCUIT, UNKNOWN } from "./values.js";

/** @import { Evaluator, Rule } from "./evaluator.js" */
/** @import { NodeState } from "./frame.js" */
/** @import { IrNode } from "./ir.js" */

/**
 * Evaluate a child that may not have arrived yet.
 * @param {Evaluator} evaluator
 * @param {IrNode | undefined} node
 */
export const evaluateIfPresent = (evaluator, node) => (node ? evaluator.evaluate(node) : UNKNOWN);

/**
 * Evaluate the children from `firstIndex` on as a list, with spread elements expanded.
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 * @param {NodeState | null} state
 * @param {number} firstIndex
 * @returns {{values: any[], isLengthKnown: boolean, pendingChild: IrNode | undefined}}
 */
export function evaluateList(evaluator, node, state, firstIndex) {
  const list = state?.value ?? { values: [], isLengthKnown: true, pendingChild: undefined };
  if (state) state.value = list;
  list.pendingChild = evaluator.visitFinalChildren(node, state, firstIndex, (child) => {
    const value = evaluator.evaluate(child);
    if (child.kind !== "spread") return void list.values.push(value);
    const items = evaluator.heap.getItems(value);
    if (items === UNKNOWN || !evaluator.pass.reserveSteps(items.length)) list.isLengthKnown = false;
    else for (const item of items) list.values.push(item);
  });
  return list;
}

/** @type {Rule} */
function evaluateArray(evaluator, node, state) {
  const { values, isLengthKnown, pendingChild } = evaluateList(evaluator, node, state, 0);
  if (!node.isOpen) return isLengthKnown ? values : UNKNOWN;
  const last = evaluateIfPresent(evaluator, pendingChild);
  return (values[0] ?? last) instanceof PredictedElement ? [...values, last] : UNKNOWN;
}

/** @type {Rule} */
function evaluateObject(evaluator, node, state) {
  const result = state?.value ?? { object: {}, areKeysKnown: true };
  if (state) state.value = result;
  const pendingChild = evaluator.visitFinalChildren(node, state, 0, (child) => {
    const value = evaluator.evaluate(child);
    if (child.kind === "spread") {
      if (!copyProperties(evaluator, value, result.object)) result.areKeysKnown = false;
    } else if (value === UNKNOWN) result.areKeysKnown = false;
    else defineField(result.object, value.key, value.value);
  });
  evaluateIfPresent(evaluator, pendingChild);
  return result.areKeysKnown && !node.isOpen ? result.object : UNKNOWN;
}

/** @type {Rule} */
function evaluateProperty(evaluator, { children }) {
  const key = evaluateIfPresent(evaluator, children[0]);
  const value = evaluateIfPresent(evaluator, children[1]);
  if (value instanceof Closure && value.node.value.isAccessor) return UNKNOWN;
  return key === UNKNOWN || key === "__proto__" || isObject(key) ? UNKNOWN : { key, value };
}

/** @type {Rule} */
function evaluateTemplate(evaluator, node, state) {
  let { values, pendingChild } = evaluateList(evaluator, node, state, 0);
  evaluateIfPresent(evaluator, pendingChild);
  if (node.isOpen) return UNKNOWN;
  // An element keeps the classes that are known, so that its layout does not change when the rest are.
  if (node.parent?.kind === "jsx attribute" && node.parent.value === "className") {
    values = values.map((value) => (value === UNKNOWN ? "" : value));
  }
  return computeFromSnapshots(
    evaluator,
    (...substitutions) => String.raw({ raw: node.value }, ...substitutions),
    values,
  );
}

/** @type {Rule} */
function evaluateMember(evaluator, node) {
  const object = evaluator.evaluateChain(node.children[0]);
  if (object === SHORT_CIRCUIT) return object;
  const key = evaluateIfPresent(evaluator, node.children[1]);
  return node.isOpen ? UNKNOWN : evaluator.getProperty(object, key);
}

/** @type {Rule} */
function evaluateConditional(evaluator, node, state) {
  const [test, consequent, alternate] = node.children;
  const current = evaluator.frame.point?.getChild(node);
  if (current && current !== test) return evaluator.evaluate(current);
  const condition = evaluator.evaluate(test);
  if (condition !== UNKNOWN) return evaluateIfPresent(evaluator, condition ? consequent : alternate);
  const branches = [consequent, alternate].map((branch) => () => evaluateIfPresent(evaluator, branch));
  return evaluator.evaluateUndecided(node, state, ...branches);
}

/**
 * Evaluate a logical operator, given its left operand.
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 * @param {NodeState | null} state
 * @param {string} operator
 * @param {unknown} left
 * @param {() => unknown} evaluateRight
 */
function evaluateLogical(evaluator, node, state, operator, left, evaluateRight) {
  if (evaluator.frame.point?.getChild(node)?.index === 1) return evaluateRight();
  if (left === UNKNOWN) return evaluator.evaluateUndecided(node, state, evaluateRight);
  return LOGICAL_OPERATORS[operator](left) ? evaluateRight() : left;
}

/** @type {Rule} */
function evaluateBinary(evaluator, node, state) {
  const left = evaluator.evaluate(node.children[0]);
  const evaluateRight = () => evaluateIfPresent(evaluator, node.children[1]);
  if (node.value in LOGICAL_OPERATORS) return evaluateLogical(evaluator, node, state, node.value, left, evaluateRight);
  const right = evaluateRight();
  return node.isOpen ? UNKNOWN : applyBinaryOperator(evaluator, node.value, left, right);
}

/**
 * Evaluate a variable or a property as a target, so that its object and key are evaluated only once.
 * @param {Evaluator} evaluator
 * @param {IrNode} node
 * @returns {{value: any, assign: (value: unknown) => void}}
 */
function evaluateReference(evaluator, node) {
  const target = node.stripParentheses();
  if (target.kind !== "member") {
    return { value: evaluator.evaluate(target), assign: (value) => bindTarget(evaluator, target, value, null) };
  }
  if (evaluator.frame.point?.hasEvaluated(node)) return { value: UNKNOWN, assign() {} };
  const [object, key] = target.children.map((child) => evaluator.evaluate(child));
  return { value: evaluator.getProperty(object, key), assign: (value) => evaluator.setProperty(object, key, value) };
}

/** @type {Rule} */
function evaluateAssignment(evaluator, node, state) {
  const [target, source] = node.children;
  if (evaluator.frame.point?.getChild(node) === target) return evaluator.blockReads();
  if (node.value === "=") {
    const value = evaluateIfPresent(evaluator, source);
    if (!node.isOpen) bindTarget(evaluator, target, value, null);
    return value;
  }
  const reference = state?.data ?? evaluateReference(evaluator, target);
  if (state) state.data = reference;
  const operator = node.value.slice(0, -1);
  const assignResult = () => {
    const right = evaluateIfPresent(evaluator, source);
    if (node.isOpen) return UNKNOWN;
    const value = operator in LOGICAL_OPERATORS
      ? right
      : applyBinaryOperator(evaluator, operator, reference.value, right);
    reference.assign(value);
    return value;
  };
  if (!(operator in LOGICAL_OPERATORS)) return assignResult();
  return evaluateLogical(evaluator, node, state, operator, reference.value, assignResult);
}

/** @type {Rule} */
function evaluateUpdate(evaluator, node) {
  if (node.isOpen) return UNKNOWN;
  const reference = evaluateReference(evaluator, node.children[0]);
  const value = applyUnaryOperator(evaluator, node.value, reference.value);
  reference.assign(value);
  return node.kind === "update" ? value : reference.value;
}

/** @type {Rule} */
function evaluateUnary(evaluator, node) {
  const [operand] = node.children;
  if (node.value === "delete" && !node.isOpen && operand.kind === "member") {
    const [object, key] = operand.children.map((child) => evaluator.evaluate(child));
    if (!isObject(object)) return UNKNOWN;
    if (key === UNKNOWN || isObject(key)) evaluator.heap.invalidate(object);
    else delete Object(evaluator.modifyObject(object, key))[key];
    return true;
  }
  const value = evaluateIfPresent(evaluator, operand);
  return node.isOpen || node.value === "delete" ? UNKNOWN : applyUnaryOperator(evaluator, node.value, value);
}

/** @type {Rule} */
function evaluateAwait(evaluator, node) {
  const { point } = evaluator.frame;
  if (point?.node === node) return point.resumeAwait(evaluator);
  const value = evaluateIfPresent(evaluator, node.children[0]);
  return node.isOpen ? UNKNOWN : awaitValue(evaluator, value);
}

/** @type {Rule} */
function evaluateParenthesized(evaluator, node) {
  const value = evaluateIfPresent(evaluator, node.children[0]);
  // `(async () => {` is nearly always the start of an immediately invoked function.
  const isFunction = node.children[0]?.kind === "function" && isStreamedLiteral(value);
  const isInvoked = isFunction && !node.isFinal && value.node.value.parameterCount === 0;
  return isInvoked ? invokeClosure(evaluator, value, undefined, [], getResumableFrame(value, 0)) : value;
}

/** @type {Rule} */
function evaluateIdentifier(evaluator, node) {
  const binding = evaluator.scope.findBinding(node.value, node);
  return binding ? evaluator.heap.readBinding(binding) : UNKNOWN;
}

/** @type {Rule} */
function evaluateRegularExpression(evaluator, { value: [source, flags] }) {
  try {
    return new RegExp(source, flags);
  } catch {
    return evaluator.blockReads();
  }
}

/** @type {Rule} */
function evaluateSequence(evaluator, node, state) {
  const { values, pendingChild } = evaluateList(evaluator, node, state, 0);
  return node.isOpen ? evaluateIfPresent(evaluator, pendingChild) : values.at(-1);
}

/** @type {Rule} */
const getValue = (_, node) => node.value;
/** @type {Rule} */
const evaluateArgument = (evaluator, node) => evaluateIfPresent(evaluator, node.children[0]);

/** @type {Record<string, Rule>} */
export const EXPRESSION_RULES = {
  "identifier": evaluateIdentifier,
  "literal": getValue,
  "property name": getValue,
  "number": (_, { value }) => (value.endsWith("n") ? BigInt(value.slice(0, -1)) : Number(value)),
  "regular expression": evaluateRegularExpression,
  "elision": () => undefined,
  "array": evaluateArray,
  "object": evaluateObject,
  "property": evaluateProperty,
  "computed key": evaluateArgument,
  "spread": evaluateArgument,
  "parenthesized": evaluateParenthesized,
  "optional chain": (evaluator, node) => evaluator.evaluateChain(node.children[0]) ?? SHORT_CIRCUIT,
  "template": evaluateTemplate,
  "sequence": evaluateSequence,
  "member": evaluateMember,
  "unary": evaluateUnary,
  "update": evaluateUpdate,
  "postfix update": evaluateUpdate,
  "await": evaluateAwait,
  "binary": evaluateBinary,
  "assignment": evaluateAssignment,
  "conditional": evaluateConditional,
  "class": () => UNKNOWN,
};
