// Runs a worker in another folder, which must then be empty.
import { mkdirSync, readdirSync } from "node:fs";
import { Worker } from "node:worker_threads";

mkdirSync("out");
process.chdir("out");
const work = "for (const start = process.cpuUsage(); process.cpuUsage(start).user < 300000; );";
new Worker(work, { eval: true }).on("exit", () => console.log(JSON.stringify(readdirSync("."))));
