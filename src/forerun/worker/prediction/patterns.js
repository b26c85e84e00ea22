// Declaration and assignment targets: variables, properties and destructuring patterns.

import { isObject } from "../platform/primordials.js";
import { defineField, OpaqueValue, UNKNOWN } from "./values.js";

/** @import { Evaluator } from "./evaluator.js" */
/** @import { IrNode } from "./ir.js" */
/** @import { Scope } from "./scope.js" */

/**
 * @param {Evaluator} evaluator
 * @param {IrNode} target
 * @param {any} value
 * @param {Scope | null} scope Where to declare the names, or null to assign to them.
 */
export function bindTarget(evaluator, target, value, scope) {
  const [first, second] = target.children;
  switch (target.kind) {
    case "identifier":
      return scope ? evaluator.declareVariable(target.value, value, scope) : evaluator.assignVariable(target, value);
    case "parenthesized":
      return bindTarget(evaluator, first, value, scope);
    case "member":
      return evaluator.setProperty(evaluator.evaluate(first), evaluator.evaluate(second), value);
    case "assignment":
      if (value === UNKNOWN) evaluator.evaluateUndecided(target, null, () => evaluator.evaluate(second));
      return bindTarget(evaluator, first, value === undefined ? evaluator.evaluate(second) : value, scope);
    case "array":
      return bindItems(evaluator, target.children, evaluator.heap.getItems(value), scope);
    case "object":
      return bindProperties(evaluator, target.children, value, scope);
    case "elision":
      return;
    default:
      evaluator.blockReads();
  }
}

/**
 * Bind the elements of an array pattern, or a function's parameters.
 * @param {Evaluator} evaluator
 * @param {IrNode[]} targets
 * @param {any[] | typeof UNKNOWN} items
 * @param {Scope | null} scope
 */
export function bindItems(evaluator, targets, items, scope) {
  targets.forEach((target, index) => {
    const isRest = target.kind === "spread";
    const value = items === UNKNOWN ? UNKNOWN : isRest ? items.slice(index) : items[index];
    bindTarget(evaluator, isRest ? target.children[0] : target, value, scope);
  });
}

/**
 * @param {Evaluator} evaluator
 * @param {IrNode[]} properties
 * @param {any} object
 * @param {Scope | null} scope
 */
function bindProperties(evaluator, properties, object, scope) {
  /** @type {any[]} */
  const keys = [];
  for (const { kind, children } of properties) {
    if (kind === "spread") {
      const rest = {};
      const isKnown = !keys.includes(UNKNOWN) && copyProperties(evaluator, object, rest);
      if (isKnown) keys.forEach((key) => Reflect.deleteProperty(rest, key));
      bindTarget(evaluator, children[0], isKnown ? rest : UNKNOWN, scope);
    } else {
      const key = evaluator.evaluate(children[0]);
      keys.push(isObject(key) ? UNKNOWN : key);
      bindTarget(evaluator, children[1], evaluator.getProperty(object, key), scope);
    }
  }
}

/**
 * Copy what `{...source}` would, and return whether the keys are known.
 * @param {Evaluator} evaluator
 * @param {any} source
 * @param {object} target
 */
export function copyProperties(evaluator, source, target) {
  const contents = evaluator.heap.getContents(source);
  if (contents === UNKNOWN || contents instanceof OpaqueValue) return false;
  const keys = Object.keys(contents ?? {});
  if (!evaluator.pass.reserveSteps(keys.length)) return false;
  for (const key of keys) defineField(target, key, evaluator.getProperty(source, key));
  return true;
}
