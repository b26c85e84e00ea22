// Runs each program of a JSON list unsplit, as the body of a strict async function, and prints what each one did.
// Time is simulated, so the order of timers and of replies to the tool `work` is exact.

const AsyncFunction = (async () => {}).constructor;
const drainMicrotasks = () => new Promise((resolve) => setImmediate(resolve));

async function runProgram(source) {
  // `hasTie`: two events were due at the same time, so real durations could order them either way.
  const outcome = { logs: "", error: null, hasTie: false };
  const events = [];
  let time = 0;
  let isStopped = false;

  function schedule(callback, delay, args, isInterval = false) {
    const event = { callback: () => callback(...args), delay, dueTime: time + Math.max(1, delay), isInterval };
    events.push(event);
    return event;
  }

  const globals = {
    console: { log: (line) => isStopped || (outcome.logs += line + "\n") },
    Date: { now: () => time },
    setTimeout: (callback, delay, ...args) => schedule(callback, delay, args),
    setInterval: (callback, delay, ...args) => schedule(callback, delay, args, true),
    clearInterval: (event) => events.splice(events.indexOf(event), 1),
    work: (label, duration) =>
      new Promise((resolve, reject) => schedule(label.startsWith("!") ? reject : resolve, duration, [label])),
    stopProgram(error) {
      isStopped = true;
      outcome.error = error.name;
    },
  };
  const body = `"use strict"; try { ${source}\n} catch (error) { stopProgram(error) }`;
  new AsyncFunction(...Object.keys(globals), body)(...Object.values(globals));
  await drainMicrotasks();
  while (events.length > 0 && !isStopped) {
    const event = events.sort((a, b) => a.dueTime - b.dueTime).shift();
    outcome.hasTie ||= events[0]?.dueTime === event.dueTime;
    time = event.dueTime;
    if (event.isInterval) events.push(Object.assign(event, { dueTime: time + event.delay }));
    event.callback();
    await drainMicrotasks();
  }
  return outcome;
}

const outcomes = [];
for (const source of await new Response(Deno.stdin.readable).json()) outcomes.push(await runProgram(source));
console.log(JSON.stringify(outcomes));
