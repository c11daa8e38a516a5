// Builds the page into the Python package, or into the folder given as an argument.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const outdir = process.argv[2] ?? "../lineage_db/explorer/bundle";

const { metafile } = await build({
  entryPoints: [
    { in: "src/main.tsx", out: "explorer" },
    { in: "src/styles/index.css", out: "explorer" },
  ],
  outdir,
  bundle: true,
  minify: true,
  format: "iife",
  target: ["chrome111", "firefox117", "safari16.5"],
  legalComments: "none",
  metafile: true,
});

const used = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/^node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1] ?? [],
);
// dagre's own bundle has graphlib inside.
const notices = [...new Set([...used, "@dagrejs/graphlib"])].sort().map((name) => {
  const folder = join("node_modules", name);
  const { version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
  return `== ${name} ${version} ==\n\n${readFileSync(join(folder, licence), "utf8").trim()}\n`;
});
const licences = `The explorer's script includes these libraries.\n\n${notices.join("\n")}`;
writeFileSync(join(outdir, "LICENSES.txt"), licences);

// Both are pasted into the HTML as they are.
if (/<\/script|<!--/i.test(readFileSync(join(outdir, "explorer.js"), "utf8")) || licences.includes("-->")) {
  throw new Error("the bundle holds text that would end its HTML element");
}
