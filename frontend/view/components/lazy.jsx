// Icons and recharts, which are large and so are loaded on first use.

import { createElement, useEffect, useSyncExternalStore } from "react";
import { renderTag } from "./tag.js";

const RETRY_MS = 3000;

// Unlike React.lazy, this has no minimum delay before the content shows, and a failed load does not throw.
function createModuleHook(importModule) {
  const listeners = new Set();
  let module = null;
  let isLoading = false;

  async function loadModule() {
    if (module || isLoading) return;
    isLoading = true;
    module = await importModule().catch(() => void setTimeout(loadModule, RETRY_MS)) ?? null;
    isLoading = false;
    for (const listener of listeners) listener();
  }

  function subscribe(listener) {
    listeners.add(listener);
    return () => listeners.delete(listener);
  }

  return function useModule() {
    useEffect(() => void loadModule(), []);
    return useSyncExternalStore(subscribe, () => module, () => null);
  };
}

const useIcons = createModuleHook(() => import("./icons.js"));
const useRecharts = createModuleHook(() => import("./recharts.jsx"));

/** Has its final size before the shapes are loaded. */
export function Icon({ name = "", size = 24, color = "currentColor", ...props }) {
  const shapes = useIcons()?.getIconShapes(name) ?? [];
  const attributes = {
    width: size,
    height: size,
    viewBox: "0 0 24 24",
    fill: "none",
    stroke: color,
    strokeWidth: 2,
    strokeLinecap: "round",
    strokeLinejoin: "round",
    "aria-hidden": props["aria-label"] || props.onClick ? undefined : true,
    "data-icon": name,
  };
  return renderTag("svg", { ...attributes, ...props }, shapes.map(([tag, shape]) => createElement(tag, shape)));
}

export function Chart(props) {
  const recharts = useRecharts();
  return recharts && props.spec ? <recharts.Chart {...props} /> : null;
}
