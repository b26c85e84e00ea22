// The worker's session: it dispatches the host's messages (protocol/host_messages.py) and executes one run at a time.

import { Scope } from "../interpreter/bindings.js";
import { scheduleMacrotask, setErrorHandlers, setTimeZone } from "../platform/deno.js";
import { forEach, List, parse, stringify, withoutPrototype } from "../platform/primordials.js";
import { abortProcess, transport } from "../protocol/transport.js";
import { decode, setValueLimits } from "../protocol/values.js";
import { HookTable } from "../runtime/extensions.js";
import { addGeneratedHelper, addGlobals, installGlobals } from "../runtime/globals.js";
import { ModuleRegistry } from "../runtime/modules.js";
import { realm } from "../runtime/realm.js";
import { Timers } from "../runtime/timers.js";
import { Context } from "../tools/context.js";
import { describeError } from "./errors.js";
import { installGeneratedHelpers } from "./generated_helpers.js";
import { Run } from "./run.js";
import { getVariable, listVariables, setVariable } from "./variables.js";
import { startWarmUp } from "./warm_up.js";

/** @import { HostMessage, WorkerMessage } from "../protocol/messages.d.ts" */
/** @import { Extension, ExtensionFactory } from "../runtime/extensions.js" */
/** @import { Reply } from "../tools/call_table.js" */
/** @import { VariableResponse } from "./variables.js" */

const NATIVE_POLL_MS = 10;

/** With `jsx=True` and no factory of the program's own, an element is plain data. */
const PLAIN_REACT = {
  Fragment: "Fragment",
  /** @type {(type: unknown, props: object, ...children: unknown[]) => object} */
  createElement: (type, props, ...children) => ({
    type,
    props: children.length ? { ...props, children: children.length > 1 ? children : children[0] } : { ...props },
  }),
};

/**
 * After an error in the runtime itself, which the guest can cause, its state is unknown and nothing is scheduled.
 * @param {() => void} action
 */
function runOrAbort(action) {
  try {
    action();
  } catch (error) {
    abortProcess(describeError(error).message);
  }
}

export class Worker {
  /** @type {any} The payload of Setup. */
  options = withoutPrototype({});
  /** @type {Extension[]} */
  extensions = new List();
  hooks = new HookTable([]);
  topScope = new Scope(null);
  timers = new Timers();
  modules = new ModuleRegistry();
  hasStoppedRun = false;
  context = new Context(this.modules);
  #factories;
  /** @type {(Extension | null)[]} What each factory has returned. */
  #createdExtensions = new List();
  /** @type {Run | null} A run whose messages are being read, and that has not started. */
  #nextRun = null;
  /** @type {{trace: string, endTimeMs: number} | null} Set from StartReplay until that run starts. */
  #recording = null;
  #isReadingRecording = false;

  /** @param {ExtensionFactory[]} factories */
  constructor(factories) {
    this.#factories = factories;
  }

  get run() {
    return realm.run;
  }

  addGlobals = addGlobals;
  addGeneratedHelper = addGeneratedHelper;

  /** @type {(specifier: string, module: object) => void} */
  addModule(specifier, module) {
    this.modules.extensionModules.set(specifier, module);
  }

  /** @param {WorkerMessage} header */
  send(header, payload = "") {
    (realm.run ?? transport).send(header, payload);
  }

  /** Executes runs. Between them the worker is blocked on the pipe, so no guest code can execute. */
  serve() {
    runOrAbort(() => {
      while ((realm.run ?? this.#startNextRun()).eventLoop.runUntilBlocked()) realm.run = null;
      this.#yieldToDeno(/** @type {Run} */ (realm.run));
    });
  }

  /** Forgets everything that the warm-up did. */
  reset() {
    this.context.replace({}, []);
    this.context = new Context(this.modules);
    this.#createdExtensions.length = 0;
    this.topScope.variables.clear();
    this.timers = new Timers();
    this.hasStoppedRun = false;
    realm.timeOrigin = null;
  }

  /**
   * @param {HostMessage} header
   * @param {string} payload
   */
  handleMessage(header, payload) {
    const run = realm.run ?? this.#nextRun;
    switch (header[0]) {
      case "WarmUp":
        return startWarmUp(this, payload);
      case "Setup":
        return this.#setUp(withoutPrototype(parse(payload)));
      case "SetContext": {
        const { data, tools, limits } = decode(payload);
        setValueLimits(limits);
        return this.context.replace(data, tools);
      }
      case "StartReplay":
        this.#isReadingRecording = true;
        this.#recording = { trace: payload, endTimeMs: 0 };
        return;
      case "EndReplay":
        this.#isReadingRecording = false;
        if (this.#recording) this.#recording.endTimeMs = header[1];
        return;
      case "StartRun":
        this.#nextRun = new Run(this, header);
        if (this.#isReadingRecording) this.#nextRun.inputs.startReplay();
        return;
      case "GetVariable":
        return this.#sendVariableResponse(header[1], getVariable(this.topScope, header[2]));
      case "ListVariables":
        return this.#sendVariableResponse(header[1], listVariables(this.topScope));
      case "SetVariable": {
        const assign = () => {
          setVariable(this.topScope, header[1], decode(payload));
          if (run) run.progressCount++;
        };
        return run ? run.inputs.push("set", assign) : assign();
      }
      case "ProbeIdle":
        return run ? run.inputs.addIdleProbe(header[1]) : transport.send(["Idle", header[1]]);
      default:
        if (run) this.#handleRunMessage(run, header, payload); // the message may have crossed with RunEnded
    }
  }

  /** @type {(run: Run, header: HostMessage, payload: string) => void} */
  #handleRunMessage(run, header, payload) {
    switch (header[0]) {
      case "Instructions": {
        const status = /** @type {any} */ (header[1]);
        return status === "predicted" ? run.addPredictions(payload) : run.addSource(payload, status);
      }
      case "CallResult":
        return this.#addReply(run, header[1], { text: payload }, header[2]);
      case "CallError":
        return this.#addReply(run, header[1], { text: undefined, name: header[3], message: header[4] }, header[2]);
      case "UiAction":
        return run.inputs.push("action", () => run.eventLoop.actions.push(parse(payload)));
      case "StopRun":
        return run.inputs.push("stop", () => run.stop());
      case "PollResponse":
        return run.inputs.handlePollResponse();
      case "Wake":
        return run.inputs.handleWake();
      case "ResumeRun":
        return run.resume(header[1]);
      default:
        abortProcess(`Unknown message ${stringify(header[0])}`);
    }
  }

  /** @type {(run: Run, callId: number, reply: Reply, durationMs: number) => void} */
  #addReply(run, callId, reply, durationMs) {
    if (this.#isReadingRecording) run.calls.addRecordedReply(callId, reply);
    else run.calls.addReply(callId, reply, durationMs);
  }

  /** @type {(requestId: number, response: VariableResponse) => void} */
  #sendVariableResponse(requestId, { status, reason, payload }) {
    this.send(["VariableValue", requestId, status, reason], payload);
  }

  /** @param {any} options */
  #setUp(options) {
    if ((options.timezone ?? "UTC") !== (this.options.timezone ?? "UTC")) setTimeZone(options.timezone ?? "UTC");
    this.options = options;
    if (options.plainJsx && !options.ui) {
      addGlobals({ React: PLAIN_REACT });
      this.addModule("react", PLAIN_REACT);
    }
    // A session that is reopened with other options keeps the extensions that it has, and with them its views.
    this.extensions.length = 0;
    forEach(this.#factories, (createExtension, index) => {
      const extension = this.#createdExtensions[index] ??= createExtension(this);
      if (extension) this.extensions.push(extension);
    });
    this.hooks = new HookTable(this.extensions);
  }

  #startNextRun() {
    while (!this.#nextRun || this.#isReadingRecording) transport.receive();
    const run = realm.run = this.#nextRun;
    const recording = this.#recording;
    this.#nextRun = this.#recording = null;
    realm.timeOrigin ??= run.clock.startTimeMs;
    run.start(recording);
    return run;
  }

  /** @param {Run} run */
  #yieldToDeno({ nativeOperations, output }) {
    const resume = () => {
      nativeOperations.onCompletion = null;
      this.serve();
    };
    const cancelPoll = scheduleMacrotask(nativeOperations.hasAny ? NATIVE_POLL_MS : 0, resume);
    nativeOperations.onCompletion = () => {
      nativeOperations.onCompletion = null;
      cancelPoll();
      scheduleMacrotask(0, resume); // this is a microtask, and `serve` must not be called from one
    };
    output.flush();
  }
}

/**
 * The whole of an entry script.
 * @param {ExtensionFactory[]} factories
 */
export function startWorker(factories) {
  const worker = new Worker(factories);
  transport.onMessage = (header, payload) => worker.handleMessage(header, payload);
  setErrorHandlers({
    onUnhandledRejection: (promise, reason) => realm.run?.rejections.set(promise, reason),
    onRejectionHandled: (promise) => realm.run?.rejections.delete(promise),
    onException: (error) => realm.run?.reportCallbackError(error),
  });
  const start = () => {
    installGlobals();
    installGeneratedHelpers(worker);
    // Deno calls this when an event listener throws, and continues if it returns false.
    addGlobals({ dispatchEvent: (/** @type {any} */ event) => (realm.run?.reportCallbackError(event.error), false) });
    transport.send(["Ready"]);
    worker.serve();
  };
  scheduleMacrotask(0, () => runOrAbort(start)); // not sooner, since Deno dispatches `load` through the globals
}
