// static/react.js: for a host's own React, which is not bundled.

export { createStore, ForerunView, formValues, useConnectionStatus, useForerun } from "../view/index.js";
