// The state of the component call in progress.
//
// React requires the same hooks in every render. A component here may throw because its data has not arrived, so the
// frame records each call of a React hook, and repeats those of the last render that the component did not reach.

/** @import { Instance } from "./components.js" */

/** @typedef {[hook: Function, ...args: unknown[]]} HookCall */

/** Thrown when a component calls more or other hooks than in its last render. It is then remounted. */
export const HOOK_MISMATCH = Symbol("hook mismatch");

/** @type {RenderFrame | null} */
let currentFrame = null;

export const getCurrentFrame = () => currentFrame;

export function requireFrame() {
  if (currentFrame === null) {
    throw new TypeError("Hooks work only inside a function component. At the top level, a plain variable is state.");
  }
  return currentFrame;
}

/** @param {RenderFrame | null} frame */
export function setCurrentFrame(frame) {
  currentFrame = frame;
}

export class RenderFrame {
  /** @type {HookCall[]} */
  stateCalls = [];
  /** Effects are passed to React only after the component has returned. @type {(() => HookCall)[]} */
  effects = [];
  #slotIndex = 0;

  /**
   * @param {Instance} instance
   * @param {boolean} isInvalidated Whether React alone would have rendered the component too.
   */
  constructor(instance, isInvalidated) {
    this.instance = instance;
    this.isInvalidated = isInvalidated;
  }

  /** An object for the next hook's comparisons, which lasts as long as the component is mounted. @returns {any} */
  getNextSlot() {
    return this.instance.slots[this.#slotIndex++] ??= {};
  }

  /**
   * @param {Function} hook
   * @param {unknown[]} args
   * @returns {any}
   */
  callHook(hook, ...args) {
    const index = this.stateCalls.length;
    const previousCalls = this.instance.stateCalls;
    if (previousCalls && previousCalls[index]?.[0] !== hook) throw HOOK_MISMATCH;
    this.stateCalls[index] = [hook, ...args];
    return hook(...args);
  }

  /** Completes a render in which the component returned. */
  completeHooks() {
    const { instance } = this;
    const previousCalls = instance.effectCalls;
    const calls = this.effects.map((createCall) => createCall());
    if (previousCalls && calls.some(([hook], index) => previousCalls[index]?.[0] !== hook)) throw HOOK_MISMATCH;
    instance.effectCalls = calls.concat(previousCalls?.slice(calls.length) ?? []);
    instance.stateCalls = this.stateCalls.concat(instance.stateCalls?.slice(this.stateCalls.length) ?? []);
  }

  /** Calls the hooks that React still expects. */
  callRemainingHooks() {
    const { stateCalls, effectCalls } = this.instance;
    if (!stateCalls || !effectCalls) return;
    for (const [hook, ...args] of stateCalls.slice(this.stateCalls.length)) hook(...args);
    for (const [hook, ...args] of effectCalls) hook(...args);
  }
}
