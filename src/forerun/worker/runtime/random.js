// `Math.random`, which a replay reproduces from the run's seed.

import { slice } from "../platform/primordials.js";
import { getRecordedRun } from "./interrupts.js";

const { imul, random: getUnseededRandom } = Math;
const { Int32Array, parseInt } = globalThis;

/** @type {(word: number, bitCount: number) => number} */
const rotateLeft = (word, bitCount) => (word << bitCount) | (word >>> (32 - bitCount));

/** Blackman and Vigna's xoshiro128**. V8's own generator cannot be seeded after the process has started. */
export class RandomGenerator {
  #state = new Int32Array(4);

  /** @param {string} seed At least 32 hexadecimal digits. */
  constructor(seed) {
    for (let index = 0; index < 4; index++) this.#state[index] = parseInt(slice(seed, index * 8, index * 8 + 8), 16);
    this.#state[0] |= 1; // the state must not be zero
  }

  /** Returns 53 random bits as a number in [0, 1). */
  generateFloat() {
    return ((this.#generateWord() >>> 5) * 2 ** 26 + (this.#generateWord() >>> 6)) / 2 ** 53;
  }

  #generateWord() {
    const state = this.#state;
    const word = imul(rotateLeft(imul(state[1], 5), 7), 9);
    const shifted = state[1] << 9;
    state[2] ^= state[0];
    state[3] ^= state[1];
    state[1] ^= state[2];
    state[0] ^= state[3];
    state[2] ^= shifted;
    state[3] = rotateLeft(state[3], 11);
    return word;
  }
}

export const { random } = { random: () => getRecordedRun()?.random.generateFloat() ?? getUnseededRandom() };
