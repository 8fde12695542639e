/** The language server's second thread. It compiles, so that the first can answer the editor meanwhile. */
import { parentPort } from "node:worker_threads";
import { analyse, type Job } from "./tools/lsp/analyse.js";

parentPort?.on("message", (job: Job) => analyse(job, (answer) => parentPort?.postMessage(answer)));
