// The Lambda's `gather` and `publish` steps on many findings, each in a process of its own, against servers on loopback.
import { createHash } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { aGroup, allow, groups } from "../test/support/aws.ts";
import { aDeployment } from "../test/support/fan-out.ts";
import { listen } from "../test/support/faults.ts";
import { scopeOf } from "../test/support/first-round.ts";
import { type Cost, runNode } from "./measure.ts";

const SCOPES = 100;
const PORTS = [22, 3389, 3306, 5432, 6379];

/** A task, with the time and the stored documents at its start. */
interface Step {
  readonly task: object;
  readonly time: string;
  readonly documents: ReadonlyMap<string, string>;
}

/** Runs a first round in memory, and gives the steps that announced and published its findings, all of them new. */
export async function deployedFindings(count: number): Promise<Record<"gather" | "publish", Step>> {
  const open = (scope: number, index: number) =>
    aGroup(`service-${scope}-${index}`, allow(`tcp/${PORTS[index % PORTS.length]}`, "0.0.0.0/0"), {
      GroupId: `sg-${String(scope * 1e6 + index).padStart(17, "0")}`,
    });
  const estate = Array.from({ length: SCOPES }, (_, scope) => [
    scopeOf(scope),
    [groups(...Array.from({ length: count / SCOPES }, (_, index) => open(scope, index)))],
  ]);
  const world = aDeployment(Object.fromEntries(estate));
  const steps = {};
  let current: Step | undefined;
  // The hook sees each access to the store before it is made.
  world.fault = (key, task) => {
    if (task !== current?.task) current = { task, time: world.now().toISOString(), documents: new Map(world.texts) };
    if (key === "alerts/scopes.json" || key === "report.json") steps[task.kind] = current;
  };
  await world.round();
  if (!steps.gather || !steps.publish || world.deadLetters.length > 0)
    throw new Error(`the round did not finish: ${world.deadLetters.join()}`);
  // Without its copy of the timelines, the step opens every scope's history, as it does once a day.
  steps.publish.documents.delete("history/latest/timelines.json");
  return steps;
}

/** Stands in for the bucket, the queues, the secret and the webhook. */
function serve(documents: Map<string, string>, alerts: string[]): ReturnType<typeof listen> {
  const calls = {
    GetSecretValue: (_, host) => ({ SecretString: JSON.stringify({ HOOK: `http://${host}/hook` }) }),
    SendMessageBatch: ({ Entries }) => ({
      Successful: Entries.map(({ Id, MessageBody }) => ({
        Id,
        MD5OfMessageBody: createHash("md5").update(MessageBody).digest("hex"),
      })),
    }),
  };
  const answer = ({ method, headers, url }: IncomingMessage, body: string, response: ServerResponse) => {
    const call = calls[headers["x-amz-target"]?.split(".")[1]];
    if (call) return response.end(JSON.stringify(call(JSON.parse(body), headers.host)));
    if (url === "/hook") {
      alerts.push(...JSON.parse(body).alerts.map(({ id }) => id));
      return response.end();
    }
    const key = decodeURIComponent(new URL(url, "http://localhost").pathname.replace("/state/", ""));
    if (method === "PUT") documents.set(key, body);
    if (!documents.has(key)) return response.writeHead(404).end("<Error><Code>NoSuchKey</Code></Error>");
    return response.writeHead(200, { ETag: '"1"' }).end(method === "PUT" ? "" : documents.get(key));
  };
  const server = createServer(
    (request, response) => void text(request).then((body) => answer(request, body, response)),
  );
  // A step that computes for long would otherwise find its connections closed.
  server.keepAliveTimeout = 0;
  return listen(server);
}

async function runStep(step: Step): Promise<{ cost: Cost; documents: Map<string, string>; alerts: string[] }> {
  const [documents, alerts] = [new Map(step.documents), []];
  const { port, close } = await serve(documents, alerts);
  const url = `http://127.0.0.1:${port}`;
  const cost = await runNode(["bench/publisher.mjs", step.time, JSON.stringify(step.task)], {
    AWS_ENDPOINT_URL: url,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "bench",
    AWS_SECRET_ACCESS_KEY: "bench",
    DRIFTWALL_DEPLOYMENT: "bench",
    DRIFTWALL_STATE: "s3://state",
    DRIFTWALL_SETTINGS: '{"secret":"bench"}',
    ...Object.fromEntries(["URGENT", "ROUND", "EVENT"].map((name) => [`DRIFTWALL_${name}_QUEUE`, `${url}/${name}`])),
  }).finally(close);
  return { cost, documents, alerts };
}

export async function gatherCost(step: Step, findings: number): Promise<Cost> {
  const { cost, documents, alerts } = await runStep(step);
  const { scopes } = JSON.parse(documents.get("history/latest/scopes.json")).data;
  const recorded = scopes.flatMap(({ open = [] }) => open).length;
  if (alerts.length !== findings || recorded !== findings)
    throw new Error(`of ${findings} findings, ${alerts.length} were announced and ${recorded} recorded`);
  return cost;
}

export async function publishCost(step: Step, findings: number): Promise<Cost> {
  const { cost, documents } = await runStep(step);
  const inReport = JSON.parse(documents.get("report.json")).findings.filter(({ firstSeen }) => firstSeen).length;
  const onPage = documents.get("report.html").split('<details class="finding"').length - 1;
  if (inReport !== findings || onPage !== findings)
    throw new Error(`of ${findings} findings, the report has ${inReport} with a history, and the page ${onPage}`);
  return cost;
}
