// Collections that do not depend on anything that the guest can replace.

import { List } from "./primordials.js";

/**
 * First in, first out, in constant time.
 * @template T
 */
export class Queue {
  /** @typedef {{item: T, next: Entry | null}} Entry */
  /** @type {Entry | null} */
  #first = null;
  /** @type {Entry | null} */
  #last = null;

  get isEmpty() {
    return this.#first === null;
  }

  /** @param {T} item */
  push(item) {
    const entry = { item, next: null };
    if (this.#last === null) this.#first = entry;
    else this.#last.next = entry;
    this.#last = entry;
  }

  peek() {
    return this.#first?.item;
  }

  shift() {
    const entry = this.#first;
    if (entry === null) return undefined;
    this.#first = entry.next;
    if (entry.next === null) this.#last = null;
    return entry.item;
  }
}

/** @typedef {{dueTime: number, sequenceNumber: number, isRemoved: boolean}} Scheduled */

/** @type {(a: Scheduled, b: Scheduled) => boolean} */
const precedes = (a, b) => a.dueTime < b.dueTime || (a.dueTime === b.dueTime && a.sequenceNumber < b.sequenceNumber);

/**
 * A binary heap ordered by `dueTime`, then by insertion. Set an item's `isRemoved` to remove it.
 * @template {Scheduled} T
 */
export class EventQueue {
  /** @type {T[]} */
  #heap = new List();
  #insertionCount = 0;

  /** @param {T} item */
  push(item) {
    const heap = this.#heap;
    item.sequenceNumber = ++this.#insertionCount;
    let index = heap.length;
    for (let parent; index > 0 && precedes(item, heap[parent = (index - 1) >> 1]); index = parent) {
      heap[index] = heap[parent];
    }
    heap[index] = item;
  }

  /** @returns {T | undefined} */
  peek() {
    const heap = this.#heap;
    while (heap.length > 0 && heap[0].isRemoved) this.pop();
    return heap.length > 0 ? heap[0] : undefined;
  }

  /** Removes the item that `peek` returned. */
  pop() {
    const heap = this.#heap;
    const last = /** @type {T} */ (heap.pop());
    let index = 0;
    for (let child; (child = index * 2 + 1) < heap.length; index = child) {
      if (child + 1 < heap.length && precedes(heap[child + 1], heap[child])) child++;
      if (!precedes(heap[child], last)) break;
      heap[index] = heap[child];
    }
    if (heap.length > 0) heap[index] = last;
  }
}
