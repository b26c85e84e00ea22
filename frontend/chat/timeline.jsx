// When a run's text arrived, and when its statements and calls ran. A span is `[kind, label, start, end]`.

import { Fragment } from "react";

const MAX_CALL_ROWS = 8;
const KIND_LABELS = {
  text: "model writing",
  statement: "statements",
  call: "call",
  early: "prefetch",
  discarded: "discarded",
};

export const formatSeconds = (seconds) => `${seconds.toFixed(1)} s`;

/** `sharedSeconds` is the time that the full width stands for, if it must match another timeline's. */
export function Timeline({ spans, seconds, sharedSeconds }) {
  const fullSeconds = sharedSeconds ?? seconds;
  const calls = spans.filter(([kind]) => kind !== "text" && kind !== "statement");
  const isGrouped = sharedSeconds !== undefined || calls.length > MAX_CALL_ROWS;
  const rows = [
    ...["text", "statement"].map((kind) => [KIND_LABELS[kind], spans.filter((span) => span[0] === kind)]),
    ...(isGrouped ? Map.groupBy(calls, ([, label]) => label) : calls.map((span) => [span[1], [span]])),
  ].filter(([label, rowSpans]) => label !== KIND_LABELS.text || rowSpans.length > 0);
  const toPercentage = (time) => `${(100 * time / (fullSeconds || 1)).toFixed(2)}%`;
  const renderBar = ([kind, label, start, end], index) => {
    const duration = (end ?? seconds) - start;
    const style = { left: `min(${toPercentage(start)}, 100% - 3px)`, width: toPercentage(duration) };
    const title = `${label || KIND_LABELS[kind]}: ${Math.round(duration * 1000)} ms`;
    return <i key={index} data-kind={kind} title={title} style={style} />;
  };
  return (
    <div className="chat-timeline" role="group" aria-label="Timeline">
      {rows.map(([label, rowSpans], index) => (
        <Fragment key={index}>
          <span>{label}</span>
          <div>{rowSpans.map(renderBar)}</div>
        </Fragment>
      ))}
      <footer>
        {[...new Set(calls.map(([kind]) => kind))].map((kind) => (
          <span key={kind}>
            <i data-kind={kind} />
            {KIND_LABELS[kind]}
          </span>
        ))}
        <b title="Without the time spent waiting for you">{formatSeconds(fullSeconds)}</b>
      </footer>
    </div>
  );
}
