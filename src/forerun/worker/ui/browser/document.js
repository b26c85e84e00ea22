// `document`. It finds a view's elements, and ignores changes to the page outside the view.

import { getOrigin } from "../origin.js";
import { findElements } from "./dom_element.js";

/** @import { Views } from "../views.js" */

const ignore = () => {};

/** Stands for an element outside the view, as in `document.body.style.overflow = "hidden"`. */
const createOuterElement = () => ({
  style: { setProperty: ignore, removeProperty: ignore },
  classList: { add: ignore, remove: ignore, toggle: ignore, contains: () => false },
  dataset: {},
  setAttribute: ignore,
  removeAttribute: ignore,
  appendChild: (/** @type {unknown} */ child) => child,
  removeChild: (/** @type {unknown} */ child) => child,
  remove: ignore,
  contains: () => false,
});

/** @type {(views: Views, eventTarget: object) => object} */
export function createDocument(views, eventTarget) {
  const { windowState } = views;
  const getSearchRoot = () => getOrigin()?.view?.container ?? views.root;
  return {
    ...eventTarget,
    head: createOuterElement(),
    body: createOuterElement(),
    documentElement: createOuterElement(),
    hidden: false,
    visibilityState: "visible",
    activeElement: null,
    get title() {
      return windowState.title;
    },
    set title(text) {
      windowState.title = String(text).slice(0, 200);
    },
    getElementById: (/** @type {string} */ id) =>
      findElements(getSearchRoot(), ({ props }) => props.data?.id === id)[0] ?? null,
    querySelector: (/** @type {string} */ selector) => findElements(getSearchRoot(), selector)[0] ?? null,
    querySelectorAll: (/** @type {string} */ selector) => findElements(getSearchRoot(), selector),
    /** @param {string} tagName */
    createElement(tagName) {
      if (tagName !== "style" && tagName !== "link") {
        throw new TypeError(`document.createElement("${tagName}") is not available in a view. Render it with JSX.`);
      }
      views.run.addNote(`A <${tagName}> from document.createElement has no effect. Render a <style> with JSX.`);
      return createOuterElement();
    },
    execCommand() {
      throw new TypeError("document.execCommand is not available in a view. Use navigator.clipboard.writeText.");
    },
  };
}
