// Bundles each entry script of the worker. build.py runs it with the checksum of the worker's source.

import { readdirSync, rmSync, writeFileSync } from "node:fs";
import * as esbuild from "esbuild";

const WORKER_DIRECTORY = "../src/forerun/worker";
const OUTPUT_DIRECTORY = `${WORKER_DIRECTORY}/vendor`;
const SUFFIX = `.${Deno.args[0]}.bundle.js`;

for (const name of readdirSync(OUTPUT_DIRECTORY)) {
  if (name.endsWith(".bundle.js")) rmSync(`${OUTPUT_DIRECTORY}/${name}`);
}
for (const name of readdirSync(WORKER_DIRECTORY).filter((name) => /^main.*\.js$/.test(name))) {
  const { outputFiles: [{ text }] } = await esbuild.build({
    entryPoints: [`${WORKER_DIRECTORY}/${name}`],
    bundle: true,
    format: "iife",
    minify: true,
    write: false,
    legalComments: "none",
    logLevel: "warning",
    banner: { js: '"use strict";' },
  });
  // Deno parses a module itself before V8 does, which takes longer than V8. It only scans a string.
  const loader = `Deno[Deno.internal].core.evalContext(${JSON.stringify(text)}, "forerun:worker")`;
  writeFileSync(
    `${OUTPUT_DIRECTORY}/${name.replace(/\.js$/, SUFFIX)}`,
    `const [, failure] = ${loader};\nif (failure) throw failure.thrown;\n`,
  );
}
await esbuild.stop();
