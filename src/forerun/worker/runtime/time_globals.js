// Connects every built-in that reads the current time to the program clock.

import {
  apply,
  construct,
  Date,
  defineBuiltin,
  defineProperty,
  floor,
  forEach,
  getOwnPropertyDescriptor,
  isObject,
  ownKeys,
  uncurryThis,
  withoutPrototype,
} from "../platform/primordials.js";
import { interrupts } from "./interrupts.js";
import { realm } from "./realm.js";

const getRealEpochTime = Date.now;
const formatDate = uncurryThis(Date.prototype.toString);

/** Milliseconds since the start of the run. */
function readClock(/** @type {import("./clock.js").ProgramClock} */ clock) {
  return interrupts.isRecorded ? clock.readPrecisely() : clock.time;
}

/** Whole milliseconds since the Unix epoch. */
function getEpochTime() {
  const clock = realm.run?.clock;
  return clock ? floor(clock.startTimeMs + readClock(clock)) : getRealEpochTime();
}

const getTimeOrigin = () => realm.timeOrigin ?? getRealEpochTime();

/** Milliseconds since the start of the session's first run. */
export function getPerformanceTime() {
  const clock = realm.run?.clock;
  return clock ? clock.startTimeMs - getTimeOrigin() + readClock(clock) : getRealEpochTime() - getTimeOrigin();
}

/** Returns a `Date` constructor that shares the original's prototype. */
export function createDateConstructor() {
  /** @param {unknown[]} args */
  function ProgramDate(...args) {
    if (!new.target) return formatDate(new Date(getEpochTime()));
    return construct(Date, args.length > 0 ? args : [getEpochTime()], new.target === ProgramDate ? Date : new.target);
  }
  forEach(ownKeys(Date), (key) => defineProperty(ProgramDate, key, { ...getOwnPropertyDescriptor(Date, key) }));
  const { now } = { now: () => getEpochTime() };
  defineBuiltin(ProgramDate, "now", now);
  defineBuiltin(Date.prototype, "constructor", ProgramDate);
  return ProgramDate;
}

/** @param {any} Temporal */
export function patchTemporal({ Instant, Now }) {
  const { timeZoneId } = Now;
  /** @param {unknown} timeZone */
  const getZonedTime = (timeZone = timeZoneId()) =>
    Instant.fromEpochMilliseconds(getEpochTime()).toZonedDateTimeISO(timeZone);
  /** @type {Record<string, (timeZone?: unknown) => unknown>} */
  const methods = {
    instant: () => Instant.fromEpochMilliseconds(getEpochTime()),
    zonedDateTimeISO: (timeZone = undefined) => getZonedTime(timeZone),
    plainDateTimeISO: (timeZone = undefined) => getZonedTime(timeZone).toPlainDateTime(),
    plainDateISO: (timeZone = undefined) => getZonedTime(timeZone).toPlainDate(),
    plainTimeISO: (timeZone = undefined) => getZonedTime(timeZone).toPlainTime(),
  };
  forEach(ownKeys(methods), (name) => defineBuiltin(Now, name, methods[/** @type {string} */ (name)]));
}

/**
 * `format()` and `formatToParts()` without an argument format the current time.
 * @param {typeof Intl} Intl
 */
export function patchIntl({ DateTimeFormat: { prototype } }) {
  const getFormat = uncurryThis(getOwnPropertyDescriptor(prototype, "format")?.get);
  const formatToParts = uncurryThis(prototype.formatToParts);
  const replacements = {
    get format() {
      const format = getFormat(this);
      return (date = getEpochTime()) => format(date);
    },
    formatToParts(date = getEpochTime()) {
      return formatToParts(this, date);
    },
  };
  defineProperty(prototype, "format", withoutPrototype({ get: getOwnPropertyDescriptor(replacements, "format")?.get }));
  defineBuiltin(prototype, "formatToParts", replacements.formatToParts);
}

/** @param {Performance} performance */
export function patchPerformance(performance) {
  const prototype = Object.getPrototypeOf(performance);
  const { mark, measure } = prototype;
  /** @type {Record<string, (...args: any[]) => unknown>} */
  const methods = {
    now: () => getPerformanceTime(),
    mark: (name, options) => apply(mark, performance, [name, { startTime: getPerformanceTime(), ...options }]),
    measure(name, start, end) {
      const options = isObject(start) ? { ...start } : { start: start ?? 0, end };
      if (options.start === undefined || options.duration === undefined) options.end ??= getPerformanceTime();
      return apply(measure, performance, [name, options]);
    },
  };
  forEach(ownKeys(methods), (name) => defineBuiltin(prototype, name, methods[/** @type {string} */ (name)]));
  defineProperty(prototype, "timeOrigin", withoutPrototype({ get: getTimeOrigin }));
}
