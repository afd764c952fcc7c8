import { afterEach, expect, it, onTestFinished, vi } from "vitest";
import { collectRegion } from "../../../adapters/aws/region.ts";
import { readScope } from "../../../shared/snapshot/read.ts";
import { startAwsServer } from "../../support/aws-server.ts";
import { exampleBodies } from "../../support/example-clouds.ts";
import { ACCOUNT, elbArn, forwardingTo, IMPATIENT, many } from "../../support/live-estate.ts";

afterEach(() => vi.unstubAllEnvs());

const ELB = "elasticloadbalancing:Describe";
const aTargetGroup = (name, more = {}) => ({ TargetGroupArn: elbArn(`targetgroup/${name}/1`), ...more });
const read = (retry = {}) => collectRegion(ACCOUNT, "us-east-1", { retry: { ...IMPATIENT, ...retry } });

async function serve(bodies, options = {}) {
  const server = await startAwsServer({ regions: { "us-east-1": bodies }, ...options });
  onTestFinished(server.close);
  for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
  const asked = (action) => server.calls.filter(({ call }) => call === ELB + action).map(({ item }) => item);
  return { ...server, asked };
}

/** ELB's bucket, with a controller that takes 4 calls a second from it. A slow machine only leaves it fuller. */
function sharedBucket(secondMs) {
  const refused = { scanner: 0, controller: 0 };
  let tokens = 40;
  let last = Date.now();
  let next = last;
  function take(caller, time) {
    tokens = Math.min(40, tokens + (10 * (time - last)) / secondMs);
    last = time;
    if (tokens < 1) refused[caller]++;
    else return tokens-- > 0;
    return false;
  }
  function takeElbToken() {
    const now = Date.now();
    for (; next <= now; next += secondMs / 4) take("controller", next);
    return take("scanner", now);
  }
  return { refused, takeElbToken };
}

it("reads 100 target groups, with retries and classic balancers, and starves no other caller", async () => {
  const secondMs = 100;
  const { refused, takeElbToken } = sharedBucket(secondMs);
  const classic = { LoadBalancerDescriptions: many(200, (i) => ({ LoadBalancerName: `old-${i}` })) };
  const server = await serve([...forwardingTo(many(100, aTargetGroup)), classic], { takeElbToken });
  server.fail({ kind: "error", call: `${ELB}TargetHealth`, times: 3 });
  const { errors, replies } = await read({ secondMs });
  expect(errors).toEqual([]);
  expect(refused).toEqual({ scanner: 0, controller: 0 });
  expect(replies.filter(({ file }) => /^target-(health|group-attributes)/.test(file))).toHaveLength(200);
}, 60_000);

it("counts retries and both APIs against one burst, and holds up no other service", async () => {
  const lists = { PrefixLists: many(12, (i) => ({ PrefixListId: `pl-${i}`, OwnerId: ACCOUNT })) };
  const server = await serve([lists]);
  server.fail({ kind: "throttle", call: `${ELB}LoadBalancers` }, { kind: "throttle", call: `${ELB}TargetGroups` });
  // No token comes back before the deadline.
  const { errors } = await read({ secondMs: 3_600_000, retries: 20, scopeMs: 4000 });
  expect(server.calls.filter(({ call }) => call.startsWith(ELB))).toHaveLength(10);
  expect(errors.map(({ call, code }) => `${call} ${code}`)).toEqual([
    `${ELB}LoadBalancers OutOfTime`,
    `${ELB}TargetGroups OutOfTime`,
  ]);
}, 60_000);

it("asks only about target groups whose answer can matter", async () => {
  const [used, empty, idle, inspected] = ["used", "empty", "idle", "inspected"].map((name) => aTargetGroup(name));
  const bodies = forwardingTo([used, empty, aTargetGroup("function", { TargetType: "lambda" })]);
  const server = await serve([
    ...bodies.filter(({ TargetGroupArn }) => TargetGroupArn !== empty.TargetGroupArn),
    ...forwardingTo([inspected], "gateway"),
    { TargetGroups: [idle] },
  ]);
  expect((await read()).errors).toEqual([]);
  expect(server.asked("TargetHealth").sort()).toEqual([empty.TargetGroupArn, used.TargetGroupArn]);
  expect(server.asked("TargetGroupAttributes")).toEqual([used.TargetGroupArn]);
  for (const action of ["Listeners", "Tags"])
    expect(server.asked(action)).toEqual([elbArn("loadbalancer/network/many/1")]);
});

it("keeps what it read when the deadline comes", async () => {
  const server = await serve(exampleBodies("aws-shop"));
  server.fail({ kind: "hang", call: `${ELB}TargetHealth` });
  const scope = readScope(await read({ deadline: Date.now() + 4000 }));
  expect(scope).toMatchObject({ status: "partial", errors: [{ call: `${ELB}TargetHealth`, code: "OutOfTime" }] });
  expect(scope.firewalls).not.toEqual([]);
}, 60_000);

it("reports every list as unread when there is no time at all", async () => {
  (await serve([])).fail({ kind: "hang" });
  const { errors, replies } = await read({ deadline: 0 });
  expect(replies).toEqual([]);
  expect(new Set(errors.map(({ code }) => code))).toEqual(new Set(["OutOfTime"]));
});
