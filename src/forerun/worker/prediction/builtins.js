// Calls the engine's own built-in functions on predicted values. A callback is evaluated, not executed.

import { isObject } from "../platform/primordials.js";
import { isNativeFunction } from "../runtime/format.js";
import { isSideEffectFree } from "../runtime/globals.js";
import { builtins } from "./builtin_table.js";
import { isAffordable } from "./builtin_costs.js";
import { limitSize } from "./operators.js";
import { copyProperties } from "./patterns.js";
import { COMBINATORS, toFuture } from "./promises.js";
import { Future, isCallable, isStreamedLiteral, OpaqueValue, UNKNOWN } from "./values.js";

/** @import { CallSite } from "./calls.js" */
/** @import { Evaluator } from "./evaluator.js" */
/** @import { Heap } from "./heap.js" */

/** @typedef {(site: CallSite, args: any[], receiver: any, builtin: any) => unknown} BuiltinModel */

/** They invoke their callback once for each item, and do not inspect its result. */
const MAPPING_FUNCTIONS = ["Array#map", "Array#flatMap", "Array#forEach", "Array.from", "Map#forEach", "Set#forEach"];
const REDUCERS = ["Array#reduce", "Array#reduceRight"];
/** They do not inspect their arguments. */
const INSERTERS = ["Array#push", "Array#unshift", "Array.of", ...REDUCERS];
/** They compare the items of their receiver or argument. */
const COMPARERS = ["Array#includes", "Array#indexOf", "Array#lastIndexOf", "Set", "Map", "Object.fromEntries"];

/**
 * @param {CallSite} site
 * @param {Function} builtin
 * @param {unknown} receiver
 * @param {any[] | typeof UNKNOWN} args
 */
export function callBuiltin(site, builtin, receiver, args) {
  const { evaluator } = site;
  const viewModel = evaluator.pass.previews?.getModel(builtin);
  if (viewModel) return args === UNKNOWN ? UNKNOWN : viewModel(site, args, receiver, builtin);
  const { behavior, name = "" } = builtins.get(builtin) ?? getFormatterEntry(receiver) ?? {};
  if (site.node.isOpen && !(MAPPING_FUNCTIONS.includes(name) && args !== UNKNOWN && args.some(isStreamedLiteral))) {
    return UNKNOWN;
  }
  if (behavior === "opaque" || !(behavior || isSideEffectFree(builtin) || isNativeFunction(builtin))) {
    return evaluator.blockReads();
  }
  if (!behavior || behavior === "unpredictable") return scanCallbacks(site, args);
  try {
    if (args === UNKNOWN) return skipCall(site, behavior, receiver, args);
    if (behavior === "special") return SPECIAL_MODELS[name](site, args, receiver, builtin);
    return applyBuiltin(site, behavior, name, builtin, receiver, args);
  } catch {
    // Either the program will get this error too, or the built-in was refused one of the program's getters.
    if (behavior === "modifies") evaluator.heap.invalidate(Object(receiver));
    return evaluator.blockReads();
  }
}

/**
 * The methods of `Intl`'s formatters are created anew each time that they are read.
 * @param {any} receiver
 */
function getFormatterEntry(receiver) {
  const isFormatter = isObject(receiver) && builtins.get(receiver.constructor)?.name.startsWith("Intl.");
  return isFormatter ? { behavior: "converts", name: "Intl#" } : undefined;
}

/**
 * A function that is not followed may call any function that it is given.
 * @param {CallSite} site
 * @param {any[] | typeof UNKNOWN} args
 */
export function scanCallbacks(site, args) {
  if (args === UNKNOWN || site.node.isOpen) return UNKNOWN;
  for (const callback of args.filter(isCallable)) {
    site.evaluator.scanForEffects(site.node, null, () => site.call(callback, UNKNOWN));
  }
  return UNKNOWN;
}

/**
 * @param {CallSite} site
 * @param {string} behavior
 * @param {any} receiver
 * @param {any[] | typeof UNKNOWN} args
 */
function skipCall(site, behavior, receiver, args) {
  if (behavior === "modifies" && isObject(receiver)) site.evaluator.heap.invalidate(receiver);
  return scanCallbacks(site, args);
}

/**
 * @param {CallSite} site
 * @param {string} behavior
 * @param {string} name
 * @param {any} builtin
 * @param {any} receiver
 * @param {any[]} args
 */
function applyBuiltin(site, behavior, name, builtin, receiver, args) {
  const { evaluator } = site;
  const { heap } = evaluator;
  const keepsArguments = behavior === "stores" || behavior === "modifies";
  let hasUnknownResult = false;
  /** @type {(callback: unknown) => (...callbackArgs: unknown[]) => unknown} */
  const wrapCallback = (callback) => (...callbackArgs) => {
    const value = site.call(callback, callbackArgs);
    if (MAPPING_FUNCTIONS.includes(name) && name !== "Array#flatMap" || REDUCERS.includes(name)) return value;
    const contents = name === "Array#flatMap" ? heap.getContents(value) : value;
    hasUnknownResult ||= contents === UNKNOWN;
    return contents === UNKNOWN ? undefined : contents;
  };
  const takesCallback = !keepsArguments || REDUCERS.includes(name) || /sort|forEach|Computed/.test(name);
  const operands = args.map((value) => {
    if (takesCallback && isCallable(value)) return wrapCallback(value);
    if (behavior === "converts") return evaluator.takeSnapshot(value);
    return keepsArguments ? value : getReadableContents(heap, value, name);
  });
  let target = receiver;
  if (name.includes("#")) {
    if (behavior === "modifies") target = evaluator.modifyObject(receiver);
    else target = behavior === "converts" ? evaluator.takeSnapshot(receiver) : heap.getContents(receiver);
  }
  const inspected = INSERTERS.includes(name) ? [] : name === "Map#set" ? operands.slice(0, 1) : operands;
  const isKnown = target !== UNKNOWN && !inspected.includes(UNKNOWN) &&
    !(COMPARERS.includes(name) && hasUnknownKey(heap, name.includes("#") ? target : operands[0], name));
  if (!isKnown || !isAffordable(evaluator.pass, name, target, operands)) {
    return skipCall(site, behavior, receiver, args);
  }
  const isConstruction = site.node.kind === "new" && !name.includes("#");
  const result = isConstruction ? Reflect.construct(builtin, operands) : Reflect.apply(builtin, target, operands);
  if (hasUnknownResult) return skipCall(site, behavior, receiver, []);
  if (behavior === "modifies" && result === target) return receiver;
  // Reading an iterator changes it, so a prediction uses its items.
  return result instanceof Iterator && /#(entries|keys|values|matchAll)$/.test(name) ? [...result] : limitSize(result);
}

/**
 * @param {Heap} heap
 * @param {unknown} value
 * @param {string} name
 */
function getReadableContents(heap, value, name) {
  if (value instanceof OpaqueValue) return name === "Array#concat" ? value : UNKNOWN;
  const contents = heap.getContents(value);
  return contents instanceof Iterator ? UNKNOWN : contents;
}

/**
 * @param {Heap} heap
 * @param {unknown} collection
 * @param {string} name
 */
function hasUnknownKey(heap, collection, name) {
  const items = heap.getItems(collection ?? []);
  const hasEntries = name === "Map" || name === "Object.fromEntries";
  return items === UNKNOWN || items.some((item) => item === UNKNOWN || (hasEntries && item?.[0] === UNKNOWN));
}

/**
 * @param {Evaluator} evaluator
 * @param {unknown} array
 * @param {number} depth
 * @returns {any[] | typeof UNKNOWN}
 */
function flattenArray(evaluator, array, depth) {
  const items = evaluator.heap.getItems(array);
  if (items === UNKNOWN || !evaluator.pass.reserveSteps(items.length + 1)) return UNKNOWN;
  if (depth < 1) return items.slice();
  const parts = items.map((item) => {
    return Array.isArray(item) ? flattenArray(evaluator, item, depth - 1) : item === UNKNOWN ? UNKNOWN : [item];
  });
  return parts.includes(UNKNOWN) ? UNKNOWN : parts.flat();
}

/** @type {(name: string) => BuiltinModel} */
const createCombinatorModel = (name) => ({ evaluator }, [promises]) => {
  const items = evaluator.heap.getItems(promises);
  if (items === UNKNOWN || !evaluator.pass.reserveSteps(items.length)) return new Future();
  return COMBINATORS[name](items.map((item) => toFuture(evaluator, item)));
};

/** @type {BuiltinModel} */
function matchPattern(site, args, pattern, builtin) {
  const isStateful = pattern.global || pattern.sticky;
  return applyBuiltin(site, isStateful ? "modifies" : "converts", "RegExp#exec", builtin, pattern, args);
}

/** @type {BuiltinModel} */
function readClock(site, args, receiver, builtin) {
  if (args.length === 0) {
    if (site.evaluator.mayBePolling) return UNKNOWN;
    site.evaluator.pass.hasReadClock = true;
  }
  return applyBuiltin(site, "converts", "Date", builtin, receiver, args);
}

/** @type {Record<string, BuiltinModel>} */
const SPECIAL_MODELS = {
  "Array": (site, args, receiver, builtin) => applyBuiltin(site, "stores", "Array", builtin, receiver, args),
  "Array.from": (site, args, _, builtin) => applyBuiltin(site, "reads", "Array.from", builtin, undefined, args),
  "Array#flat": ({ evaluator }, [depth = 1], array) => flattenArray(evaluator, array, Math.min(depth, 32)),
  "Object.freeze": (_, [object]) => object,
  "Object.assign": ({ evaluator }, [target, ...sources]) => {
    if (!isObject(target)) return UNKNOWN;
    const contents = evaluator.modifyObject(target);
    const isKnown = contents !== UNKNOWN && sources.every((source) => copyProperties(evaluator, source, contents));
    if (!isKnown) evaluator.heap.invalidate(target);
    return target;
  },
  "RegExp#test": matchPattern,
  "RegExp#exec": matchPattern,
  "Date": readClock,
  "Date.now": readClock,
  "Promise.resolve": ({ evaluator }, [value]) => toFuture(evaluator, value),
  "Promise.reject": () => new Future(UNKNOWN, "certain"),
  "Promise.all": createCombinatorModel("all"),
  "Promise.allSettled": createCombinatorModel("allSettled"),
  "Promise.any": createCombinatorModel("any"),
  "Promise.race": createCombinatorModel("race"),
};
