// A spare worker runs a sample program before its session starts. V8 compiles each function of the runtime on its first
// call, and adds inline caches after a few.

import { Date } from "../platform/primordials.js";
import { transport } from "../protocol/transport.js";

/** @import { Worker } from "./worker.js" */

const RUN_COUNT = 4;
const SEED = "0".repeat(64);
const CONTEXT = JSON.stringify({
  data: {},
  tools: [{ name: "echo", path: ["echo"], sync: false, prefetch: false }],
  limits: { maxBytes: 2 ** 20, maxItems: 1000, maxDepth: 10 },
});

/**
 * Sends the worker the sample's runs, and answers its messages in the host's place until they have ended.
 * @param {Worker} worker
 * @param {string} instructions A program that may call the tool `echo`, and starts no timer.
 */
export function startWarmUp(worker, instructions) {
  let runCount = 0;

  function startNextRun() {
    transport.inject(["StartRun", ++runCount, Date.now(), SEED, false, false]);
    transport.inject(["Instructions", "complete"], instructions);
  }

  function finishWarmUp() {
    transport.flush();
    transport.loopback = null;
    worker.reset();
    transport.send(["Ready"]);
  }

  transport.flush();
  transport.loopback = (header, payload) => {
    if (header[0] === "CallTool") transport.inject(["CallResult", header[1], 0], payload.slice(1, -1) || "null");
    else if (header[0] === "Poll") transport.inject(["PollResponse"]);
    else if (header[0] === "Waiting") transport.inject(["Wake"]);
    else if (header[0] === "RunEnded") (runCount < RUN_COUNT ? startNextRun : finishWarmUp)();
  };
  transport.inject(["Setup"], "{}");
  transport.inject(["SetContext"], CONTEXT);
  startNextRun();
}
