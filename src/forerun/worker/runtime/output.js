// A run's printed text, and the messages that must stay in order with it.

import { exec, max, slice, uncurryThis } from "../platform/primordials.js";
import { transport } from "../protocol/transport.js";
import { interrupts } from "./interrupts.js";

/** @import { WorkerMessage } from "../protocol/messages.d.ts" */

const toWellFormed = uncurryThis(String.prototype.toWellFormed);

const LOW_SURROGATE = /[\udc00-\udfff]/g;
const MAX_MESSAGE_CHARACTERS = 2 ** 20;

export class Output {
  /** Printed text has not reached the host yet. */
  hasUnflushedText = false;
  #unsentText = "";
  #maxOutput;

  /** @param {number} maxOutput */
  constructor(maxOutput) {
    this.#maxOutput = maxOutput;
  }

  /** @param {string} text */
  print(text) {
    this.#unsentText += text;
    this.hasUnflushedText = true;
    if (this.#unsentText.length < MAX_MESSAGE_CHARACTERS) return;
    interrupts.reserveStack();
    this.#sendPrintedText();
  }

  /** @param {WorkerMessage} header */
  send(header, payload = "") {
    if (this.#unsentText !== "") this.#sendPrintedText();
    transport.send(header, payload);
  }

  flush() {
    if (this.#unsentText !== "") this.#sendPrintedText();
    this.hasUnflushedText = false;
    transport.flush();
  }

  /** The host keeps only the head and the tail of a long output, so the middle is not sent. */
  #sendPrintedText() {
    const text = this.#unsentText;
    const keptLength = 2 * this.#maxOutput; // the host counts code points, of up to two UTF-16 units each
    this.#unsentText = "";
    if (text.length <= 2 * keptLength) return sendText(text);
    sendText(slice(text, 0, keptLength));
    let skippedCount = text.length - 2 * keptLength;
    const middle = slice(text, keptLength, text.length - keptLength + 1);
    while (exec(LOW_SURROGATE, middle)) skippedCount--;
    transport.send(["OutputSkipped", max(skippedCount, 0)]);
    sendText(slice(text, text.length - keptLength));
  }
}

/** @param {string} text */
function sendText(text) {
  for (let start = 0, end; start < text.length; start = end) {
    end = start + MAX_MESSAGE_CHARACTERS;
    if (end < text.length && text[end] >= "\udc00" && text[end] <= "\udfff") end++;
    transport.send(["Output", toWellFormed(slice(text, start, end))]);
  }
}
