// Finds the IR of a function of the running program. compiler/await_probes.py ends each function with its key.

import { getFunctionSource, Map, WeakMap, WeakRef } from "../platform/primordials.js";

/** @import { IrNode } from "./ir.js" */

const FUNCTION_KEY = /\/\*\$fr\$f(\w+)\*\/\}$/;
const MAX_KEY_LENGTH = 48;
const MIN_SWEEP_SIZE = 256;

/** A function keeps its IR alive, through the statement that created it. @type {Map<string, WeakRef<IrNode>>} */
const nodesByKey = new Map();
/** @type {WeakMap<Function, IrNode | null>} */
const nodesByFunction = new WeakMap();
let sweepSize = MIN_SWEEP_SIZE;

/** @param {IrNode} node A complete function. */
export function addFunctionNode(node) {
  nodesByKey.set(node.value.key, new WeakRef(node));
  if (nodesByKey.size < sweepSize) return;
  nodesByKey.forEach((reference, key) => reference.deref() ?? nodesByKey.delete(key));
  sweepSize = MIN_SWEEP_SIZE + nodesByKey.size * 2;
}

/** @param {Function} fn */
export function findFunctionNode(fn) {
  let node = nodesByFunction.get(fn);
  if (node === undefined) {
    const key = FUNCTION_KEY.exec(getFunctionSource(fn).slice(-MAX_KEY_LENGTH))?.[1];
    nodesByFunction.set(fn, node = (key && nodesByKey.get(key)?.deref()) || null);
  }
  return node;
}
