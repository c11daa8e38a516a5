import { Icon } from "../graph/Icon";
import type { Scene } from "../view/scene";

export function Empty({ scene, title }: { scene: Scene; title: string }) {
  const file = `${title}.duckdb`;
  if (scene.view.at !== null) {
    return (
      <div class="empty">
        <Icon name="clock" size={40} />
        <h1>No lineage at that moment</h1>
        <p>Move the slider to a later one.</p>
      </div>
    );
  }
  return (
    <div class="empty">
      <Icon name="logo" size={40} />
      <h1>No lineage yet</h1>
      <p>Run your pipeline through lineage_db, and what it builds shows up here.</p>
      <h2>From Python</h2>
      <pre>{`import lineage_db\n\ncon = lineage_db.connect(${JSON.stringify(file)})\ncon.execute("CREATE TABLE paid AS FROM orders WHERE paid")`}</pre>
      <h2>From a SQL script</h2>
      <pre>{`lineage-db run ${file} pipeline.sql`}</pre>
      <h2>From the views that the database already has</h2>
      <pre>{`lineage-db backfill ${file}`}</pre>
    </div>
  );
}
