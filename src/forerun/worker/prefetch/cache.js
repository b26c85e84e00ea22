// The reads that were started before the program reached them, and the rule for claiming one.
//
// The predictor only guesses. The program gets a result from here only for a call of the same tool with equal
// arguments, with no other kind of call and no timer since the read started, and within the maximum age.

import { List, Map, min, now, Set } from "../platform/primordials.js";

/** @import { Candidate } from "../prediction/candidates.js" */

const WAITING_PER_SLOT = 4;
const MAX_WAITING_COUNT = 1000;

export class Prefetch {
  /** The uncalled function in which it was predicted. @type {Candidate | null} */
  owner = null;
  /** It was predicted only inside an undecided branch. */
  isSpeculative = false;
  /** The last complete pass did not predict it. */
  isStale = false;
  isMatched = true;
  startTime = now();

  /**
   * @param {string} key
   * @param {any} call
   */
  constructor(key, call) {
    this.key = key;
    this.call = call;
  }

  /** A read of higher priority may evict one of lower. Later functions rank above earlier ones. */
  get priority() {
    return this.isStale ? -Infinity : getPriority(this.owner, this.isSpeculative);
  }
}

/**
 * @param {Prefetch["owner"]} owner
 * @param {boolean} isSpeculative
 */
export function getPriority(owner, isSpeculative) {
  return isSpeculative ? -1 : !owner || owner.isReferenced ? Infinity : owner.statement.index;
}

/** @type {(tool: {name: string}, payload: string) => string} */
export const getKey = (tool, payload) => `${tool.name} ${payload}`;

export class PrefetchCache {
  startedCount = 0;
  /** Those that the program has not claimed, oldest first. @type {Set<Prefetch>} */
  #waiting = new Set();
  /** @type {Map<string, Prefetch[]>} */
  #waitingByKey = new Map();
  #discardedCount = 0;
  #calls;
  #options;

  /**
   * @param {any} calls The run's call table.
   * @param {any} options
   */
  constructor(calls, options) {
    this.#calls = calls;
    this.#options = options;
  }

  /**
   * Remove and return the read that stands for a call which the program is making, if there is one.
   * @param {any} tool
   * @param {string} payload
   */
  claim(tool, payload) {
    if (this.#waiting.size === 0) return undefined;
    if (!tool.prefetch) return this.discardAll();
    this.discardExpired();
    const prefetch = this.#waitingByKey.get(getKey(tool, payload))?.[0];
    if (prefetch) this.#remove(prefetch);
    return prefetch?.call;
  }

  /** @param {string} key */
  getWaiting(key) {
    return this.#waitingByKey.get(key) ?? [];
  }

  getUnansweredCalls() {
    return [...this.#waiting].map(({ call }) => call).filter((call) => !call.reply);
  }

  /**
   * Start a read, or return null if a limit forbids it.
   * @param {any} tool
   * @param {string} payload
   * @param {number} priority
   */
  start(tool, payload, priority) {
    if (!this.#hasBudget(priority) || !this.#reserveCapacity(priority)) return null;
    const prefetch = new Prefetch(getKey(tool, payload), this.#calls.startPrefetch(tool, payload));
    this.startedCount++;
    this.#waiting.add(prefetch);
    if (!this.#waitingByKey.has(prefetch.key)) this.#waitingByKey.set(prefetch.key, new List());
    this.#waitingByKey.get(prefetch.key)?.push(prefetch);
    return prefetch;
  }

  /** Something is about to happen that could change what they read. */
  discardAll() {
    this.#waiting.forEach((prefetch) => this.#discard(prefetch));
  }

  /** Returns the milliseconds until the next read expires. */
  discardExpired() {
    const time = now();
    let delayMs = Infinity;
    this.#waiting.forEach((prefetch) => {
      const remainingMs = prefetch.startTime + (this.#options.prefetchMaxAgeMs ?? Infinity) - time;
      if (remainingMs <= 0) this.#discard(prefetch);
      else delayMs = min(delayMs, remainingMs);
    });
    return delayMs;
  }

  /**
   * Call `predict`, and let other reads evict those that it does not match. Returns whether there
   * are new ones.
   * @param {() => void} predict
   */
  findStaleReads(predict) {
    this.#waiting.forEach((prefetch) => prefetch.isMatched = false);
    predict();
    const stale = [...this.#waiting].filter((prefetch) => !prefetch.isMatched && !prefetch.isStale);
    for (const prefetch of stale) prefetch.isStale = true;
    return stale.length > 0;
  }

  /**
   * Reads that are only likely may use half of the budget, so those that are certain always have some left.
   * @param {number} priority
   */
  #hasBudget(priority) {
    const { maxCalls, maxUnclaimedPrefetches } = this.#options;
    const budget = (maxUnclaimedPrefetches ?? Infinity) / (priority === Infinity ? 1 : 2);
    const waitingCount = this.#waiting.size;
    let certainCount = 0;
    this.#waiting.forEach((prefetch) => certainCount += prefetch.priority >= priority ? 1 : 0);
    return this.#discardedCount + waitingCount < budget &&
      this.#calls.callCount + certainCount < (maxCalls ?? Infinity);
  }

  /** @param {number} priority */
  #reserveCapacity(priority) {
    const slotCount = this.#options.maxPrefetch ?? Infinity;
    const waiting = [...this.#waiting];
    const running = waiting.filter(({ call }) => !call.reply);
    const hasSlot = running.length < slotCount;
    if (hasSlot && waiting.length < min(slotCount * WAITING_PER_SLOT, MAX_WAITING_COUNT)) return true;
    const victim = (hasSlot ? waiting : running).findLast((prefetch) => prefetch.priority < priority);
    if (victim) this.#discard(victim);
    return victim !== undefined;
  }

  /** @param {Prefetch} prefetch */
  #discard(prefetch) {
    this.#remove(prefetch);
    this.#discardedCount++;
    if (prefetch.owner?.statement.isFinal) prefetch.owner.isAbandoned = true;
    this.#calls.discardPrefetch(prefetch.call);
  }

  /** @param {Prefetch} prefetch */
  #remove(prefetch) {
    this.#waiting.delete(prefetch);
    const others = /** @type {Prefetch[]} */ (this.#waitingByKey.get(prefetch.key));
    if (others.length === 1) this.#waitingByKey.delete(prefetch.key);
    else {
      for (let index = others.indexOf(prefetch) + 1; index < others.length; index++) others[index - 1] = others[index];
      others.length--;
    }
  }
}
