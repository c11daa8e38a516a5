// The schemas and folders as cards, with the flows between them.
import { Graph, layout as runDagre } from "@dagrejs/dagre";
import { useMemo } from "preact/hooks";
import { type Directory, groupBy, isUntraced, levelName } from "../data/directory";
import type { Entry } from "../data/types";
import { Icon } from "../graph/Icon";
import { classes } from "../graph/Pressable";
import { counted } from "../graph/text";
import type { SceneProps } from "../panel/parts";
import { Name } from "../parts/text";
import { opening } from "../view/state";

const [WIDTH, HEIGHT, RANK_GAP] = [150, 62, 34];
const MAX_GROUPS = 30;
/** Flows beyond the heaviest are not drawn: they would only hide each other. */
const MAX_FLOWS = 80;
const DOTS: [kind: string, word: string, test: (entry: Entry) => unknown][] = [
  ["gap", "failed or not traced", (entry) => entry.failedJob || isUntraced(entry)],
  ["stale", "stale", ({ stale }) => stale],
  ["tag", "tagged", ({ tags }) => tags.length],
];

interface Group {
  key: string;
  place: string[];
  entries: Entry[];
}

/** One for each place, or for those above them where that would be too many. The largest come first. */
function groupsOf(directory: Directory): Group[] {
  const all = [...directory.entries.values()];
  const depths = { STAGE: all.reduce((most, { place }) => Math.max(most, place.length), 0), other: 9 };
  const placeOf = ({ place, kind }: Entry) => place.slice(0, kind === "STAGE" ? depths.STAGE : depths.other);
  for (;;) {
    const groups = [...groupBy(all, (entry) => placeOf(entry).join(""))];
    if (groups.length <= MAX_GROUPS || depths.other === 1) {
      return groups
        .map(([key, entries]) => ({ key, entries, place: entries.slice(0, 1).flatMap(placeOf) }))
        .sort((a, b) => b.entries.length - a.entries.length);
    }
    const hasManyFolders = groups.filter(([, [first]]) => first?.kind === "STAGE").length > MAX_GROUPS / 3;
    depths[hasManyFolders && depths.STAGE > 1 ? "STAGE" : "other"]--;
  }
}

function arrange(directory: Directory) {
  const all = groupsOf(directory);
  const groups = all.slice(0, MAX_GROUPS);
  const groupOf = new Map(groups.flatMap(({ key, entries }) => entries.map(({ id }) => [id, key])));
  const graph = new Graph();
  graph.setGraph({ rankdir: "LR", ranksep: RANK_GAP, nodesep: 12, edgesep: 6, marginy: 4 });
  for (const [source, target, count] of directory.flows.toSorted((a, b) => b[2] - a[2])) {
    const [from, to] = [groupOf.get(source), groupOf.get(target)];
    if (!from || !to || from === to || graph.edgeCount() >= MAX_FLOWS) continue;
    for (const key of [from, to]) graph.setNode(key, { width: WIDTH, height: HEIGHT });
    graph.setEdge(from, to, { count: count + (graph.edge(from, to)?.count ?? 0) });
  }
  if (graph.nodeCount()) runDagre(graph);
  return { groups, graph, omitted: all.length - groups.length };
}

/** From one card's right side to another's left, level through each rank that it passes. */
function curve(graph: Graph, from: string, to: string): string {
  const [source, target] = [graph.node(from), graph.node(to)];
  const ranks = new Set(graph.nodes().map((key) => Math.round(graph.node(key).x)));
  const points: { x: number; y: number }[] = graph.edge(from, to).points;
  const half = Math.sign(target.x - source.x) * (WIDTH / 2);
  let at = { x: source.x + half, y: source.y };
  let path = `M${at.x} ${at.y}`;
  for (const next of [...points.slice(1, -1).filter(({ x }) => ranks.has(Math.round(x))), target]) {
    const middle = (at.x + next.x - half) / 2;
    path += `C${middle} ${at.y} ${middle} ${next.y} ${next.x - half} ${next.y}`;
    at = { x: next.x + half, y: next.y };
    if (next !== target) path += `H${at.x}`;
  }
  return path;
}

function Card({
  scene,
  change,
  group,
  style,
}: SceneProps & { group: Group; style?: Record<string, string> }) {
  const { key, place, entries } = group;
  const isOpen = scene.view.group === key;
  const isFolder = entries[0]?.kind === "STAGE";
  return (
    <button
      type="button"
      class="group"
      style={style}
      title={key}
      aria-expanded={isOpen}
      onClick={() => change(opening("home", isOpen ? null : key))}
    >
      <span class="name">
        <Icon name={isFolder ? "folder" : "schema"} size={14} />
        <span>
          <Name text={place.length > 1 ? levelName(place.at(-1) ?? "") : key} />
        </span>
      </span>
      <span class="within">
        <bdi>{place.slice(0, -1).join("")}</bdi>
      </span>
      <span class="counts">
        <span class="note">{counted(entries.length, isFolder ? "file" : "object")}</span>
        {DOTS.map(([kind, word, test]) => {
          const { length } = entries.filter(test);
          return length > 0 && <span key={kind} class={`dot ${kind}`} title={`${length} ${word}`} />;
        })}
      </span>
    </button>
  );
}

export function GroupMap(props: SceneProps) {
  const { directory, view } = props.scene;
  const { groups, graph, omitted } = useMemo(() => arrange(directory), [directory]);
  const { width = 0, height = 0 } = graph.graph();
  // The map stretches with the window: its cards are placed in percent of its width.
  const percent = (x: number) => `${(100 * x) / width}%`;
  const apart = groups.filter(({ key }) => !graph.hasNode(key));
  return (
    <section aria-label="Schemas and folders">
      <h2>
        Schemas and folders{" "}
        <span class="note">
          {graph.nodeCount() > 0 && "Data flows from left to right. "}Click one to open it.
        </span>
        <span class="key note">
          {DOTS.flatMap(([kind, word]) => [<span key={kind} class={`dot ${kind}`} />, word])}
        </span>
      </h2>
      <div class="groups">
        {graph.nodeCount() > 0 && (
          <div
            class="map"
            style={{ height: `${height}px`, minWidth: `${width * 0.85}px`, maxWidth: `${width * 1.5}px` }}
          >
            <svg viewBox={`0 0 ${width} ${height}`} preserveAspectRatio="none" aria-hidden="true">
              {graph.edges().map(({ v, w }) => (
                <path
                  key={`${v} ${w}`}
                  class={classes([v, w].includes(view.group ?? "") && "near")}
                  d={curve(graph, v, w)}
                  stroke-width={Math.min(1 + Math.log2(graph.edge(v, w).count) / 2, 4)}
                />
              ))}
            </svg>
            {groups.map((group) => {
              const node = graph.node(group.key);
              if (!node) return null;
              const style = {
                left: percent(node.x - WIDTH / 2),
                top: `${node.y - HEIGHT / 2}px`,
                width: percent(WIDTH),
              };
              return <Card key={group.key} {...props} group={group} style={style} />;
            })}
          </div>
        )}
        <div class="apart">
          {apart.map((group) => (
            <Card key={group.key} {...props} group={group} />
          ))}
        </div>
        {omitted > 0 && <p class="quiet">The tree has {counted(omitted, "smaller group")} more.</p>}
      </div>
    </section>
  );
}
