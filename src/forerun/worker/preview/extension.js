// The prediction extension of a worker that can show views. It adds previews to prefetch.

import { PredictionExtension } from "../prediction/extension.js";
import { PreviewPresenter } from "./presenter.js";

/** @import { PresenterFactory } from "../prediction/extension.js" */
/** @import { ExtensionFactory } from "../runtime/extensions.js" */

/** @type {PresenterFactory} */
function createPresenter({ extensions, options }, runGuarded) {
  const ui = extensions.find((extension) => "showPreviews" in extension);
  return ui && options.previews ? new PreviewPresenter(ui, runGuarded) : null;
}

/** @type {ExtensionFactory} */
export const createPredictionExtension = (worker) => new PredictionExtension(worker, createPresenter);
