// The entry script of a worker that can prefetch.

import { PredictionExtension } from "./prediction/extension.js";
import { startWorker } from "./run/worker.js";

startWorker([(worker) => new PredictionExtension(worker)]);
