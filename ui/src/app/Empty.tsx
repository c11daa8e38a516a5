import type { ComponentChildren } from "preact";
import { Icon, type IconName } from "../graph/Icon";
import type { Scene } from "../view/scene";

function Message({
  icon = "logo",
  title,
  children,
}: {
  icon?: IconName;
  title: string;
  children: ComponentChildren;
}) {
  return (
    <div class="empty">
      <Icon name={icon} size={40} />
      <h1>{title}</h1>
      {children}
    </div>
  );
}

/** Why there is nothing to show, and what to do next. */
export function Empty({ scene: { view, about, store } }: { scene: Scene }) {
  const { start } = store.source;
  const file = `${about.title}.duckdb`;
  if (view.at !== null) {
    return (
      <Message icon="clock" title="No lineage at that moment">
        <p>Move the slider to a later one.</p>
      </Message>
    );
  }
  if (start?.transient) {
    return (
      <Message title={`${start.name} is temporary`}>
        <p>
          Temporary and in-memory objects have no place in the graph. What flows through one is drawn straight
          from its sources to what is made from it.
        </p>
        <p>Ask for the graph of a table that it reads or feeds, or create it without TEMP.</p>
      </Message>
    );
  }
  if (start) {
    return (
      <Message title={`No lineage is recorded for ${start.name}`}>
        <p>It exists, but no recorded statement has read it or written it.</p>
        <p>Rebuild it through lineage_db, or leave the name out to see all that is recorded.</p>
      </Message>
    );
  }
  if (about.isHub) {
    const url = location.origin + location.pathname.replace(/\/$/, "");
    return (
      <Message title="No events yet">
        <p>Point a tool that speaks OpenLineage at this server, and what it runs shows up here.</p>
        <h2>From Airflow, Spark or dbt</h2>
        <pre>{`OPENLINEAGE_URL=${url}`}</pre>
        <h2>From a file that holds an event</h2>
        <pre>{`curl ${url}/api/v1/lineage \\\n  -H 'Content-Type: application/json' -d @event.json`}</pre>
      </Message>
    );
  }
  return (
    <Message title="No lineage yet">
      <p>Run your pipeline through lineage_db, and what it builds shows up here.</p>
      <h2>From Python</h2>
      <pre>{`import lineage_db\n\ncon = lineage_db.connect(${JSON.stringify(file)})\ncon.execute("CREATE TABLE paid AS FROM orders WHERE paid")`}</pre>
      <h2>From a SQL script</h2>
      <pre>{`lineage-db run ${file} pipeline.sql`}</pre>
      <h2>From the views that the database already has</h2>
      <pre>{`lineage-db backfill ${file}`}</pre>
    </Message>
  );
}
