// `npm run bench [-- NAME… | --all | --list]`: each row beside its peers, in one run. A name may be a prefix.
import { readdirSync } from "node:fs";
import { cpus, loadavg } from "node:os";
import { World } from "../harness/world.ts";
import type { Benchmark, Row } from "./measure.ts";

const args = process.argv.slice(2);
const wanted = args.filter((arg) => !arg.startsWith("--"));
const figure = (value: number) =>
  value >= 100 ? Math.round(value).toLocaleString("en") : String(Number(value.toPrecision(3)));

function printRow({ measure, unit, ours, peers = {}, rate, target, met }: Row): void {
  const measured = Object.values(peers).filter((value) => value !== undefined);
  const ratio = measured.length === 0 ? undefined : rate ? ours / Math.max(...measured) : Math.min(...measured) / ours;
  const beside = Object.entries(peers).map(
    ([name, value]) => `${name} ${value === undefined ? "missing" : figure(value)}`,
  );
  const verdict = target && `${target}: ${met === undefined ? "not judged" : met ? "met" : "MISSED"}`;
  console.log(
    `| ${measure} | ${figure(ours)} ${unit} | ${beside.join("; ")} | ${ratio === undefined ? "" : `${figure(ratio)}×`} | ${verdict ?? ""} |`,
  );
}

const benchmarks: [string, Benchmark][] = [];
for (const file of readdirSync(import.meta.dirname).filter((name) => name.endsWith(".bench.ts"))) {
  const group = file.slice(0, -".bench.ts".length);
  for (const [name, benchmark] of Object.entries(await import(`./${file}`)))
    benchmarks.push([`${group}.${name}`, benchmark as Benchmark]);
}

if (args.includes("--list")) {
  for (const [name, { extended }] of benchmarks) console.log(extended ? `${name} (extended)` : name);
} else {
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}, load ${loadavg()[0].toFixed(2)}\n`);
  console.log("| Measure | Towline | Peers | Against the best | Target |\n|---|---|---|---|---|");
  for (const [name, benchmark] of benchmarks) {
    const named = wanted.length === 0 || wanted.some((prefix) => name.startsWith(prefix));
    if (!named || (benchmark.extended && !wanted.includes(name) && !args.includes("--all"))) continue;
    const world = new World();
    const interrupt = () => world.dispose().finally(() => process.exit(130));
    process.once("SIGINT", interrupt).once("SIGTERM", interrupt);
    try {
      await benchmark.run(world, printRow);
    } catch (error) {
      console.error(`${name} failed:`, error);
      process.exitCode = 1;
    }
    await world.dispose();
    process.off("SIGINT", interrupt).off("SIGTERM", interrupt);
  }
}
process.exit();
