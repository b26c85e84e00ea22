// How a prediction evaluates the functions of the view API. A hook gives its initial state, and no effect runs.

import { isObject, Map } from "../platform/primordials.js";
import { copyProperties } from "../prediction/patterns.js";
import { Closure, isCallable, PredictedElement, UNKNOWN } from "../prediction/values.js";
import { describeType, getContextDefault, readElement } from "../ui/introspection.js";

/** @import { BuiltinModel } from "../prediction/builtins.js" */
/** @import { CallSite } from "../prediction/calls.js" */

/** Stands for a state setter or an event handler. */
export const doNothing = () => {};

/** A context that a prediction has created. It is its own provider, as in React. */
export class PredictedContext {
  Provider = this;

  /** @param {unknown} defaultValue */
  constructor(defaultValue) {
    this.defaultValue = defaultValue;
  }
}

/** @type {(value: any) => {type: unknown, key: unknown, props: any} | null} */
export const toElement = (value) => value instanceof PredictedElement ? value : readElement(value);

/**
 * @param {Map<unknown, unknown> | undefined} values Those of the enclosing providers.
 * @param {unknown} context
 */
export function getContextValue(values, context) {
  if (values?.has(context)) return values.get(context);
  if (context instanceof PredictedContext) return context.defaultValue;
  return describeType(context)?.context ? getContextDefault(context) : UNKNOWN;
}

/** @type {BuiltinModel} */
const readContext = ({ evaluator }, [context]) => getContextValue(evaluator.pass.previews?.contextValues, context);

/** @type {(site: CallSite, type: unknown, sources: unknown[], children: unknown[]) => PredictedElement} */
function buildElement({ evaluator }, type, sources, children) {
  const merged = {};
  const isKnown = sources.every((source) => copyProperties(evaluator, source, merged));
  const { key = null, ...props } = /** @type {any} */ (merged);
  if (children.length > 0) props.children = children.length === 1 ? children[0] : children;
  return new PredictedElement(type, props, key, !isKnown);
}

/** @type {(site: CallSite, children: unknown) => unknown[]} */
function flattenChildren(site, children) {
  const contents = site.evaluator.heap.getContents(children);
  if (Array.isArray(contents)) return contents.flatMap((child) => flattenChildren(site, child));
  return contents === null || contents === undefined || typeof contents === "boolean" ? [] : [contents];
}

/**
 * Call a helper such as `cn` with the class names that are known.
 * @type {BuiltinModel}
 */
export function joinClassNames({ evaluator, node }, args, _, helper) {
  if (node.isOpen) return UNKNOWN;
  try {
    return helper(...args.map((value) => evaluator.takeSnapshot(value)).filter((value) => value !== UNKNOWN));
  } catch {
    return UNKNOWN;
  }
}

/** @type {BuiltinModel} */
function callPureFunction({ node }, args, _, read) {
  return node.isOpen || !args.every((value) => typeof value === "string") ? UNKNOWN : read(...args);
}

/** @type {BuiltinModel} */
const returnArgument = (_, [value]) => value;
/** @type {BuiltinModel} */
const returnUndefined = () => undefined;

/** @type {Record<string, BuiltinModel>} */
const REACT_MODELS = {
  useState: (site, [initial]) => [isCallable(initial) ? site.call(initial, []) : initial, doNothing],
  useReducer: (site, [, initial, initialize]) => [initialize ? site.call(initialize, [initial]) : initial, doNothing],
  useActionState: (_, [, initial]) => [initial, doNothing, false],
  useOptimistic: (_, [state]) => [state, doNothing],
  useTransition: () => [false, doNothing],
  useRef: (_, [current]) => ({ current }),
  createRef: () => ({ current: null }),
  useMemo: (site, [compute]) => site.call(compute, []),
  useSyncExternalStore: (site, [, getSnapshot]) => site.call(getSnapshot, []),
  useContext: readContext,
  use: readContext,
  useCallback: returnArgument,
  useDeferredValue: returnArgument,
  useEffectEvent: returnArgument,
  useEffect: returnUndefined,
  useLayoutEffect: returnUndefined,
  useInsertionEffect: returnUndefined,
  useImperativeHandle: returnUndefined,
  createContext: (_, [defaultValue]) => new PredictedContext(defaultValue),
  createElement: (site, [type, props, ...children]) => buildElement(site, type, [props], children),
  isValidElement: (_, [value]) => (value === UNKNOWN ? UNKNOWN : toElement(value) !== null),
  cloneElement(site, [value, props, ...children]) {
    const element = toElement(value);
    return element ? buildElement(site, element.type, [{ key: element.key }, element.props, props], children) : UNKNOWN;
  },
};

/** @type {Record<string, BuiltinModel>} */
const CHILDREN_MODELS = {
  toArray: (site, [children]) => flattenChildren(site, children),
  count: (site, [children]) => flattenChildren(site, children).length,
  map: (site, [children, map]) => flattenChildren(site, children).map((child, index) => site.call(map, [child, index])),
};

/**
 * @param {Record<string, any>} globals The globals that the UI extension defines.
 * @returns {Map<unknown, BuiltinModel>}
 */
export function createModels({ React, mount, ask, localStorage, sessionStorage, matchMedia }) {
  /** @type {Map<unknown, BuiltinModel>} */
  const models = new Map([[doNothing, returnUndefined]]);
  for (const [holder, table] of [[React, REACT_MODELS], [React.Children, CHILDREN_MODELS]]) {
    for (const [name, model] of Object.entries(table)) {
      if (isObject(holder[name])) {
        models.set(holder[name], (site, ...rest) => site.node.isOpen ? UNKNOWN : model(site, ...rest));
      }
    }
  }
  for (const read of [localStorage.getItem, sessionStorage.getItem, matchMedia]) models.set(read, callPureFunction);
  // These accept an open argument.
  for (const wrapper of [React.memo, React.forwardRef]) {
    models.set(wrapper, (site, [render]) => (render instanceof Closure || !site.node.isOpen ? render : UNKNOWN));
  }
  models.set(mount, (site, [view]) => site.evaluator.pass.previews?.addCall("mount", site, view));
  models.set(ask, (site, [view]) => site.evaluator.pass.previews?.addCall("ask", site, view));
  return models;
}
