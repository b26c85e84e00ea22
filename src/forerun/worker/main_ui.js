// The entry of a worker that can show views. The others start sooner without these modules.

import { createPredictionExtension } from "./preview/extension.js";
import { startWorker } from "./run/worker.js";
import { createUiExtension } from "./ui/extension.js";

startWorker([createUiExtension, createPredictionExtension]);
