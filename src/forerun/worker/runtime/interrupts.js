// Cooperative interruption, which stops a busy program without losing the worker. Generated code decrements a counter
// in every function call and loop iteration, and calls `check` when it is negative.
//
// The total of those decrements is the program's `position`. It does not depend on time, so a replay can apply an
// input, such as a stop, at exactly the point where the original run did.

import { evaluateScript } from "../platform/deno.js";
import { apply, min, now, Symbol, TypeError } from "../platform/primordials.js";
import { COUNTER_NAME } from "./generated_names.js";
import { realm } from "./realm.js";

// The interval between checks doubles while they are less than CHECK_PERIOD_MS apart.
const MIN_INTERVAL = 8;
const MAX_INTERVAL = 4096;
const CHECK_PERIOD_MS = 1;

const SAFE_CALL_DEPTH = 200;
const STACK_PADDING = new Array(8000).fill(0);
const doNothing = () => {};

/** Thrown through guest code to unwind it. Generated `catch` and `finally` blocks rethrow it first. */
export const STOP = Symbol("the run has stopped");
/** Thrown in the same way by `runWithBudget`. */
export const BUDGET_EXCEEDED = Symbol("the budget is exceeded");

/** @type {{get(): number, set(count: number): void}} */
const counter = evaluateScript(
  `let ${COUNTER_NAME} = 0; ({ get: () => ${COUNTER_NAME}, set(count) { ${COUNTER_NAME} = count; } })`,
  "forerun:runtime",
);

class Interrupts {
  isStopping = false;
  /** Guest code runs only to be inspected, as a component or a getter does, and may have no effects. */
  isReadOnly = false;
  /** False while guest code runs that a replay will not run. It must not consume the trace, clock or random numbers. */
  isRecorded = true;
  #hasBudget = false;
  /** The position at which the counter is zero. */
  #limit = 0;
  #interval = MIN_INTERVAL;
  #lastCheckTime = 0;
  #emptyStackPosition = 0;

  get position() {
    return this.#limit - counter.get();
  }

  /** @param {number} count How many decrements may pass before the next check. */
  scheduleCheck(count) {
    this.#limit = this.position + count;
    counter.set(count);
  }

  /** Starts a run at position 0. */
  reset() {
    this.isStopping = false;
    this.#emptyStackPosition = 0;
    this.#limit = this.#interval = MIN_INTERVAL;
    counter.set(MIN_INTERVAL);
  }

  /** No guest function is on the stack. */
  markStackEmpty() {
    this.#emptyStackPosition = this.position;
  }

  /** Throws a RangeError if the guest has nearly filled the stack. An overflow in the runtime could corrupt the pipe. */
  reserveStack() {
    // Each call advances the position, which therefore bounds the depth.
    if (this.position - this.#emptyStackPosition > SAFE_CALL_DEPTH) apply(doNothing, undefined, STACK_PADDING);
  }

  stop() {
    this.isStopping = true;
    this.scheduleCheck(0);
  }

  check() {
    this.throwIfStopping();
    const time = now();
    const count = this.#interval;
    this.#interval = time - this.#lastCheckTime < CHECK_PERIOD_MS ? min(count * 2, MAX_INTERVAL) : MIN_INTERVAL;
    this.#lastCheckTime = time;
    this.scheduleCheck(this.#interval);
    realm.run?.handleInterrupt(count, time);
    this.throwIfStopping();
  }

  throwIfStopping() {
    if (this.isStopping) throw STOP;
    if (this.#hasBudget && counter.get() < 0) throw BUDGET_EXCEEDED;
  }

  /**
   * Calls an action that is not part of the program, and so leaves its position unchanged.
   * @template T
   * @param {() => T} action
   */
  runUnrecorded(action) {
    const { isRecorded } = this;
    const limit = this.#limit;
    const count = counter.get();
    this.isRecorded = false;
    try {
      return action();
    } finally {
      this.isRecorded = isRecorded;
      this.#limit = limit;
      counter.set(count);
      if (this.isStopping) this.scheduleCheck(0);
    }
  }

  /**
   * Like `runUnrecorded`, but guest code throws BUDGET_EXCEEDED after `count` function calls and loop iterations.
   * @template T
   * @param {number} count
   * @param {() => T} action
   */
  runWithBudget(count, action) {
    const hadBudget = this.#hasBudget;
    return this.runUnrecorded(() => {
      this.#hasBudget = true;
      counter.set(count);
      try {
        return action();
      } finally {
        this.#hasBudget = hadBudget;
      }
    });
  }
}

export const interrupts = new Interrupts();

/** The current run, unless the code that is executing is not part of it. */
export const getRecordedRun = () => interrupts.isRecorded ? realm.run : null;

/**
 * Call this before any effect that is visible outside the program.
 * @param {string} effect Completes "A view cannot ...".
 */
export function assertEffectsAllowed(effect) {
  interrupts.throwIfStopping();
  if (interrupts.isReadOnly || !interrupts.isRecorded) {
    throw new TypeError(`A view cannot ${effect} while it is rendered. Do it in a handler or before mount.`);
  }
}
