// The browser globals that React components commonly use. What cannot work throws, and says what to use.

import { assertEffectsAllowed } from "../../runtime/interrupts.js";
import { startTimer, timerGlobals } from "../../runtime/timers.js";
import { getOrigin } from "../origin.js";
import { createAudioGlobals } from "./audio.js";
import { createDocument } from "./document.js";
import { DomElement } from "./dom_element.js";
import { getFormDataClass } from "./forms.js";
import { createAsyncStorage, createStorage } from "./storage.js";

/** @import { View } from "../view.js" */
/** @import { Views } from "../views.js" */

const ANIMATION_FRAME_MS = 1000 / 30;

const POINTER_EVENT = /^(mouse|pointer|touch)(move|up|end)$/;
const ELEMENT_CLASSES = { HTMLInputElement: "INPUT", HTMLTextAreaElement: "TEXTAREA", HTMLSelectElement: "SELECT" };
const BLANK_LOCATION = { href: "about:blank", origin: "null", hostname: "", pathname: "/", search: "", hash: "" };
const UNAVAILABLE_GLOBALS = {
  confirm: "Show a dialog with buttons, or use `await ask(<Form>…</Form>)`.",
  prompt: "Show a field, or use `await ask(<Form>…</Form>)`.",
  getComputedStyle: "Keep the value in state.",
  FileReader: "A view cannot read files. Show a <textarea> to paste into, or call a tool.",
};
const UNAVAILABLE_WINDOW_METHODS = { open: "Render a link with <a href>.", print: "The user can print the page." };

const ignore = () => {};

/** @type {(prefix: string, adviceByName: Record<string, string>) => Record<string, Function>} */
function createUnavailableFunctions(prefix, adviceByName) {
  return Object.fromEntries(
    Object.entries(adviceByName).map(([name, advice]) => [name, function () {
      throw new TypeError(`${prefix}${name} is not available in a view. ${advice}`);
    }]),
  );
}

/** For `event.target instanceof HTMLInputElement`. @param {string} tagName */
function createElementClass(tagName) {
  return {
    [Symbol.hasInstance]: (/** @type {any} */ value) => value instanceof DomElement && value.tagName === tagName,
  };
}

/** The listeners on `window` and `document`, the title and the last error. They make up the root's props. */
export class WindowState {
  title = "";
  /** By event type, each listener with the view that added it. @type {Map<string, Map<Function, View | null>>} */
  #listeners = new Map();
  /** The keys whose default action a listener has prevented. @type {Set<string>} */
  preventedKeys = new Set();
  /** @type {{count: number, message: string} | undefined} */
  error;

  /** @param {string} type */
  getListeners(type) {
    return this.#listeners.getOrInsertComputed(type === "keypress" ? "keydown" : type, () => new Map());
  }

  /** @param {View} view */
  removeListeners(view) {
    for (const listeners of this.#listeners.values()) {
      for (const [listener, owner] of listeners) if (owner === view) listeners.delete(listener);
    }
  }

  getRootProps() {
    const [onKeyDown, onKeyUp] = [this.getListeners("keydown"), this.getListeners("keyup")];
    return {
      title: this.title || undefined,
      error: this.error,
      onKeyDown: onKeyDown.size > 0 ? 0 : undefined,
      onKeyUp: onKeyUp.size > 0 ? 0 : undefined,
      preventedKeys: onKeyDown.size > 0 && this.preventedKeys.size > 0 ? [...this.preventedKeys] : undefined,
    };
  }
}

/**
 * The page sends only key events. Other listeners, such as for `resize`, are called only by `dispatchEvent`.
 * @param {Views} views
 */
function createEventTarget(views) {
  const getListeners = (/** @type {string} */ type) => views.windowState.getListeners(type);
  return {
    /** @type {(type: string, listener: Function, options?: {signal?: AbortSignal}) => void} */
    addEventListener(type, listener, options) {
      assertEffectsAllowed("add a listener");
      if (typeof listener !== "function") return;
      if (POINTER_EVENT.test(type)) {
        views.run.addNote(
          `A "${type}" listener on window or document is never called. Use a prop such as onMouseMove.`,
        );
      }
      getListeners(type).set(listener, getOrigin()?.view ?? null);
      options?.signal?.addEventListener("abort", () => getListeners(type).delete(listener));
    },
    /** @type {(type: string, listener: Function) => void} */
    removeEventListener: (type, listener) => void getListeners(type).delete(listener),
    /** @param {Event} event */
    dispatchEvent(event) {
      for (const listener of [...getListeners(event.type).keys()]) listener(event);
      return true;
    },
  };
}

/** @param {Views} views */
export function createBrowserGlobals(views) {
  class Observer {
    observe() {}
    unobserve() {}
    disconnect() {}
  }
  /** Every element counts as visible, so content that is revealed on scrolling is shown. */
  class IntersectionObserver extends Observer {
    /** @param {Function} callback */
    constructor(callback) {
      super();
      this.observe = (/** @type {unknown} */ target = null) =>
        queueMicrotask(() => callback([{ target, isIntersecting: true, intersectionRatio: 1 }], this));
    }
  }
  /** Code that could write to the user's clipboard could replace what they are about to paste. @param {unknown} text */
  // deno-lint-ignore require-await
  async function writeText(text) {
    views.showAlert("Select this text to copy it:", `${text}`);
    views.run.addNote("A view cannot write to the clipboard, so the text is shown for the user to copy.");
  }
  const eventTarget = createEventTarget(views);
  const globals = {
    ...createAudioGlobals((text) => views.run.addNote(text)),
    ...createUnavailableFunctions("", UNAVAILABLE_GLOBALS),
    document: createDocument(views, eventTarget),
    localStorage: createStorage(),
    sessionStorage: createStorage(),
    navigator: { language: "en-US", userAgent: "forerun", platform: "", onLine: true, clipboard: { writeText } },
    /** @param {object} [form] */
    FormData: function FormData(form) {
      return new (getFormDataClass())(form);
    },
    HTMLElement: DomElement,
    ...Object.fromEntries(
      Object.entries(ELEMENT_CLASSES).map(([name, tagName]) => [name, createElementClass(tagName)]),
    ),
    IntersectionObserver,
    MutationObserver: Observer,
    ResizeObserver: Observer,
    /** @param {(time: number) => void} callback */
    requestAnimationFrame: (callback) =>
      startTimer("signal", () => callback(performance.now()), ANIMATION_FRAME_MS, []),
    cancelAnimationFrame: timerGlobals.clearTimeout,
    alert: (/** @type {unknown} */ message) => views.showAlert(`${message}`),
  };
  const windowMembers = {
    ...eventTarget,
    ...createUnavailableFunctions("window.", UNAVAILABLE_WINDOW_METHODS),
    // Nominal values: the same view may be shown on several pages.
    innerWidth: 1024,
    innerHeight: 768,
    scrollX: 0,
    scrollY: 0,
    pageYOffset: 0,
    devicePixelRatio: 1,
    scrollTo: ignore,
    matchMedia: (/** @type {string} */ media) => ({
      media,
      matches: media.includes("min-width"),
      addEventListener: ignore,
      removeEventListener: ignore,
      addListener: ignore,
      removeListener: ignore,
    }),
    history: { pushState: ignore, replaceState: ignore, back: ignore },
    location: { ...BLANK_LOCATION, reload: () => getOrigin()?.view?.reload() },
    storage: createAsyncStorage(),
  };
  const { innerWidth, innerHeight, matchMedia } = windowMembers;
  return { ...globals, innerWidth, innerHeight, matchMedia, window: Object.setPrototypeOf(windowMembers, globalThis) };
}
