// A host's React app, with a design system of two components.

import { ForerunView, useConnectionStatus, useForerun } from "forerun/react.js";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";

const components = {
  Stars: ({ value, onRate }) => <button type="button" onClick={() => onRate(value + 1)}>{"★".repeat(value)}</button>,
  Badge: ({ children }) => <mark>{children}</mark>,
};

function App() {
  const store = useForerun(`/view/socket${location.search}`, (error) => globalThis.errors.push(error));
  return (
    <>
      <output id="status">{useConnectionStatus(store)}</output>
      <ForerunView store={store} components={components} />
    </>
  );
}

globalThis.errors = [];
createRoot(document.querySelector("main")).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
