import { formatTime } from "../app/time";
import type { Edit } from "../data/types";
import type { Scene } from "../view/scene";
import { type Change, focusing } from "../view/state";
import { Name, Sql } from "./text";
import { useFiltered } from "./useFiltered";

function wording({ what, column, before, after }: Edit): string {
  switch (what) {
    case "OBJECT":
      return after === null ? "Dropped" : "Added";
    case "NAME":
      return column === null ? "Renamed" : "Column renamed";
    case "COLUMN":
      return before === null ? "Column added" : "Column dropped";
    case "SOURCE":
      return before === null ? "Source added" : "Source removed";
    case "EXPRESSION":
      return "Expression";
    case "TYPE":
      return "Type";
    case "ROWS":
      return "Filters and joins";
  }
}

function Side({ edit, side }: { edit: Edit; side: "before" | "after" }) {
  const text = edit[side];
  return <td class={side}>{text && edit.what !== "OBJECT" && <Sql text={text} />}</td>;
}

interface Props {
  edits: Edit[];
  scene: Scene;
  change: Change;
  hasTimes?: boolean;
}

/** What changed, with the old and the new side by side. */
export function Edits({ edits, scene, change, hasTimes }: Props) {
  const { entries } = scene.directory;
  const { rows, box, more } = useFiltered(edits, ({ name, column }) => `${name}.${column}`, "changes", 50);
  const hasSides = edits.some(({ what }) => what !== "OBJECT");
  return (
    <>
      {hasTimes && box}
      <table class="edits">
        <thead>
          <tr>
            <th>Object</th>
            <th class="what">Change</th>
            <th class="side">{hasSides && "Before"}</th>
            <th class="side">{hasSides && "After"}</th>
          </tr>
        </thead>
        <tbody>
          {rows.map((edit, index) => {
            const entry = entries.get(edit.object);
            return (
              <tr key={index}>
                <td>
                  {entry ? (
                    <button type="button" class="link" onClick={() => change(focusing(entry.id))}>
                      <Name text={entry.title} />
                    </button>
                  ) : (
                    <Name text={edit.name} />
                  )}
                  {edit.column && (
                    <div class="quiet">
                      <Name text={edit.column} />
                    </div>
                  )}
                </td>
                <td>
                  {wording(edit)}
                  {hasTimes && <div class="quiet">{formatTime(edit.at)}</div>}
                </td>
                <Side edit={edit} side="before" />
                <Side edit={edit} side="after" />
              </tr>
            );
          })}
        </tbody>
      </table>
      {more}
    </>
  );
}
