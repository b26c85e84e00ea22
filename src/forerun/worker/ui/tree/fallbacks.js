// Replaces what components commonly contain and Python would refuse, such as a remote image, with something inert, and
// tells the model in a note. This is a convenience, not a guard: Python validates the result.

/** @import { View } from "../view.js" */
/** @typedef {{type: string, props: Record<string, any>}} Tag */

// Python allows the first four schemes, and refuses the other two with an error.
const VALIDATED_ADDRESS = /^\s*(https?|mailto|tel|javascript|data):/i;
const EMPTY_SCRIPT_ADDRESS = /^javascript:\s*(void\s*\(?0?\)?)?;?$/;
// Models write paths such as /placeholder.svg?height=40&width=80, which their usual hosts serve.
const PLACEHOLDER_SIZE = /\/(\d{1,4})[/x](\d{1,4})\b/;
const CSS_URL = /url\(\s*(?:"([^"]*)"|'([^']*)'|([^)"']*))\s*\)/g;
const MEDIA_BOX_STYLE = { background: "#8884", maxWidth: "100%" };

/** Animations, descriptions and metadata. The view is shown without them. */
const OMITTED_TAGS = new Set(
  "animate animateMotion animateTransform set title desc metadata meta link source track".split(" "),
);

/** @type {Record<string, ((tag: Tag, view: View) => Tag | null) | undefined>} */
const FALLBACKS = Object.assign(Object.create(null), {
  a: replaceLink,
  Link: replaceLink,
  img: replaceImage,
  Image: replaceImage,
  input: replaceField,
  Input: replaceField,
  form: replaceFormAction,
  audio: replaceMedia,
  video: replaceMedia,
  iframe: replaceMedia,
  image: omitSvgElement,
  use: omitSvgElement,
  symbol: omitSvgElement,
  foreignObject: omitSvgElement,
  button: removeAddress,
  center: (/** @type {Tag} */ { props }) => ({ type: "div", props: { style: { textAlign: "center" }, ...props } }),
  marquee: convertToSpan,
  font: convertToSpan,
  picture: convertToSpan,
  textPath: (/** @type {Tag} */ { props }) => ({ type: "tspan", props: { ...props, href: null } }),
});

/**
 * Returns `tag` itself if it needs no fallback, and null if it is omitted.
 * @type {(tag: Tag, view: View) => Tag | null}
 */
export function applyFallback(tag, view) {
  if (OMITTED_TAGS.has(tag.type)) return null;
  const replaceTag = FALLBACKS[tag.type];
  return replaceTag && !view.options.customNames.includes(tag.type) ? replaceTag(tag, view) : tag;
}

/**
 * Replaces each `url()` that is not allowed with `none`, in a class list, a style value or a stylesheet.
 * @type {(css: string, view: View) => string}
 */
export function removeCssUrls(css, view) {
  return css.replace(CSS_URL, (url, doubleQuoted, singleQuoted, unquoted) => {
    const address = doubleQuoted ?? singleQuoted ?? unquoted;
    if (address[0] === "#" || isAllowedImage(address, view)) return url;
    view.renderNotes.add(`A url() in CSS was ignored. ${describeAllowedImages(view)}`);
    return "none";
  });
}

/** @type {(address: string, view: View) => boolean} */
const isAllowedImage = (address, { options }) =>
  address.startsWith("data:image/") || options.origins.some((origin) => address.startsWith(`${origin}/`));

/** @param {View} view */
function describeAllowedImages({ options: { origins } }) {
  return `An image must be a data:image/ address${origins.length > 0 ? ` or come from ${origins.join(", ")}` : ""}.`;
}

/** @type {(tag: Tag, view: View) => Tag} */
function replaceLink(tag, view) {
  const { href, download } = tag.props;
  if (typeof href !== "string" || href[0] === "#") return tag;
  if ((href && !VALIDATED_ADDRESS.test(href)) || (download && href.startsWith("data:"))) {
    view.renderNotes.add("A link to a path or a download does nothing. Use an https:// address, or onClick and state.");
  } else if (!EMPTY_SCRIPT_ADDRESS.test(href)) return tag;
  return { type: tag.type, props: { ...tag.props, href: null } };
}

/** For `<Button href="/signup">`, which is a plain button in a browser too. @param {Tag} tag */
function removeAddress(tag) {
  return tag.props.href ? { type: tag.type, props: { ...tag.props, href: null } } : tag;
}

/** @param {Tag} tag */
function convertToSpan({ props }) {
  return { type: "span", props };
}

/** @type {(tag: Tag, view: View) => Tag | null} */
function replaceImage({ type, props }, view) {
  let { src } = props;
  if (src && typeof src === "string" && !isAllowedImage(src, view)) {
    if (/\bfr-ui-avatar-image\b/.test(`${props.className}`)) return null; // The avatar shows its own fallback.
    if (!/placeholder/.test(src)) {
      view.renderNotes.add(`An image is shown as a grey box. ${describeAllowedImages(view)}`);
    }
    src = createPlaceholderImage(src, props);
  }
  return { type, props: { ...props, src, srcSet: null } };
}

/** @type {(address: string, props: Record<string, any>) => string} */
function createPlaceholderImage(address, props) {
  const [, pathWidth, pathHeight] = PLACEHOLDER_SIZE.exec(address) ?? [];
  const width = Number(/[?&]w(?:idth)?=(\d{1,4})/.exec(address)?.[1] ?? pathWidth ?? props.width) || 400;
  const height = Number(/[?&]h(?:eight)?=(\d{1,4})/.exec(address)?.[1] ?? pathHeight ?? props.height) || width * 0.75;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">` +
    `<rect width="100%" height="100%" fill="#8884"/></svg>`;
  return `data:image/svg+xml,${encodeURIComponent(svg)}`;
}

/**
 * The field is disabled, because as a text field it would pass a password to the code and to the journal.
 * @type {(tag: Tag, view: View) => Tag}
 */
function replaceField(tag, view) {
  const { type, id, className, style, hidden, label, ref } = tag.props;
  if (type === "datetime") return { type: tag.type, props: { ...tag.props, type: "text" } };
  if (type !== "password" && type !== "file") return tag;
  const advice = type === "file" ? "Show a <textarea> to paste into, or call a tool." : "Never ask for a password.";
  view.renderNotes.add(`<input type="${type}"> is shown disabled. ${advice}`);
  const placeholder = `${type === "file" ? "Files" : "Passwords"} cannot be entered here`;
  return { type: tag.type, props: { id, className, style, hidden, label, ref, placeholder, disabled: true } };
}

/** @type {(tag: Tag, view: View) => Tag} */
function replaceFormAction(tag, view) {
  const { action } = tag.props;
  if (typeof action !== "string") return tag;
  if (action.length > 1) view.renderNotes.add("A form is never sent to its action address. Use onSubmit.");
  return { type: tag.type, props: { ...tag.props, action: null } };
}

/** @type {(tag: Tag, view: View) => Tag} */
function replaceMedia({ type, props: { className, style, width, height, title, ref } }, view) {
  view.renderNotes.add(`<${type}> is shown as an empty box. Link to the address with <a>.`);
  const size = { width: Number(width) || width, height: Number(height) || height };
  return { type: "div", props: { className, title, ref, style: { ...MEDIA_BOX_STYLE, ...size, ...style } } };
}

/** @type {(tag: Tag, view: View) => null} */
function omitSvgElement({ type }, view) {
  view.renderNotes.add(`SVG's <${type}> is not shown. Draw with shapes and <text>.`);
  return null;
}
