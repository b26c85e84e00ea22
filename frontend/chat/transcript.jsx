// The entries of a conversation. web/chat/entries.py defines their fields.

import { createElement, memo, useEffect, useState } from "react";
import { Code } from "./code.jsx";
import { useScrollToEnd } from "./scrolling.js";
import { Timeline } from "./timeline.jsx";

const SLOW_REPLY_SECONDS = 3;

const OUTCOMES = {
  waiting: "waiting for approval",
  running: "running",
  ok: "done",
  error: "failed",
  refused: "did not run",
  unknown: "interrupted: it may have taken effect",
};

export function Transcript({ state: { entries, isWaitingForModel }, viewIds, timelineSeconds, onShowView }) {
  const ref = useScrollToEnd();
  const promptCount = entries.filter(({ kind }) => kind === "user").length;
  useEffect(() => void (ref.current.scrollTop = ref.current.scrollHeight), [promptCount]);
  return (
    <div ref={ref} className="chat-transcript" role="log" aria-live="off" aria-label="Transcript">
      <div>
        {entries.map((entry, index) => (
          <Entry
            key={index}
            entry={entry}
            viewId={entry.viewIds?.find((id) => viewIds.includes(id))}
            timelineSeconds={entry.kind === "run" ? timelineSeconds : undefined}
            onShowView={onShowView}
          />
        ))}
        {isWaitingForModel && <WaitingIndicator key={JSON.stringify(entries.at(-1)).length} />}
      </div>
    </div>
  );
}

const Entry = memo(function Entry({ entry, ...props }) {
  switch (entry.kind) {
    case "user":
      return <p className="chat-user">{entry.text}</p>;
    case "notice":
      return <p className={entry.isError ? "chat-notice chat-error" : "chat-notice"} role="status">{entry.text}</p>;
    case "prose":
      return <div className="chat-prose">{entry.parts.map(renderProse)}</div>;
    case "code":
      return <Code {...entry} />;
    default:
      return <RunReport entry={entry} {...props} />;
  }
});

function renderProse(part, key) {
  if (typeof part === "string") return part;
  const [tag, props, ...children] = part;
  const linkProps = tag === "a" && { target: "_blank", rel: "noopener noreferrer" };
  return createElement(tag, { ...props, ...linkProps, key }, ...children.map(renderProse));
}

function RunReport({ entry, viewId, timelineSeconds, onShowView }) {
  const { kind, logs, calls, error, isStopped, isRunning, spans, seconds } = entry;
  // The timeline shows every call. The list has those whose outcome the user needs to know.
  const listsAll = kind === "handler" || error || isStopped;
  const listedCalls = calls.filter((call) =>
    listsAll || "isApproved" in call || !["ok", "running"].includes(call.outcome)
  );
  return (
    <section className="chat-run" aria-busy={isRunning}>
      {kind === "handler" && <h3>From the interface</h3>}
      {logs && <pre className="chat-logs">{logs}</pre>}
      {listedCalls.length > 0 && (
        <ul className="chat-calls" aria-label="Calls">
          {listedCalls.map(({ name, arguments: argumentText, outcome, isApproved }, index) => (
            <li key={index} data-outcome={outcome}>
              <code title={argumentText}>
                <b>{name}</b>({argumentText})
              </code>
              <span>{isApproved === false ? "denied" : OUTCOMES[outcome]}</span>
            </li>
          ))}
        </ul>
      )}
      {error && <pre className="chat-logs chat-error">{error}</pre>}
      {spans?.some(([spanKind]) => spanKind !== "statement") && (
        <Timeline spans={spans} seconds={seconds} sharedSeconds={timelineSeconds} />
      )}
      {viewId !== undefined && (
        <button type="button" className="chat-quiet" onClick={() => onShowView(viewId)}>Show this reply’s view</button>
      )}
    </section>
  );
}

function WaitingIndicator() {
  const [seconds, setSeconds] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setSeconds((previous) => previous + 1), 1000);
    return () => clearInterval(timer);
  }, []);
  return <p className="chat-waiting">Waiting for the model…{seconds >= SLOW_REPLY_SECONDS && ` ${seconds} s`}</p>;
}
