import { useMemo, useState } from "preact/hooks";
import { groupBy, levelName } from "../data/directory";
import type { Entry } from "../data/types";
import { badgesOf } from "../graph/badges";
import { Icon } from "../graph/Icon";
import type { SceneProps } from "../panel/parts";
import { Name } from "../parts/text";
import { focusing, opening } from "../view/state";
import { LISTS } from "./lists";

/** Beyond these, a level of the tree sends the user to its page. */
const MAX_CHILDREN = 100;

/** A database, schema or folder. One that holds nothing but another is merged with it, if that fits. */
interface Branch {
  group: string;
  name: string;
  all: Entry[];
  depth: number;
}

function branchesOf(entries: Entry[], depth: number): Branch[] {
  const deeper = entries.filter(({ place }) => place.length > depth);
  const branches = [...groupBy(deeper, ({ place }) => place[depth] ?? "").values()].map((all) => {
    const place = all[0]?.place ?? [];
    let end = depth + 1;
    const isShort = () => all[0]?.kind === "STAGE" || place.slice(depth, end + 1).join("").length <= 22;
    while (end < place.length && isShort() && all.every((other) => other.place[end] === place[end])) end++;
    const name = place.slice(depth, end).join("");
    return { group: place.slice(0, end).join(""), name: depth ? levelName(name) : name, all, depth: end };
  });
  return branches.sort((a, b) => Number(isFolder(a)) - Number(isFolder(b)) || a.name.localeCompare(b.name));
}

function isFolder({ all }: Branch): boolean {
  return all[0]?.kind === "STAGE";
}

function Leaf({ scene, change, entry }: SceneProps & { entry: Entry }) {
  const badges = badgesOf(entry).filter(({ kind }) => kind !== "neutral");
  return (
    <li>
      <button
        type="button"
        class="leaf"
        title={[entry.name, ...badges.map(({ text }) => text)].join("\n")}
        aria-current={scene.selected?.id === entry.id}
        onClick={() => change(focusing(entry.id))}
      >
        <Icon name={entry.kind} size={14} />
        <span class="name">
          <Name text={entry.label} />
        </span>
        {[...new Set(badges.map(({ kind }) => kind))].map((kind) => (
          <span key={kind} class={`dot ${kind}`} />
        ))}
      </button>
    </li>
  );
}

function Level({
  entries,
  depth,
  group,
  ...props
}: SceneProps & { entries: Entry[]; depth: number; group?: string }) {
  const branches = useMemo(() => branchesOf(entries, depth), [entries, depth]);
  const leaves = entries.filter(({ place }) => place.length === depth);
  const rest = [branches, leaves].reduce((sum, { length }) => sum + Math.max(length - MAX_CHILDREN, 0), 0);
  return (
    <ul>
      {branches.slice(0, MAX_CHILDREN).map((branch, index) => (
        <Fork
          key={branch.group}
          {...props}
          branch={branch}
          startsOpen={!depth && !index && branches.length < 4}
        />
      ))}
      {leaves.slice(0, MAX_CHILDREN).map((entry) => (
        <Leaf key={entry.id} {...props} entry={entry} />
      ))}
      {rest > 0 && (
        <li>
          <button type="button" class="more" onClick={() => props.change(opening("home", group))}>
            {rest} more
          </button>
        </li>
      )}
    </ul>
  );
}

function Fork({ branch, startsOpen, ...props }: SceneProps & { branch: Branch; startsOpen: boolean }) {
  const { group, name, all, depth } = branch;
  const [chosen, setOpen] = useState<boolean>();
  const isOpen = chosen ?? (startsOpen || all.some(({ id }) => id === props.scene.selected?.id));
  return (
    <li>
      <button
        type="button"
        class="fork"
        title={group}
        aria-expanded={isOpen}
        onClick={() => setOpen(!isOpen)}
      >
        <Icon name="right" size={11} />
        <Icon name={isFolder(branch) ? "folder" : "schema"} size={14} />
        <span class="name">
          <Name text={name} />
        </span>
        <span class="note">{all.length}</span>
      </button>
      {isOpen && <Level {...props} entries={all} depth={depth} group={group} />}
    </li>
  );
}

/** The lists with their counts, and the tree of databases, schemas and folders. */
export function Sidebar(props: SceneProps) {
  const { scene, change } = props;
  const { directory } = scene;
  const entries = useMemo(() => [...directory.entries.values()], [directory]);
  return (
    <nav class="sidebar" aria-label="Browse">
      <ul aria-label="Lists">
        {LISTS.map(({ page, title, kind, count }) => (
          <li key={page}>
            <button type="button" aria-current={scene.page === page} onClick={() => change(opening(page))}>
              <span class="name">{title}</span>
              <span class={count(directory, scene.about) ? `badge ${kind}` : "note"}>
                {count(directory, scene.about)}
              </span>
            </button>
          </li>
        ))}
      </ul>
      <section class="tree" aria-label="Objects">
        <h2>Objects</h2>
        <Level {...props} entries={entries} depth={0} />
      </section>
    </nav>
  );
}
