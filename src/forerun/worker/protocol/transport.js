// The pipes to the host; protocol/framing.py describes a frame. Reading blocks the thread, which makes a wait for source
// text invisible to the program: no promise callback or timer can run meanwhile.

import { decodeUtf8, encodeUtf8, exit, readStdin, writeStderr, writeStdout } from "../platform/deno.js";
import { indexOf, now, parse, slice, stringify, Uint8Array, uncurryThis } from "../platform/primordials.js";

/** @import { HostMessage, WorkerMessage } from "./messages.d.ts" */

const NEWLINE = 10;
const BUFFER_BYTES = 2 ** 16;
const MAX_UNSENT_CHARACTERS = 2 ** 16;

const TYPED_ARRAY = Object.getPrototypeOf(Uint8Array.prototype);
const getLength = uncurryThis(Object.getOwnPropertyDescriptor(TYPED_ARRAY, "length")?.get);
const getBuffer = uncurryThis(Object.getOwnPropertyDescriptor(TYPED_ARRAY, "buffer")?.get);
const copyBytes = uncurryThis(TYPED_ARRAY.set);
const lastIndexOfByte = uncurryThis(TYPED_ARRAY.lastIndexOf);

/** @type {(bytes: Uint8Array, start: number, end: number) => Uint8Array} */
const createView = (bytes, start, end) => new Uint8Array(getBuffer(bytes), start, end - start);

/** @type {(header: HostMessage | WorkerMessage, payload: string) => string} */
function encodeFrame(header, payload) {
  // Item by item, because the guest may have defined `Array.prototype.toJSON`.
  let text = `["${header[0]}"`;
  for (let index = 1; index < header.length; index++) {
    const field = header[index];
    text += typeof field === "string" ? `,${stringify(field)}` : `,${field}`;
  }
  return payload ? `${text}]\t${payload}\n` : `${text}]\n`;
}

class Transport {
  /** When the last read returned. Everything that the host wrote before then has been read. */
  readTime = now();
  /** @type {(header: HostMessage, payload: string) => void} */
  onMessage = () => {};
  /** @type {((header: WorkerMessage, payload: string) => void) | null} Takes the place of the host during warm-up. */
  loopback = null;
  #defaultBuffer = new Uint8Array(BUFFER_BYTES);
  /** Complete frames, of which those from `#offset` on have not been dispatched. */
  #frames = "";
  #offset = 0;
  /** The start of an incomplete frame. */
  #buffer = this.#defaultBuffer;
  #byteCount = 0;
  #unsent = "";

  /** Whether `receive` would return without blocking. */
  get hasMessage() {
    return this.#offset < this.#frames.length;
  }

  /**
   * Queues a message until the next `flush`.
   * @param {WorkerMessage} header
   */
  send(header, payload = "") {
    this.#unsent += encodeFrame(header, payload);
    if (this.loopback) this.loopback(header, payload);
    if (this.#unsent.length > MAX_UNSENT_CHARACTERS) this.flush();
  }

  flush() {
    if (this.#unsent === "") return;
    const bytes = encodeUtf8(this.#unsent);
    const length = getLength(bytes);
    this.#unsent = "";
    if (this.loopback) return;
    for (let count = writeStdout(bytes); count < length;) count += writeStdout(createView(bytes, count, length));
  }

  /** Dispatches one message. If none is buffered, flushes and blocks until there is one. */
  receive() {
    if (!this.hasMessage) {
      this.flush();
      this.#readFrames();
    }
    const end = indexOf(this.#frames, "\n", this.#offset);
    const frame = slice(this.#frames, this.#offset, end);
    this.#offset = end + 1;
    if (!this.hasMessage) this.#setFrames("");
    const tabIndex = indexOf(frame, "\t");
    if (tabIndex < 0) this.onMessage(parse(frame), "");
    else this.onMessage(parse(slice(frame, 0, tabIndex)), slice(frame, tabIndex + 1));
  }

  /**
   * Queues a message as if the host had sent it.
   * @param {HostMessage} header
   */
  inject(header, payload = "") {
    this.#frames += encodeFrame(header, payload);
    this.readTime = now();
  }

  /** @param {string} frames */
  #setFrames(frames) {
    this.#frames = frames;
    this.#offset = 0;
  }

  #readFrames() {
    let framesEnd = 0;
    while (framesEnd === 0) {
      const start = this.#byteCount;
      if (start === getLength(this.#buffer)) this.#moveBytes(0, new Uint8Array(start * 2));
      const buffer = this.#buffer;
      const end = start + readStdin(start === 0 ? buffer : createView(buffer, start, getLength(buffer)));
      if (end === start) exit(0);
      this.#byteCount = end;
      const index = buffer[end - 1] === NEWLINE
        ? end - start - 1
        : lastIndexOfByte(createView(buffer, start, end), NEWLINE);
      if (index >= 0) framesEnd = start + index + 1;
    }
    this.readTime = now();
    this.#setFrames(decodeUtf8(createView(this.#buffer, 0, framesEnd)));
    this.#moveBytes(framesEnd, this.#byteCount - framesEnd < BUFFER_BYTES ? this.#defaultBuffer : this.#buffer);
  }

  /**
   * Keeps the bytes from `start` on, at the beginning of `target`.
   * @param {number} start
   * @param {Uint8Array<ArrayBuffer>} target
   */
  #moveBytes(start, target) {
    if (start < this.#byteCount) copyBytes(target, createView(this.#buffer, start, this.#byteCount));
    this.#buffer = target;
    this.#byteCount -= start;
  }
}

export const transport = new Transport();

/**
 * Ends the process. The host shows `reason` in its error.
 * @param {string} reason
 */
export function abortProcess(reason) {
  try {
    writeStderr(encodeUtf8(reason));
  } finally {
    exit(1); // also if the host is gone, and the write has failed
  }
}
