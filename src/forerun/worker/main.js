// The entry script of a worker with no extensions.

import { startWorker } from "./run/worker.js";

startWorker([]);
