// Keeps `position: fixed` elements reachable. They are positioned in `.fr-viewport` and clipped to the view, so the
// view grows to fit them, and the viewport's borders shrink its padding box to the part that is on screen.

const FIXED_SELECTOR =
  '.fixed, [class*=":fixed"], [style*="position: fixed"], .fr-ui-overlay, .fr-ui-popup:not([role=tooltip])';
const MARGIN_PX = 32;

/** Returns the function that undoes it. */
export function fitOverlays(view) {
  const viewport = view.firstElementChild;
  let requiredHeight = 0;

  function updateInsets() {
    const { top, height } = view.getBoundingClientRect();
    const visible = getVisibleRange(view);
    const spare = Math.max(0, height - Math.max(requiredHeight, visible.bottom - visible.top));
    const insetTop = Math.min(Math.max(0, visible.top - top), spare);
    viewport.style.setProperty("--fr-inset-top", `${insetTop}px`);
    viewport.style.setProperty("--fr-inset-bottom", `${spare - insetTop}px`);
  }

  function updateHeight() {
    requiredHeight = measureOverlays(view, viewport.clientHeight);
    if (requiredHeight > view.offsetHeight) viewport.style.setProperty("--fr-overlay-height", `${requiredHeight}px`);
    updateInsets();
  }

  const controller = new AbortController();
  addEventListener("scroll", updateInsets, { capture: true, passive: true, signal: controller.signal });
  addEventListener("resize", updateHeight, { signal: controller.signal });
  const observer = new MutationObserver(updateHeight);
  observer.observe(viewport, { childList: true, subtree: true, attributeFilter: ["class"] });
  updateHeight();
  return () => {
    controller.abort();
    observer.disconnect();
    viewport.removeAttribute("style");
  };
}

function measureOverlays(view, viewportHeight) {
  const heights = [...view.querySelectorAll(FIXED_SELECTOR)].flatMap((overlay) => {
    if (overlay.matches(".fr-ui-popup")) return measurePopup(view, overlay);
    // An element that fills the viewport says nothing about the height of its content.
    const contentHeights = [overlay, ...overlay.children].map(({ scrollHeight }) => scrollHeight);
    return contentHeights.map((height) => Math.abs(height - viewportHeight) > 1 ? height + MARGIN_PX : 0);
  });
  return Math.min(Math.max(0, ...heights), Math.max(innerHeight, view.offsetHeight) * 2);
}

/** The view's height at which `popup` fits below its trigger, or 0 if it fits above. */
function measurePopup(view, popup) {
  const anchor = view.querySelector(`[style*="anchor-name: ${CSS.escape(popup.style.positionAnchor)};"]`);
  if (!anchor) return 0;
  const { top, bottom } = anchor.getBoundingClientRect();
  const viewTop = view.getBoundingClientRect().top;
  const height = popup.offsetHeight + MARGIN_PX / 2;
  return top - viewTop >= height ? 0 : bottom - viewTop + height;
}

/** The vertical range of `element` that neither the window nor a scrolling ancestor hides. */
function getVisibleRange(element) {
  let { top, bottom } = element.getBoundingClientRect();
  for (let parent = element.parentElement; parent && parent !== document.body; parent = parent.parentElement) {
    if (getComputedStyle(parent).overflowY === "visible") continue;
    const bounds = parent.getBoundingClientRect();
    [top, bottom] = [Math.max(top, bounds.top), Math.min(bottom, bounds.bottom)];
  }
  return { top: Math.max(top, 0), bottom: Math.min(bottom, innerHeight) };
}
