// Compiles the classes in the tree with Tailwind, into one style sheet that all views share.

import { compile } from "tailwindcss";
import defaultTheme from "tailwindcss/theme.css" with { type: "text" };
import tokens from "../css/tailwind_theme.css" with { type: "text" };
import { adoptSheet, replaceScopedRules } from "./stylesheet.js";

const NO_POLYFILLS = 0;
const LEGACY_OPACITY = /^((?:[\w-]+:)*(?:bg|text|border|ring|divide))-opacity-(\d+)$/;

const knownClasses = new Set();
let newClasses = [];
let compiler, sheet;
let compiledCss = "";

// Values are inlined, so that the theme defines no variable in the host's page and reads none from it.
const compilerPromise = compile(`@media theme(inline reference) {${defaultTheme}} ${tokens} @tailwind utilities;`, {
  polyfills: NO_POLYFILLS,
}).then((result) => void (compiler = result));

/** Queues the classes for `updateUtilities`, and returns the class attribute to render. */
export function registerClasses(className) {
  const names = upgradeOpacityClasses(className.split(/\s+/).filter(Boolean));
  for (const name of names) {
    if (!knownClasses.has(name)) newClasses.push(name);
    knownClasses.add(name);
  }
  return names.join(" ");
}

// Models still write Tailwind 3's `bg-black bg-opacity-50`, which is `bg-black/50` in Tailwind 4.
function upgradeOpacityClasses(names) {
  return names.reduce((current, name) => {
    const [, prefix, opacity] = LEGACY_OPACITY.exec(name) ?? [];
    if (!prefix) return current;
    const getPattern = (start) => new RegExp(`^${start}-(black|white|[a-z]+-\\d{2,3}|\\[#\\w+\\])$`);
    const findColor = (start) => names.map((other) => getPattern(start).exec(other)?.[1]).find(Boolean);
    const color = findColor(prefix) ?? findColor(prefix.split(":").at(-1));
    if (!color) return current;
    return [...current.filter((other) => other !== `${prefix}-${color}`), `${prefix}-${color}/${opacity}`];
  }, names);
}

/** Compiles the queued classes, and applies the sheet to the document that contains `element`. */
export function updateUtilities(element) {
  if (!compiler) return void compilerPromise.then(() => updateUtilities(element));
  sheet ??= new CSSStyleSheet();
  adoptSheet(element, sheet);
  if (newClasses.length === 0) return;
  const css = compiler.build(newClasses);
  newClasses = [];
  if (css !== compiledCss) replaceScopedRules(sheet, compiledCss = css, ".fr-part");
}
