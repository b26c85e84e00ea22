// The `React` object that guest code sees.

import { React as ReactLibrary } from "../../vendor/react.js";
import { hooks } from "./hooks.js";
import { getCurrentFrame } from "./render_frame.js";

/** The component elements that React alone would have created too. @type {WeakSet<object>} */
export const invalidatedElements = new WeakSet();

const LIBRARY_EXPORTS = `Activity Children Component Fragment Profiler PureComponent StrictMode Suspense createContext
  createRef forwardRef isValidElement lazy memo startTransition version`.split(/\s+/);

/**
 * Children that were written one by one are frozen, which distinguishes them from a list made by `map`.
 * @param {(type: any, props: any, ...children: unknown[]) => any} create
 * @returns {(type: any, props?: any, ...children: unknown[]) => any}
 */
function wrapElementFactory(create) {
  return (type, props, ...children) => {
    for (let index = 0; index < children.length; index++) {
      const child = children[index];
      // An iterator would be exhausted by the first render.
      if (typeof child === "object" && child instanceof Iterator) children[index] = [...child];
    }
    if (type == null) {
      throw new TypeError(`A JSX tag is ${type}, not a component. Check its spelling and its import.`);
    }
    const element = children.length === 0
      ? create(type, props)
      : create(type, props, children.length === 1 ? children[0] : Object.freeze(children));
    if (typeof element.type !== "string" && getCurrentFrame()?.isInvalidated) invalidatedElements.add(element);
    return element;
  };
}

export const createElement = wrapElementFactory(ReactLibrary.createElement);
export const { Fragment, isValidElement } = ReactLibrary;

/** @type {Record<string, any>} */
export const React = {
  ...Object.fromEntries(LIBRARY_EXPORTS.map((name) => [name, ReactLibrary[name]])),
  ...hooks,
  createElement,
  cloneElement: wrapElementFactory(ReactLibrary.cloneElement),
  ViewTransition: Fragment,
};
