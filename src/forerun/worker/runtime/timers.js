// Timers. They fire in the order of their due times on the program clock, and never before their delay has really
// elapsed, so that a sleep between two calls separates those calls in the outside world too.

import { EventQueue } from "../platform/collections.js";
import { getAsyncContext, runWithAsyncContext } from "../platform/deno.js";
import { apply, ceil, Map, max, min, TypeError } from "../platform/primordials.js";
import { assertEffectsAllowed, getRecordedRun, interrupts } from "./interrupts.js";
import { getCurrentRun } from "./realm.js";

/** @import { Run } from "../run/run.js" */

const MAX_DELAY_MS = 2 ** 31 - 1;

/**
 * @typedef {object} Timer
 * @property {number} id
 * @property {TimerKind} kind
 * @property {Function} callback
 * @property {unknown[]} args
 * @property {number} delayMs
 * @property {unknown} asyncContext
 * @property {boolean} isBackground It belongs to a view, or was started in an earlier run.
 * @property {number} dueTime On the program clock.
 * @property {number} realDueTime
 * @property {number} sequenceNumber
 * @property {boolean} isRemoved
 */

/** @typedef {"timeout" | "interval" | "signal"} TimerKind A signal's timer fires once but keeps no run open. */

/** The timers of a session. Only those of a mounted view outlive their run. */
export class Timers {
  /** The timeouts that keep the run open. */
  timeoutCount = 0;
  /** The timers that are not background timers. */
  foregroundCount = 0;
  /** @type {Map<number, Timer>} */
  #timers = new Map();
  /** @type {EventQueue<Timer>} */
  #queue = new EventQueue();
  #lastId = 0;
  #runStartTimeMs = 0;

  get hasAny() {
    return this.#timers.size > 0;
  }

  /** The timer that fires next. */
  get first() {
    return this.#queue.peek();
  }

  get hasForegroundInterval() {
    let hasInterval = false;
    this.#timers.forEach((timer) => hasInterval ||= timer.kind === "interval" && !timer.isBackground);
    return hasInterval;
  }

  /**
   * Makes the due times of the remaining timers relative to the new run.
   * @param {Run} run
   */
  startRun({ clock }) {
    const elapsedMs = clock.startTimeMs - this.#runStartTimeMs;
    this.#runStartTimeMs = clock.startTimeMs;
    this.#timers.forEach((timer) => timer.realDueTime = timer.dueTime -= elapsedMs);
    clock.excludesPreemption = this.hasAny;
  }

  /**
   * Clears the timers that end with the run. Returns the delay of the next remaining one, or null.
   * @param {Run} run
   */
  endRun(run) {
    if (!this.hasAny) return null;
    const keepsTimers = run.hooks.call("keepsTimers");
    this.#timers.forEach((timer) => {
      if (!keepsTimers || (run.isStopping && !timer.isBackground)) return this.clear(timer.id);
      this.#count(timer, -1);
      timer.isBackground = true;
    });
    const { first } = this;
    return first ? max(0, ceil(first.dueTime - run.clock.getRealTime())) : null;
  }

  /**
   * @param {Run} run
   * @param {TimerKind} kind
   * @param {Function} callback
   * @param {number} delayMs
   * @param {unknown[]} args
   */
  start(run, kind, callback, delayMs, args) {
    const { clock, hooks } = run;
    const id = ++this.#lastId;
    hooks.call("onTimerStart", run);
    clock.measure();
    clock.excludesPreemption = true;
    /** @type {Timer} */
    const timer = {
      id,
      kind,
      callback,
      args,
      delayMs,
      asyncContext: getAsyncContext(),
      isBackground: hooks.call("isBackgroundTimer", run, kind, delayMs, id) === true,
      dueTime: clock.read() + delayMs,
      realDueTime: clock.getRealTime() + delayMs,
      sequenceNumber: 0,
      isRemoved: false,
    };
    this.#timers.set(id, timer);
    this.#count(timer, 1);
    this.#queue.push(timer);
    return id;
  }

  /** @param {number} id */
  clear(id) {
    const timer = this.#timers.get(id);
    if (!timer) return;
    timer.isRemoved = true;
    this.#timers.delete(id);
    this.#count(timer, -1);
  }

  /** The real times of a replay, or of before a suspension, mean nothing afterwards. */
  resume() {
    this.#timers.forEach((timer) => timer.realDueTime = timer.dueTime);
  }

  /**
   * Calls the first timer's callback.
   * @param {Run} run
   */
  fireFirst(run) {
    const timer = /** @type {Timer} */ (this.first);
    this.#queue.pop();
    run.clock.advanceTo(timer.dueTime);
    if (timer.kind === "interval") {
      timer.dueTime = run.clock.read() + timer.delayMs;
      // After a gap in the source, an interval catches up without waiting.
      timer.realDueTime = max(timer.realDueTime + timer.delayMs, timer.dueTime);
      this.#queue.push(timer);
    } else this.clear(timer.id);
    runWithAsyncContext(timer.asyncContext, () => {
      try {
        apply(timer.callback, undefined, timer.args);
      } catch (error) {
        if (timer.isBackground || interrupts.isStopping) this.clear(timer.id); // it would fail in every later run
        run.reportCallbackError(error, timer.isBackground);
      }
    });
  }

  /**
   * @param {Timer} timer
   * @param {1 | -1} change
   */
  #count(timer, change) {
    if (timer.isBackground) return;
    this.foregroundCount += change;
    if (timer.kind === "timeout") this.timeoutCount += change;
  }
}

/**
 * @param {TimerKind} kind
 * @param {unknown} callback
 * @param {any} delay
 * @param {unknown[]} args
 */
export function startTimer(kind, callback, delay, args) {
  assertEffectsAllowed("start a timer");
  if (typeof callback !== "function") {
    throw new TypeError(`A timer's callback must be a function, not ${typeof callback}`);
  }
  const delayMs = +delay;
  interrupts.reserveStack();
  const run = getCurrentRun();
  return run.timers.start(run, kind, callback, delayMs >= 1 ? min(delayMs, MAX_DELAY_MS) | 0 : 1, args);
}

/** @type {Record<string, (...args: any[]) => unknown>} */
export const timerGlobals = {
  setTimeout: (callback, delay, ...args) => startTimer("timeout", callback, delay, args),
  setInterval: (callback, delay, ...args) => startTimer("interval", callback, delay, args),
  setImmediate: (callback, ...args) => startTimer("timeout", callback, 0, args),
  clearTimeout: (id) => getRecordedRun()?.timers.clear(+id),
  clearInterval: (id) => getRecordedRun()?.timers.clear(+id),
  clearImmediate: (id) => getRecordedRun()?.timers.clear(+id),
};
