// The trace: every nondeterministic choice of a run, in order. With the same inputs, it reproduces the run exactly.
//
// The host stores it, so the format must stay readable. An entry is a JSON string, or an array that starts with one:
//
//   "source", "set", "action"   the next Instructions, SetVariable or UiAction was applied
//   "stop", "render"            StopRun was applied; a postponed render became due
//   ["interrupt", position]     the next entry was applied while the program computed (see interrupts.js)
//   "call", "idle", "end"       the run got this far: it made a call, had nothing to do, or ended
//   ["reply", callNumber]       the event loop delivered that reply
//   "timer", "native"           it fired the first timer; it settled the oldest native operation
//   ["clock", readCount, time]  from that read on, the program clock showed `time`
//   ["value", value]            the result of `record`, such as random bytes

import { min, parse, stringify } from "../platform/primordials.js";
import { transport } from "../protocol/transport.js";
import { interrupts } from "./interrupts.js";

const MAX_UNSENT_CHARACTERS = 2 ** 16;
const MAX_CHECK_INTERVAL = 2 ** 24;

/** @typedef {string | [string, ...any[]]} TraceEntry */

export class Trace {
  /** There are recorded entries left, and they decide instead of the outside world. */
  isReplaying = false;
  /** @type {string | null} The kind of the next recorded entry. */
  nextKind = null;
  /** @type {TraceEntry[]} */
  #entries = [];
  #index = -1;
  #unsent = "";
  #isReplayEndUnreported = false;
  #output;
  #onReplayEnd;

  /**
   * @param {import("./output.js").Output} output
   * @param {() => void} onReplayEnd Called when the last recorded entry has been consumed.
   */
  constructor(output, onReplayEnd) {
    this.#output = output;
    this.#onReplayEnd = onReplayEnd;
  }

  /** @param {string} entries The payloads of Trace messages, joined by commas. */
  startReplay(entries) {
    this.#entries = parse(`[${entries}]`);
    this.isReplaying = true;
    this.#advance();
  }

  /** The first operand of the next recorded entry. */
  get nextOperand() {
    return this.#entries[this.#index][1];
  }

  /**
   * @param {string} kind
   * @param {string | number} [operands] JSON text.
   */
  append(kind, operands) {
    this.reportReplayEnd();
    const entry = operands === undefined ? `"${kind}"` : `["${kind}",${operands}]`;
    this.#unsent += this.#unsent === "" ? entry : "," + entry;
  }

  /** After the last entry, the program repeats the original run until it needs the outside world. Call this then. */
  reportReplayEnd() {
    if (!this.#isReplayEndUnreported) return;
    this.#isReplayEndUnreported = false;
    this.#output.send(["ReplayEnded"]);
  }

  /** Sends the entries that the host does not have yet. */
  send() {
    if (this.#unsent !== "") transport.send(["Trace"], this.#unsent);
    this.#unsent = "";
  }

  /** Sends the entries if there are many. Call it only where a replay could continue live. */
  sendIfLarge() {
    if (this.#unsent.length > MAX_UNSENT_CHARACTERS) this.send();
  }

  /**
   * Returns the next recorded entry, which must be of this kind.
   * @param {string} kind
   */
  consume(kind) {
    if (this.nextKind !== kind) this.reportDivergence(`reached "${kind}"`);
    const entry = this.#entries[this.#index];
    this.#advance();
    return entry;
  }

  /**
   * Returns the result of `getValue`, or in a replay the result that it had originally.
   * @template T
   * @param {() => T} getValue Must return JSON data.
   * @returns {T}
   */
  record(getValue) {
    if (!interrupts.isRecorded) return getValue();
    if (this.isReplaying) return this.consume("value")[1];
    const value = getValue();
    this.sendIfLarge();
    this.append("value", stringify(value ?? null));
    return value;
  }

  /** In a replay, makes the program's next interrupt check fall on the position of the next recorded one. */
  scheduleInterrupt() {
    if (this.nextKind !== "interrupt" || interrupts.isStopping) return;
    interrupts.scheduleCheck(min(this.nextOperand - interrupts.position - 1, MAX_CHECK_INTERVAL));
  }

  /**
   * Never returns: the host ends a worker whose state differs from the journal's.
   * @param {string} difference Completes "The program ...".
   * @returns {never}
   */
  reportDivergence(difference) {
    const expected = stringify(this.#entries[this.#index] ?? null);
    transport.send(["ReplayDiverged", `The program ${difference}, but trace entry ${this.#index} is ${expected}.`]);
    transport.onMessage = () => {};
    for (;;) transport.receive();
  }

  #advance() {
    if (++this.#index === this.#entries.length) {
      this.isReplaying = false;
      this.nextKind = null;
      this.#entries = [];
      this.#isReplayEndUnreported = true;
      return this.#onReplayEnd();
    }
    const entry = this.#entries[this.#index];
    this.nextKind = typeof entry === "string" ? entry : entry[0];
    this.scheduleInterrupt();
  }
}
