// Reads programs from stdin and runs each under React DOM. It clicks every button once, in order, and prints the
// program's log and the text of the page after each step.

import { transformSync } from "esbuild";
import { Window } from "happy-dom";
import { json } from "node:stream/consumers";

const window = new Window();
Object.assign(globalThis, { window, document: window.document, IS_REACT_ACT_ENVIRONMENT: true });
const React = await import("react");
const { createRoot } = await import("react-dom/client");

async function runProgram(source) {
  const log = [];
  const container = document.body.appendChild(document.createElement("div"));
  const root = createRoot(container, { onCaughtError() {} });
  const { default: _, "module.exports": __, ...exports } = React;
  const globals = { ...exports, React, log, mount: (element) => root.render(element) };
  const { code } = transformSync(source, { loader: "tsx" });
  await React.act(async () => new Function(...Object.keys(globals), `{${code}}`)(...Object.values(globals)));
  const texts = [container.textContent];
  for (let index = 0; index < container.querySelectorAll("button").length; index++) {
    await React.act(async () => container.querySelectorAll("button")[index].click());
    texts.push(container.textContent);
  }
  return { log, texts };
}

const results = {};
for (const [name, source] of Object.entries(await json(process.stdin))) results[name] = await runProgram(source);
process.stdout.write(JSON.stringify(results), () => process.exit());
