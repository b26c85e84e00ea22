// Confines CSS from the sandbox to its view. Python has already checked the addresses in it.

const KEYFRAMES_PREFIX = "fr-view-";
const ANIMATION_KEYWORD =
  /^(none|linear|ease(-in)?(-out)?|step-(start|end)|infinite|normal|reverse|alternate(-reverse)?|forwards|backwards|both|running|paused|inherit|initial|unset|important)$/;
const DECLARATION = /(?<=[{;]\s*)([\w-]+)(\s*:)([^;{}]*)(?=[;}])/g;
const WIDTH_QUERY = /@media(?: (?:only )?screen and)?((?:\s*(?:and\s*)?\((?:min-|max-)?width[^()]*\))+)\s*\{/g;
// shadcn's tokens get a prefix, because a host that uses shadcn has its own under the same names.
const THEME_TOKEN =
  /(?<![\w-])--(chart-\d|(?:card|popover|primary|secondary|muted|accent|destructive)(?:-foreground)?|(?:back|fore)ground|border|input|ring|radius)(?![\w-])/g;
// The tokens were once HSL triples, and are now whole colours.
const HSL_TOKEN = /hsl\((var\(--fr-ui-[\w-]+\))(?:\s*\/\s*([\d.]+%?))?\)/g;

/** Rewrites a declaration's value so that its names and viewport units refer to the view instead of the page. */
export function localizeValue(property, value) {
  if (value.includes("url(")) return value;
  const named = /^animation(-?name)?$/i.test(property) ? prefixAnimationNames(value) : value;
  return named
    .replaceAll("--tw-", "--fr-tw-")
    .replace(THEME_TOKEN, "--fr-ui-$1")
    .replace(HSL_TOKEN, (_, color, alpha) => alpha ? `rgb(from ${color} r g b / ${alpha})` : color)
    .replace(/(?<![\w.#])([\d.]+)[dsl]?vw\b/g, "$1cqw")
    .replace(/(?<![\w.#-])([\d.]+)[dsl]?vh\b/g, "calc($1 * var(--fr-screen-height, 100vh) / 100)");
}

function prefixAnimationNames(value) {
  return value.replace(
    /[\w-]+\([^)]*\)|(?<![\w.-])([a-z_][\w-]*)/gi,
    (match, name) => name && !ANIMATION_KEYWORD.test(name) ? KEYFRAMES_PREFIX + name : match,
  );
}

/** Replaces the rules of `sheet` with those of `css`, which then match only inside elements that match `selector`. */
export function replaceScopedRules(sheet, css, selector) {
  const localized = css
    .replace(DECLARATION, (_, name, colon, value) => localizeValue("", name) + colon + localizeValue(name, value))
    .replaceAll("@property --tw-", "@property --fr-tw-")
    .replace(/@keyframes\s+/g, `$&${KEYFRAMES_PREFIX}`)
    .replace(WIDTH_QUERY, "@container fr-view $1 {");
  sheet.replaceSync(`@scope (${selector}) {\n${localized}\n}`);
  while (sheet.cssRules.length > 1) sheet.deleteRule(1); // rules after an unbalanced brace
  deleteGlobalRules(sheet.cssRules[0]);
}

// @scope confines selectors, but not the names that at-rules define.
function deleteGlobalRules(parent) {
  for (let index = parent.cssRules.length - 1; index >= 0; index--) {
    const rule = parent.cssRules[index];
    if (rule instanceof CSSStyleRule && /^(:root|html|body|html, body)$/.test(rule.selectorText)) {
      rule.selectorText = ":scope";
    }
    if (rule instanceof CSSStyleRule || rule instanceof CSSConditionRule || rule instanceof CSSStartingStyleRule) {
      deleteGlobalRules(rule);
    } else if (!isLocalRule(rule)) parent.deleteRule(index);
  }
}

function isLocalRule(rule) {
  if (rule instanceof CSSKeyframesRule) return rule.name.startsWith(KEYFRAMES_PREFIX);
  if (rule instanceof CSSPropertyRule) return rule.name.startsWith("--fr-tw-");
  return rule instanceof CSSNestedDeclarations;
}

/** Adds `sheet` to the document or shadow root of `element`. Returns the function that removes it. */
export function adoptSheet(element, sheet) {
  const root = element.getRootNode() instanceof ShadowRoot ? element.getRootNode() : element.ownerDocument;
  if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets.push(sheet);
  return () => void (root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet));
}
