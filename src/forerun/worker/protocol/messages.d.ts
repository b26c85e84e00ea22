// Generated from protocol/{host,worker}_messages.py by tests/protocol/test_messages.py.
// deno-fmt-ignore-file

/** Instructions that a spare worker runs and forgets, so that V8 compiles the runtime. Answered by Ready. Has a payload. */
export type WarmUp = [tag: "WarmUp"];

/** The session's options as JSON. Sent first, and again between runs if they change. Has a payload. */
export type Setup = [tag: "Setup"];

/** The manifest of the context's data and tools. Sent between runs. Has a payload. */
export type SetContext = [tag: "SetContext"];

/** Starts a run, sets the program clock to `start_time_ms` since the epoch, and seeds its random numbers. */
export type StartRun = [tag: "StartRun", runId: number, startTimeMs: number, seed: string, isHandlerRun: boolean, followsFailedRun: boolean];

/** Compiler output as comma-separated JSON objects. A "predicted" batch has only open code and is not replayed. Has a payload. */
export type Instructions = [tag: "Instructions", status: "predicted" | "streaming" | "complete" | "failed"];

/** The value that a call or prefetch returned, `duration_ms` after the host received it. Has a payload. */
export type CallResult = [tag: "CallResult", callId: number, durationMs: number];

/** The error of a call or prefetch that failed or was refused. */
export type CallError = [tag: "CallError", callId: number, durationMs: number, name: string, message: string];

/** A user's action as JSON. The worker answers with ActionAck unless the run has ended. Has a payload. */
export type UiAction = [tag: "UiAction"];

/** Requests a VariableValue with the value of a top-level variable. */
export type GetVariable = [tag: "GetVariable", requestId: number, name: string];

/** Requests a VariableValue with a list of `{name, kind, type, preview}`. */
export type ListVariables = [tag: "ListVariables", requestId: number];

/** Assigns a top-level variable, and declares it if necessary. Has a payload. */
export type SetVariable = [tag: "SetVariable", name: string];

/** Answers Poll. */
export type PollResponse = [tag: "PollResponse"];

/** The delay of the last Waiting has elapsed. */
export type Wake = [tag: "Wake"];

/** Unwinds the program without running its `catch` and `finally` blocks. */
export type StopRun = [tag: "StopRun"];

/** Requests Idle when the program next blocks with nothing to deliver and no one-shot timer pending. */
export type ProbeIdle = [tag: "ProbeIdle", probeId: number];

/** A suspended run continues, with the program clock at `time_ms`. */
export type ResumeRun = [tag: "ResumeRun", timeMs: number];

/** The messages up to EndReplay are the inputs of a recorded run. The payload is its Trace payloads, joined. Has a payload. */
export type StartReplay = [tag: "StartReplay"];

/** Starts the replay. If the run is unfinished, it continues live with the program clock at `time_ms`. */
export type EndReplay = [tag: "EndReplay", timeMs: number];

export type HostMessage =
  | WarmUp
  | Setup
  | SetContext
  | StartRun
  | Instructions
  | CallResult
  | CallError
  | UiAction
  | GetVariable
  | ListVariables
  | SetVariable
  | PollResponse
  | Wake
  | StopRun
  | ProbeIdle
  | ResumeRun
  | StartReplay
  | EndReplay;

/** The worker has started, or has finished its warm-up. */
export type Ready = [tag: "Ready"];

/** The worker has installed its system call filter. Precedes Ready. */
export type SeccompInstalled = [tag: "SeccompInstalled"];

/** The program is computing. The host answers with PollResponse, which any StopRun precedes. */
export type Poll = [tag: "Poll"];

/** Text that `console` printed. */
export type Output = [tag: "Output", text: string];

/** Printed text that was not sent, because it exceeds `max_output`. */
export type OutputSkipped = [tag: "OutputSkipped", characterCount: number];

/** The innermost statement that is running. */
export type StatementStarted = [tag: "StatementStarted", start: number, end: number];

/** The program waits for source text inside a compound statement. */
export type StatementPaused = [tag: "StatementPaused"];

/** A top-level statement has ended. `end` is 0 after a `return` in a statement that is still open. */
export type StatementDone = [tag: "StatementDone", start: number, end: number];

/** The program calls a tool with the payload's arguments. A run's calls are numbered 1, 2, 3 in program order. Has a payload. */
export type CallTool = [tag: "CallTool", callId: number, name: string, line: number | null, mayBeTruncated: boolean];

/** A call that the program is predicted to make. A run's prefetches are numbered -1, -2, -3. Has a payload. */
export type StartPrefetch = [tag: "StartPrefetch", prefetchId: number, name: string];

/** The program has reached a prefetched call, which takes the next call number. */
export type ClaimPrefetch = [tag: "ClaimPrefetch", prefetchId: number, line: number | null];

/** The program will not use a prefetched call. */
export type DiscardPrefetch = [tag: "DiscardPrefetch", prefetchId: number];

/** The program is blocked on a timer or the user. The host sends Wake after `delay_ms`. */
export type Waiting = [tag: "Waiting", delayMs: number | null, reason: "timer" | "tool" | "user" | "source"];

/** Answers ProbeIdle. */
export type Idle = [tag: "Idle", probeId: number];

/** A change to the views, which the `ui` package validates. Has a payload. */
export type ViewUpdate = [tag: "ViewUpdate"];

/** The oldest unacknowledged UiAction has joined the run, or was refused for the given reason. */
export type ActionAck = [tag: "ActionAck", refusal: "stale" | "busy" | null];

/** V8 has compiled the complete source without an error. */
export type SourceValidated = [tag: "SourceValidated"];

/** V8 found a syntax error. */
export type SourceInvalid = [tag: "SourceInvalid", message: string, line: number, column: number];

/** A declaration would have changed a statement that has already run. */
export type LateDeclaration = [tag: "LateDeclaration", name: string, line: number, column: number];

/** The program exceeds a limit of V8. The worker stays usable. */
export type LimitExceeded = [tag: "LimitExceeded", message: string, line: number | null];

/** An error after which the program continues, under `continue_on_error`. */
export type UncaughtError = [tag: "UncaughtError", name: string, message: string, line: number | null, column: number | null, earlierRun: boolean];

/** An error that stops the run, with the offsets of the top-level statement. `end` is null if that is open. */
export type FatalError = [tag: "FatalError", name: string, message: string, line: number | null, column: number | null, earlierRun: boolean, start: number, end: number | null];

/** A diagnostic for the model, such as a promise that was serialised without `await`. */
export type Note = [tag: "Note", text: string];

/** The program's value. Has a payload. */
export type RunValue = [tag: "RunValue"];

/** The last message of a run. `next_timer_ms` is the delay of the next timer that a mounted view keeps. */
export type RunEnded = [tag: "RunEnded", wasStopped: boolean, nextTimerMs: number | null];

/** Answers GetVariable or ListVariables. `reason` explains the status "refused". Has a payload. */
export type VariableValue = [tag: "VariableValue", requestId: number, status: "value" | "missing" | "refused", reason: string];

/** The run's nondeterministic choices since the last Trace, as comma-separated JSON values for the journal. Has a payload. */
export type Trace = [tag: "Trace"];

/** The replay has consumed its trace. RunEnded follows, unless the run is unfinished and continues live. */
export type ReplayEnded = [tag: "ReplayEnded"];

/** The program does not match its trace. */
export type ReplayDiverged = [tag: "ReplayDiverged", reason: string];

export type WorkerMessage =
  | Ready
  | SeccompInstalled
  | Poll
  | Output
  | OutputSkipped
  | StatementStarted
  | StatementPaused
  | StatementDone
  | CallTool
  | StartPrefetch
  | ClaimPrefetch
  | DiscardPrefetch
  | Waiting
  | Idle
  | ViewUpdate
  | ActionAck
  | SourceValidated
  | SourceInvalid
  | LateDeclaration
  | LimitExceeded
  | UncaughtError
  | FatalError
  | Note
  | RunValue
  | RunEnded
  | VariableValue
  | Trace
  | ReplayEnded
  | ReplayDiverged;
