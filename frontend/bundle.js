// Bundles this directory and its npm dependencies into the Python package. build.py runs it.

import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import * as esbuild from "esbuild";
import { compile } from "tailwindcss";

const PACKAGE_DIRECTORY = "../src/forerun";

const COMMON_OPTIONS = {
  bundle: true,
  format: "esm",
  minify: true,
  metafile: true,
  legalComments: "none",
  logLevel: "warning",
  define: { "process.env.NODE_ENV": '"production"' },
};

/** Replaces `outputDirectory` with the outputs of `builds` and the licences of the packages in them. */
async function buildDirectory(outputDirectory, builds) {
  const outdir = `${PACKAGE_DIRECTORY}/${outputDirectory}`;
  rmSync(outdir, { recursive: true, force: true });
  const results = await Promise.all(builds.map((options) => esbuild.build({ ...COMMON_OPTIONS, outdir, ...options })));
  const inputPaths = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
  writeFileSync(`${outdir}/THIRD_PARTY_LICENSES.txt`, collectLicenses(inputPaths));
}

function collectLicenses(inputPaths) {
  const directories = inputPaths.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const notices = [...new Set(directories)].map((directory) => {
    const { name, version, license } = JSON.parse(readFileSync(`${directory}/package.json`, "utf8"));
    const files = readdirSync(directory).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const texts = files.map((file) => readFileSync(`${directory}/${file}`, "utf8").trim());
    return [`== ${name} ${version} (${license}) ==`, ...texts].join("\n\n");
  });
  return `${notices.sort().join("\n\n\n")}\n`;
}

/** Expands `@apply` in the view's CSS, and provides Tailwind's reset as "scoped-preflight". */
const tailwindPlugin = {
  name: "tailwind",
  setup(build) {
    const compileCss = async (css) => ({ contents: (await compile(css)).build([]), loader: "css" });
    build.onResolve({ filter: /^scoped-preflight$/ }, ({ path }) => ({ path, namespace: "preflight" }));
    build.onLoad({ filter: /./, namespace: "preflight" }, () => {
      // A browser computes a pseudo-element's style for every element that such a rule matches, which is slow.
      const css = readFileSync("node_modules/tailwindcss/preflight.css", "utf8")
        .replace(/^::(after|before),/gm, "[class]::$1,")
        .replace("::backdrop,", "")
        .replace("border: 0 solid;", "border: 0 solid var(--fr-ui-border);");
      return compileCss(`@scope (.fr-part) {${css}}`);
    });
    build.onLoad({ filter: /view[\\/]css[\\/].*\.css$/ }, ({ path }) => {
      const css = readFileSync(path, "utf8");
      return css.includes("@apply") ? compileCss(css) : undefined;
    });
  },
};

/** Leaves React to the host's bundler. Through a shim, since an ES module cannot keep a dependency's `require`. */
const hostReactPlugin = {
  name: "host-react",
  setup(build) {
    build.onResolve({ filter: /^react(-dom|\/jsx-runtime)?$/ }, ({ path, kind }) => {
      return kind === "require-call" ? { path, namespace: "shim" } : { path, external: true };
    });
    build.onLoad({ filter: /./, namespace: "shim" }, ({ path }) => ({ contents: `export * from "${path}";` }));
  },
};

/** The module that PageApp serves beside static/. */
const hostComponentsPlugin = {
  name: "host-components",
  setup(build) {
    build.onResolve({ filter: /^host-components$/ }, () => ({ path: "../components.js", external: true }));
  },
};

const BROWSER_OPTIONS = { splitting: true, jsx: "automatic", chunkNames: "chunks/[name]-[hash]" };

await Promise.all([
  // The worker drives React's scheduler itself, in virtual time.
  buildDirectory("worker/vendor", [{
    entryPoints: ["worker/*.js"],
    alias: { scheduler: "scheduler/unstable_mock" },
    banner: { js: "// @ts-nocheck" },
  }]),
  buildDirectory("web/static", [
    {
      ...BROWSER_OPTIONS,
      entryPoints: {
        view: "entries/view.jsx",
        store: "entries/store.js",
        page: "page/main.jsx",
        chat: "chat/main.jsx",
      },
      plugins: [hostComponentsPlugin],
    },
    {
      ...BROWSER_OPTIONS,
      entryPoints: ["entries/react.js"],
      chunkNames: "react/[name]-[hash]",
      plugins: [hostReactPlugin],
    },
    {
      entryPoints: { view: "view/css/view.css", page: "page/main.css", chat: "chat/main.css" },
      plugins: [tailwindPlugin],
    },
  ]),
]);
await esbuild.stop();
