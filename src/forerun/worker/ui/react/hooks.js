// React's hooks, wrapped so that forerun's extra renders do not count as changes (see dependencies.js).

import { runWritable } from "../../run/read_only.js";
import { React } from "../../vendor/react.js";
import { areEquivalent, assignIdentity } from "./dependencies.js";
import { copyIfMutated, runUntracked } from "./mutations.js";
import { requireFrame } from "./render_frame.js";

/** @import { RenderFrame } from "./render_frame.js" */

// An array in a plain variable changes by `push`, so its length is a dependency too.
const appendSizes = (/** @type {any[]} */ values) => values.concat(values.map((value) => value?.length ?? value?.size));

/**
 * Stores `dependencies` in `slot`, and returns whether they differ from the stored ones.
 * @param {RenderFrame} frame
 * @param {{dependencies?: unknown[]}} slot
 * @param {unknown[]} dependencies
 */
function updateDependencies(frame, slot, dependencies) {
  const previous = slot.dependencies;
  slot.dependencies = dependencies;
  return previous?.length !== dependencies.length ||
    dependencies.some((value, index) => !areEquivalent(previous[index], value, frame.isInvalidated));
}

/**
 * Calls a hook that holds state. React runs queued updater functions inside it, and those are ordinary code.
 * @param {Function} hook
 * @param {unknown[]} args
 * @returns {any[]}
 */
function useStateHook(hook, ...args) {
  const frame = requireFrame();
  const slot = frame.getNextSlot();
  let result;
  if (slot.result) {
    result = runUntracked(() => runWritable(() => frame.callHook(hook, ...args)));
    if (!Object.is(result[0], slot.result[0])) frame.isInvalidated = true;
  } else result = frame.callHook(hook, ...args);
  assignIdentity(result[0]);
  return slot.result = result;
}

/** @param {any} initial */
function useState(initial) {
  return useStateHook(React.useState, () => copyIfMutated(typeof initial === "function" ? initial() : initial));
}

/** @type {(compute: () => unknown, dependencies?: unknown[]) => any} */
function useMemo(compute, dependencies) {
  const frame = requireFrame();
  const slot = frame.getNextSlot();
  const sizedDependencies = dependencies && appendSizes(dependencies);
  // The value is computed again whenever it might be out of date. Only effects must not take that for a change.
  const computeValue = () => {
    const value = copyIfMutated(compute());
    const hasChanged = !sizedDependencies || updateDependencies(frame, slot, sizedDependencies);
    return slot.value = assignIdentity(value, hasChanged ? value : slot.value);
  };
  return frame.callHook(React.useMemo, computeValue, sizedDependencies);
}

/**
 * React sees one dependency: a version that grows when the real ones change.
 * @param {Function} hook
 * @returns {(effect: () => unknown, dependencies?: unknown[]) => void}
 */
function wrapEffectHook(hook) {
  return (effect, dependencies) => {
    const frame = requireFrame();
    const { instance, effects } = frame;
    const slot = frame.getNextSlot();
    const runEffect = () => {
      const cleanUp = instance.runEffect(effect);
      return typeof cleanUp === "function" ? () => void instance.runCallback(cleanUp) : undefined;
    };
    effects[effects.length] = () => {
      const hasChanged = updateDependencies(frame, slot, dependencies ? appendSizes(dependencies) : [instance.props]);
      if (hasChanged || (!dependencies && frame.isInvalidated)) slot.version = (slot.version ?? 0) + 1;
      return [hook, runEffect, [slot.version]];
    };
  };
}

const useLayoutEffect = wrapEffectHook(React.useLayoutEffect);

/** @type {(ref: any, create: () => unknown, dependencies?: unknown[]) => void} */
function useImperativeHandle(ref, create, dependencies) {
  const setHandle = (/** @type {unknown} */ handle) =>
    typeof ref === "function" ? ref(handle) : ref && (ref.current = handle);
  // Without dependencies, React renews the handle in every render.
  const [renderToken] = dependencies ? [] : [assignIdentity({})];
  useLayoutEffect(() => {
    setHandle(create());
    return () => setHandle(null);
  }, [ref, renderToken, ...dependencies ?? []]);
}

/** @param {any} context */
function useContext(context) {
  const frame = requireFrame();
  const slot = frame.getNextSlot();
  const value = React.useContext(context);
  if ("value" in slot && !areEquivalent(slot.value, value, true)) frame.isInvalidated = true;
  return slot.value = value;
}

/** @type {(subscribe: Function, getSnapshot: () => unknown) => unknown} */
function useSyncExternalStore(subscribe, getSnapshot) {
  const frame = requireFrame();
  const { instance } = frame;
  const slot = frame.getNextSlot();
  if (updateDependencies(frame, slot, [subscribe])) {
    slot.subscribe = (/** @type {Function} */ listener) => {
      const unsubscribe = instance.runEffect(() => subscribe(listener));
      return () => void (typeof unsubscribe === "function" && instance.runCallback(unsubscribe));
    };
  }
  const value = frame.callHook(React.useSyncExternalStore, slot.subscribe, getSnapshot);
  if ("value" in slot && !Object.is(slot.value, value)) frame.isInvalidated = true;
  return slot.value = value;
}

// React rethrows the error of an action in every later render. Here it is reported like that of any handler.

/** @type {(action: Function, initial: unknown) => unknown[]} */
function useActionState(action, initial) {
  const { view } = requireFrame().instance;
  /** @type {(state: unknown, input: unknown) => unknown} */
  const runAction = (state, input) => view.catchErrors(() => action(state, input), state);
  return useStateHook(React.useActionState, runAction, initial);
}

function useTransition() {
  const { view } = requireFrame().instance;
  const [isPending, start] = useStateHook(React.useTransition);
  const wrapStart = () => (/** @type {() => unknown} */ action) => start(() => view.catchErrors(action));
  return [isPending, useMemo(wrapStart, [])];
}

/** React's own counter would also advance for previews, and so differ in a replay. */
function useId() {
  const { view } = requireFrame().instance;
  return useMemo(() => view.createId(), []);
}

/** @type {(hook: Function) => (...args: unknown[]) => any} */
const wrapPlainHook = (hook) => (...args) => requireFrame().callHook(hook, ...args);

export const hooks = {
  useState,
  useReducer: (/** @type {unknown[]} */ ...args) => useStateHook(React.useReducer, ...args),
  useOptimistic: (/** @type {unknown[]} */ ...args) => useStateHook(React.useOptimistic, ...args),
  useActionState,
  useTransition,
  useMemo,
  /** @type {(callback: Function, dependencies?: unknown[]) => Function} */
  useCallback: (callback, dependencies) => useMemo(() => callback, dependencies),
  useRef: (/** @type {unknown} */ initial) => assignIdentity(requireFrame().callHook(React.useRef, initial)),
  useEffect: wrapEffectHook(React.useEffect),
  useInsertionEffect: wrapEffectHook(React.useInsertionEffect),
  useLayoutEffect,
  useImperativeHandle,
  useContext,
  useSyncExternalStore,
  useId,
  useDeferredValue: wrapPlainHook(React.useDeferredValue),
  useEffectEvent: wrapPlainHook(React.useEffectEvent),
  useDebugValue: () => {},
  use: (/** @type {any} */ resource) => (requireFrame(), resource?.then ? React.use(resource) : useContext(resource)),
};
