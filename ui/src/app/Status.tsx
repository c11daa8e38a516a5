import { counted } from "../graph/text";
import type { SceneProps } from "../panel/parts";
import { foldedAway } from "../view/scene";

/** The line under the graph: how much of it is drawn, and what is folded away. */
export function Status({ scene, change }: SceneProps) {
  const { view, shown, directory } = scene;
  const folded = foldedAway(scene);
  const byRows = `${folded} more ${folded === 1 ? "concerns" : "concern"} rows only`;
  return (
    <div class="status floating">
      {shown.size < directory.total && `${shown.size} of `}
      {counted(directory.total, "object")}
      {!scene.column && " · Click a column to trace it"}
      {folded > 0 && ` · ${byRows}`}
      {scene.column && (view.rows && view.indirect ? scene.isFolded : folded > 0) && (
        <button
          type="button"
          class="link"
          onClick={() => change({ rows: !(view.rows && view.indirect), indirect: true })}
        >
          {view.rows && view.indirect ? "Show values only" : "Show them"}
        </button>
      )}
    </div>
  );
}
