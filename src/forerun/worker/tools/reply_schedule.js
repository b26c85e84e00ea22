// Decides when each tool reply is due on the program clock: at its call's time plus its real duration.
//
// A call's `lag` is how far the program clock was behind real time when the call was made, so a reply that arrives at
// real time t is due at t - lag. Without gaps in the source all lags are equal, and replies are due in order of arrival.
// After a gap, a newer call has a larger lag, and its reply can arrive later and still be due earlier. An event must
// therefore wait until no such reply can precede it.

import { EventQueue } from "../platform/collections.js";
import { max, Set } from "../platform/primordials.js";

/** @import { ProgramClock } from "../runtime/clock.js" */
/** @import { ToolCall } from "./call_table.js" */

/** Smaller differences are scheduling noise, and do not reorder replies. */
const TOLERANCE_MS = 5;

export class ReplySchedule {
  #clock;
  /** @type {EventQueue<ToolCall>} Replies that have arrived. */
  #arrived = new EventQueue();
  /** @type {Set<ToolCall>} The program's calls whose replies have not. */
  #outstanding = new Set();
  #lag = 0;
  #isLagCurrent = false;
  /** The lag of the call that found no other one pending. */
  #oldestLag = 0;
  /** An upper bound of the lags of the outstanding calls that the program observes. */
  #maxLag = -Infinity;
  #lastArrivalTime = 0;
  /** @type {ToolCall | null} */
  #lastScheduled = null;

  /** @param {ProgramClock} clock */
  constructor(clock) {
    this.#clock = clock;
  }

  /** The reply that is due first among those that have arrived. */
  get first() {
    return this.#arrived.peek();
  }

  get hasOutstanding() {
    return this.#outstanding.size > 0;
  }

  /** The program has waited. Calls with no wait between them share one lag, and so settle in order of arrival. */
  invalidateLag() {
    this.#isLagCurrent = false;
  }

  /**
   * Adds a call that the program has made, or a prefetch that it has claimed.
   * @param {ToolCall} call
   * @param {boolean} isHeld The host starts it only when the source is complete.
   */
  add(call, isHeld) {
    const isFirst = !this.hasOutstanding && !this.first;
    call.time = this.#clock.time;
    call.lag = isHeld ? Infinity : call.id < 0 ? call.sentAt - call.time : this.#getLag();
    if (isFirst) this.#oldestLag = call.lag;
    if (call.reply) return this.#schedule(call);
    this.#outstanding.add(call);
    this.#maxLag = max(this.#maxLag, call.lag);
  }

  /**
   * Whether an earlier call or timer may become due while it is still unknown whether this call precedes it.
   * @param {ToolCall} call
   * @param {boolean} hasTimers
   */
  canDelayOtherEvents({ lag }, hasTimers) {
    return lag === Infinity || lag > this.#oldestLag + TOLERANCE_MS || (hasTimers && lag > TOLERANCE_MS);
  }

  /**
   * @param {ToolCall} call
   * @param {number} durationMs As the host measured it, which excludes any delay in reading the reply.
   * @param {number} readTime
   */
  addReply(call, durationMs, readTime) {
    this.#lastArrivalTime = call.arrivalTime = max(this.#lastArrivalTime, call.sentAt + durationMs);
    call.readTime = max(readTime, call.arrivalTime);
    if (!this.#outstanding.delete(call)) return;
    if (call.lag === Infinity) call.lag = call.arrivalTime - call.time; // refused while it was held
    this.#schedule(call);
  }

  /** The source is complete, so the held calls start now. */
  releaseHeldCalls() {
    const realTime = this.#clock.getRealTime();
    this.#outstanding.forEach((call) => call.lag === Infinity && (call.lag = realTime - call.time));
  }

  /**
   * Schedules a call as if it had been made now, after a suspension or a replay.
   * @param {ToolCall} call
   */
  restart(call) {
    call.sentAt = call.time = this.#clock.time;
    call.lag = 0;
    if (!call.reply) this.#outstanding.add(call);
    else if (call.sequenceNumber === 0) {
      call.arrivalTime = call.readTime = call.time;
      this.#schedule(call);
    }
    this.#maxLag = max(this.#maxLag, 0);
  }

  /** @param {ToolCall} call */
  markObserved(call) {
    call.isObserved = true;
    this.#maxLag = max(this.#maxLag, call.lag);
  }

  /**
   * Returns the real time from which a reply to `call` could no longer be due before `dueTime`.
   * @param {ToolCall} call
   * @param {number} dueTime
   */
  getCertaintyTimeOf(call, dueTime) {
    return dueTime + call.lag - TOLERANCE_MS;
  }

  /**
   * The same for all observed calls. The result is exact if it is after `readTime`.
   * @param {number} dueTime
   * @param {number} readTime The real time up to which all replies have been read.
   */
  getCertaintyTime(dueTime, readTime) {
    if (dueTime + this.#maxLag - TOLERANCE_MS > readTime) {
      this.#maxLag = -Infinity;
      this.#outstanding.forEach((call) => call.isObserved && (this.#maxLag = max(this.#maxLag, call.lag)));
    }
    return dueTime + this.#maxLag - TOLERANCE_MS;
  }

  #getLag() {
    if (this.#isLagCurrent) return this.#lag;
    this.#isLagCurrent = true;
    const lag = this.#clock.getRealTime() - this.#clock.time;
    if (lag > this.#lag + TOLERANCE_MS || lag < this.#lag - TOLERANCE_MS) this.#lag = lag;
    return this.#lag;
  }

  /** @param {ToolCall} call */
  #schedule(call) {
    const previous = this.#lastScheduled;
    call.dueTime = call.arrivalTime - call.lag;
    if (previous && previous.number < call.number && previous.dueTime - call.dueTime <= TOLERANCE_MS) {
      call.dueTime = max(call.dueTime, previous.dueTime);
    }
    this.#lastScheduled = call;
    this.#arrived.push(call);
  }
}
