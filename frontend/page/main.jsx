// The page of a ViewApp: the views, and nothing else.

import hostComponents from "host-components";
import { useSyncExternalStore } from "react";
import { createRoot } from "react-dom/client";
import { adaptComponents, ForerunView, useForerun } from "../view/index.js";
import { Notices, useTransientError } from "./notices.jsx";

const components = adaptComponents(hostComponents);

function ViewPage() {
  const [error, showError] = useTransientError();
  const store = useForerun(`socket${location.search}`, showError);
  const { status, reason } = useSyncExternalStore(store.subscribe, store.getSnapshot);
  return (
    <>
      <ForerunView store={store} components={components} ownsPage />
      <Notices status={status} reason={reason} error={error} />
    </>
  );
}

createRoot(document.querySelector("main")).render(<ViewPage />);
