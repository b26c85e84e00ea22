// A program's code, with the running statement and the failed line marked.

import { memo } from "react";
import { useScrollToEnd } from "./scrolling.js";

const KEYWORDS =
  "async|await|break|catch|class|const|continue|default|else|export|false|finally|for|from|function|if|" +
  "import|interface|let|new|null|of|return|throw|true|try|type|undefined|var|while";
// Colour is only a hint, so each line is highlighted on its own.
const TOKEN = new RegExp(
  [
    /(?<comment>(?<!:)\/\/.*)/.source,
    /(?<string>(?<!\w)(?<quote>["'`])(?:\\.|(?!\k<quote>)[^\\])*(?:\k<quote>|$))/.source,
    /(?<tag>(?<=<\/|(?<!\w)<)[A-Za-z][\w.]*)/.source,
    `(?<keyword>(?<![.\\w])(?:${KEYWORDS})\\b(?![=:]))`,
    /(?<number>\b\d[\d._]*)/.source,
  ].join("|"),
  "g",
);

export function Code({ lines, firstLine, currentLines, failedLine }) {
  const renderLine = (text, index) => {
    const number = firstLine + index;
    const isCurrent = currentLines !== null && number >= currentLines[0] && number <= currentLines[1];
    return <Line key={index} text={text} number={number} isCurrent={isCurrent} isFailed={number === failedLine} />;
  };
  return (
    <div ref={useScrollToEnd()} className="chat-code" tabIndex={0} role="group" aria-label="Code">
      <div>{lines.slice(0, lines.findLastIndex((line) => line.trim()) + 1).map(renderLine)}</div>
    </div>
  );
}

const Line = memo(function Line({ text, number, isCurrent, isFailed }) {
  return (
    <div
      data-line={number}
      aria-current={isCurrent ? "step" : undefined}
      data-failed={isFailed || undefined}
      style={{ "--indent": `${text.search(/\S|$/)}ch` }}
    >
      {highlightLine(text.trimStart())}
    </div>
  );
});

function highlightLine(line) {
  const parts = [];
  let offset = 0;
  for (const { 0: text, index, groups } of line.matchAll(TOKEN)) {
    const kind = Object.keys(groups).find((name) => groups[name]);
    parts.push(line.slice(offset, index), <span key={index} className={`chat-${kind}`}>{text}</span>);
    offset = index + text.length;
  }
  return [...parts, line.slice(offset)];
}
